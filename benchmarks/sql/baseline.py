"""The plain-prompt baseline: the whole schema with sample values, and one retry on a database error."""

from datetime import date
from time import perf_counter

from benchmarks.common import Record
from benchmarks.sql.questions import format_message
from benchmarks.sql.scoring import DATABASE_ERRORS, execute_sql
from insightflow.errors import InsightFlowError
from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.sql.catalog import Catalog
from insightflow.text2sql.ddl import format_identifier, format_table_name
from insightflow.text2sql.extraction import extract_sql
from insightflow.text2sql.schema_context import DIALECT_NAMES

SAMPLE_VALUE_COUNT = 3
MAX_SAMPLE_LENGTH = 40


def build_system_prompt(catalog: Catalog, today: date) -> Message:
    dialect = catalog.dialect
    lines = [
        f"Write one {DIALECT_NAMES[dialect]} query that answers the question. Reply with the SQL only.",
        f"Today is {today}. {catalog.description}",
    ]
    for table in catalog.tables:
        lines.append(f"CREATE TABLE {format_table_name(table, dialect)} (")
        for column in table.columns:
            samples = [value[:MAX_SAMPLE_LENGTH] for value in column.values[:SAMPLE_VALUE_COUNT]]
            comment = f"{column.description} e.g. {', '.join(samples)}".strip()
            lines.append(f"{format_identifier(column.name, dialect)} {column.type}, -- {comment}")
        lines += [f"PRIMARY KEY ({', '.join(table.primary_key)}),"] * bool(table.primary_key)
        lines += [
            f"FOREIGN KEY ({', '.join(join.columns)}) "
            f"REFERENCES {join.target} ({', '.join(join.target_columns)}),"
            for join in catalog.joins
            if join.table == table.key and join.origin == "declared"
        ]
        lines.append(");")
    return Message("system", "\n".join(lines))


def ask_baseline(models: LLMGateway, messages: list[Message], turn: Record, scope: Scope) -> Record:
    """Append the turn to `messages`, so that a dialogue's next turn sees it."""
    messages.append(Message("user", format_message(turn)))
    max_tokens, started = models.get_profile("analyst").output_budget, perf_counter()
    sql = None
    for can_retry in (True, False):
        try:
            reply = models.chat("analyst", messages, scope, max_tokens=max_tokens)
        except InsightFlowError as error:
            return {"sql": None, "text": error.message}
        messages.append(Message("assistant", reply.text))
        sql = extract_sql(reply.text) or reply.text
        try:
            execute_sql(turn["url"], sql)
            break
        except DATABASE_ERRORS as error:
            if can_retry:
                messages.append(Message("user", f"Error: {error}\nWrite the corrected query."))
    return {"sql": sql, "seconds": perf_counter() - started}

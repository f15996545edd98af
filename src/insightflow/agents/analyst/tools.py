"""Read-only look-ups that the model may call before it writes its query."""

from typing import Any

from pydantic import BaseModel

from insightflow.agents.base import Run
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tools import Tool
from insightflow.text2sql.result_text import format_rows
from insightflow.text2sql.schema_context import format_value_matches, render_tables
from insightflow.text2sql.source import QUERY_ERRORS, BoundSource
from insightflow.text2sql.table_retrieval import rank_tables

MAX_PROBE_ROWS = 20
MAX_SEARCH_RESULTS = 6


class FindValues(BaseModel):
    """Find how a name or code is stored, and in which column. `tables` are searched in full."""

    text: str
    tables: list[str] = []


class DescribeTables(BaseModel):
    """Get the definitions of tables that are not shown, by table name or by topic."""

    names_or_topics: list[str]


class RunProbe(BaseModel):
    """Run an exploratory query and see its first rows. Do not use it for the final query."""

    sql: str


def build_tools(source: BoundSource, models: LLMGateway, run: Run, token_budget: int) -> list[Tool[Any]]:
    """`token_budget` limits each result."""
    catalog = source.catalog

    def find_values(arguments: FindValues) -> str:
        with run.trace_tool("find_values", arguments.text) as use:
            keys = [table.key for name in arguments.tables for table in catalog.find_tables(name)]
            use.result = format_value_matches(source.find_values(arguments.text, keys), catalog)
        return use.result or "No similar value was found."

    def describe_tables(arguments: DescribeTables) -> str:
        with run.trace_tool("describe_tables", ", ".join(arguments.names_or_topics)) as use:
            tables = [
                table
                for text in arguments.names_or_topics
                for table in catalog.find_tables(text)
                or rank_tables(catalog, text, (), models.get_embedder)[:MAX_SEARCH_RESULTS]
            ]
            statements = render_tables(dict.fromkeys(tables), catalog, token_budget)
            use.result = ", ".join(statements)
        return "\n".join(statements.values()) or "Name at least one table or topic."

    def run_probe(arguments: RunProbe) -> str:
        with run.trace_tool("run_probe", arguments.sql) as use:
            try:
                result = source.run_query(arguments.sql)
            except QUERY_ERRORS as error:
                use.result = error.message
                return f"Error: {error.message}"
        return format_rows(result, MAX_PROBE_ROWS, token_budget)

    return [
        Tool("find_values", FindValues, find_values),
        Tool("describe_tables", DescribeTables, describe_tables),
        Tool("run_probe", RunProbe, run_probe),
    ]

"""Selects the schema text for a prompt: the whole schema when it fits, otherwise retrieved tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from insightflow.auth.callers import Caller
from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.datasources.service import DataSourceService
from insightflow.datasources.terms import find_named_terms
from insightflow.datasources.value_index import PARTIAL_SCORE
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tokens import estimate_tokens, take_within_budget
from insightflow.sql.catalog import Catalog, NamedMetric, Table, Term, ValueMatch
from insightflow.text2sql.ddl import format_column_name, format_literal, format_table_name, render_table
from insightflow.text2sql.metrics import METRICS_HEADING, format_metric
from insightflow.text2sql.table_retrieval import rank_tables

DIALECT_NAMES = {
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "clickhouse": "ClickHouse",
    "trino": "Trino",
}
INSTRUCTION_TOKENS = 700  # reserved from the prefix budget
MAX_ESTIMATE_RATIO = 1.4  # of estimated tokens to real ones, for DDL
MAX_RETRIEVED_TABLES = 60
MIN_BUDGET_FOR_SAMPLES = 2000  # below this, more tables are worth more than example values
MAX_VALUE_HINTS = 6


@dataclass(frozen=True)
class SchemaPrefix:
    text: str
    is_complete: bool  # `text` has the DDL of every table


@dataclass(frozen=True)
class SchemaContext:
    catalog: Catalog
    prefix: str  # independent of the question: belongs in the system message
    suffix: str  # retrieved tables and matched values: belongs in the user message
    table_keys: frozenset[str]  # tables whose DDL is in either part
    metrics: tuple[NamedMetric, ...] = ()  # those that the question names


def build_schema_context(
    databases: DataSourceService, models: LLMGateway, agent: str, caller: Caller, source: str, question: str
) -> SchemaContext:
    """Describe `source` within the budgets of `agent`'s model. Hidden objects are never included."""
    catalog, profile = databases.catalogs.get_catalog(caller, source), models.get_profile(agent)
    prefix = get_schema_prefix(catalog, models, agent)
    matches = [
        match
        for match in databases.catalogs.match_values(caller, source, question)
        if match.score >= PARTIAL_SCORE and match.table in catalog.by_key
    ]
    metrics = find_named_terms(question, catalog.metrics)
    retrieved: dict[str, str] = {}
    if not prefix.is_complete:
        ranked = rank_tables(catalog, question, matches, models.get_embedder)
        metric_tables = {metric.table: catalog.by_key[metric.table] for metric in metrics}
        ranked = [*metric_tables.values(), *(table for table in ranked if table.key not in metric_tables)]
        retrieved = render_tables(ranked[:MAX_RETRIEVED_TABLES], catalog, profile.context_budget)
    table_keys = frozenset(retrieved or catalog.by_key)
    ddl = "\n".join([prefix.text, *retrieved.values()])
    hints = dict.fromkeys(
        f"{format_literal(match.value)} ({format_column_name(match.table, match.column, catalog)})"
        for match in matches
        if match.table in table_keys and _is_informative(match, ddl, catalog)
    )
    suffix = [*retrieved.values()]
    suffix += [f"Stored spellings: {', '.join([*hints][:MAX_VALUE_HINTS])}"] if hints else []
    suffix += [METRICS_HEADING, *map(format_metric, metrics)] if metrics else []
    return SchemaContext(catalog, prefix.text, "\n".join(suffix), table_keys, tuple(metrics))


def _is_informative(match: ValueMatch, ddl: str, catalog: Catalog) -> bool:
    """A small model filters by any value that it is shown. Validation finds the spelling of the others."""
    if match.score <= PARTIAL_SCORE:
        return False
    if format_literal(match.value) in ddl:
        return match.value.casefold() != match.words.casefold()
    # Among thousands of names or titles, one lower-case word matches by chance.
    column = catalog.by_key[match.table].get_column(match.column)
    return bool(column and column.values_complete) or " " in match.value or not match.words.islower()


def get_schema_prefix(catalog: Catalog, models: LLMGateway, agent: str) -> SchemaPrefix:
    return _build_prefix_for_model(catalog, models, agent, models.get_profile(agent).prefix_budget)


@lru_cache(maxsize=32)
def _build_prefix_for_model(
    catalog: Catalog, models: LLMGateway, agent: str, prefix_budget: int
) -> SchemaPrefix:
    """The estimate errs high, so a schema slightly over the budget is counted by the model's tokenizer."""
    prefix = build_schema_prefix(catalog, int(prefix_budget * MAX_ESTIMATE_RATIO))
    if models.count_tokens(agent, prefix.text) + INSTRUCTION_TOKENS <= prefix_budget:
        return prefix
    return build_schema_prefix(catalog, prefix_budget)


def build_schema_prefix(catalog: Catalog, prefix_budget: int) -> SchemaPrefix:
    """Return the most detailed description of `catalog` that fits `prefix_budget`."""
    header = f"{DIALECT_NAMES[catalog.dialect]} database. {catalog.description}".strip()
    budget = prefix_budget - INSTRUCTION_TOKENS - estimate_tokens(header)
    glossary = take_within_budget(map(format_term, catalog.terms), budget // 4)
    metric_lines = take_within_budget(map(format_metric, catalog.metrics), budget // 4)
    metric_section = [METRICS_HEADING, *metric_lines] if metric_lines else []
    budget -= sum(map(estimate_tokens, [*glossary, *metric_section]))

    def join_sections(sections: list[str]) -> str:
        return "\n".join(
            [header, *sections, *(["Definitions:", *glossary] if glossary else []), *metric_section]
        )

    for include_samples in (True, False):
        statements = take_within_budget(
            (render_table(table, catalog, include_samples=include_samples) for table in catalog.tables),
            budget,
        )
        if len(statements) == len(catalog.tables):
            joins = take_within_budget(_render_joins(catalog), budget - sum(map(estimate_tokens, statements)))
            return SchemaPrefix(join_sections([*statements, *joins]), is_complete=True)
    names = ", ".join(format_table_name(table, catalog.dialect) for table in catalog.tables)
    notice = f"It has {len(catalog.tables)} tables. The most relevant are shown with each question."
    name_list = take_within_budget([f"All tables: {names}"], budget)
    return SchemaPrefix(join_sections([notice, *name_list]), is_complete=False)


def _render_joins(catalog: Catalog) -> list[str]:
    """The keys again, as conditions that a small model can copy. One section, so it fits whole or not."""
    conditions = [format_join_condition(join, catalog) for join in catalog.joins]
    return ["\n".join(["Joins:", *conditions])] if conditions else []


def render_tables(tables: Iterable[Table], catalog: Catalog, token_budget: int) -> dict[str, str]:
    """Return DDL by table key for those of `tables` that fit. The first is always included."""
    statements: dict[str, str] = {}
    include_samples = token_budget >= MIN_BUDGET_FOR_SAMPLES
    for table in tables:
        statement = render_table(table, catalog, include_samples=include_samples)
        if not statements and estimate_tokens(statement) > token_budget:
            columns = tuple(replace(column, values=(), description="") for column in table.columns)
            statement = render_table(replace(table, columns=columns), catalog)
        if (token_count := estimate_tokens(statement)) <= token_budget or not statements:
            statements[table.key] = statement
            token_budget -= token_count
    return statements


def format_value_matches(matches: Sequence[ValueMatch], catalog: Catalog) -> str:
    conditions = dict.fromkeys(
        f"{format_column_name(match.table, match.column, catalog)} = {format_literal(match.value)}"
        for match in matches
    )
    return ", ".join(list(conditions)[:MAX_VALUE_HINTS])


def format_term(term: Term) -> str:
    return f"{' / '.join([term.name, *term.synonyms])}: {term.meaning}"

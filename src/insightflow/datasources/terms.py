"""Finds semantic layer terms in a question, and validates the SQL in their definitions."""

from collections.abc import Iterable

from sqlglot import exp

from insightflow.datasources.value_index import PLURAL_SCORE, ValueIndex
from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.sql.catalog import Catalog, NamedMetric, Term
from insightflow.sql.guard import parse_query, validate_query

_SQL_ONLY_NODES = (
    exp.AggFunc,
    exp.Case,
    exp.Null,
    exp.EQ,
    exp.NEQ,
    exp.GT,
    exp.GTE,
    exp.LT,
    exp.LTE,
    exp.Mul,
)


def find_named_terms[Entry: Term | NamedMetric](question: str, terms: Iterable[Entry]) -> list[Entry]:
    """Return the terms whose name or synonym occurs in `question`. The longest overlapping name wins."""
    by_name = {term.name: term for term in terms}
    index = ValueIndex(
        ("", term.name, name) for term in by_name.values() for name in (term.name, *term.synonyms)
    )
    return list(
        dict.fromkeys(by_name[m.column] for m in index.match_question(question) if m.score >= PLURAL_SCORE)
    )


def parse_term_sql(meaning: str, catalog: Catalog) -> exp.Expr | None:
    """Return `meaning` as an expression or a query, or None if it is prose.

    Short prose such as "profit/loss" also parses, so an operator alone is not enough.
    """
    try:
        is_query = meaning.lstrip().upper().startswith(("SELECT ", "WITH "))
        tree = parse_query(meaning if is_query else f"SELECT 1 WHERE {meaning}", catalog.dialect)
    except InsightFlowError:
        return None
    definition: exp.Expr = tree if is_query else tree.args.get("where", tree).this or tree
    has_sql_syntax = (
        definition.find(*_SQL_ONLY_NODES, exp.From)
        or any(literal.is_string for literal in definition.find_all(exp.Literal))
        or any(column.table for column in definition.find_all(exp.Column))
    )
    return definition if has_sql_syntax else None


def validate_term_sql(meaning: str, term_names: Iterable[str], catalog: Catalog) -> None:
    """Raise if a name in the SQL of `meaning` is neither a visible column nor in `term_names`."""
    definition = parse_term_sql(meaning, catalog)
    if isinstance(definition, exp.Query):
        validate_query(meaning, catalog)
    elif definition:
        known_terms = {name.casefold() for name in term_names}
        local_names = {node.alias.casefold() for node in definition.find_all(exp.Table, exp.Alias)}
        for column in definition.find_all(exp.Column):
            is_qualified = column.table and column.table.casefold() not in local_names
            tables = catalog.resolve_tables(column.table, column.db) if is_qualified else catalog.tables
            is_alias = not column.table and column.name.casefold() in known_terms | local_names
            if not is_alias and not any(table.get_column(column.name) for table in tables):
                raise InvalidInput(f"There is no column named {column.sql(catalog.dialect)}.")

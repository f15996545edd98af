"""Checks that a query uses the SQL of each taught term that the question names."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from insightflow.datasources.terms import parse_term_sql
from insightflow.sql.catalog import Term
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.validation.defect import Defect


def check_terms(query: ResolvedQuery, terms: Sequence[Term]) -> Iterator[Defect]:
    """The query must have each column and constant of the definition, in any arrangement."""
    term_names = {term.name.casefold() for term in query.catalog.terms}
    stored_names = {binding.column.name.casefold() for binding in query.find_bindings(query.tree)}
    used = _collect_operands(query.tree)
    for term in terms:
        definition = parse_term_sql(term.meaning, query.catalog)
        if definition and not _collect_operands(definition) - (term_names - stored_names) <= used:
            reason = f"The query does not use the definition of “{term.name}”: {term.meaning}."
            yield Defect("taught_term", reason, "Use that definition.")


def _collect_operands(tree: exp.Expr) -> set[str]:
    return {node.name.casefold().removesuffix(".0") for node in tree.find_all(exp.Column, exp.Literal)}

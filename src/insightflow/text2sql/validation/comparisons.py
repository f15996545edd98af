"""Checks for operations that a database accepts but evaluates with an unintended type."""

import re
from collections.abc import Iterator

from sqlglot import exp

from insightflow.sql.catalog import Column
from insightflow.text2sql.column_formats import is_non_iso_date_text, is_numeric_text, is_temporal
from insightflow.text2sql.ddl import format_literal
from insightflow.text2sql.resolved_query import (
    RANGE_COMPARISONS,
    ResolvedQuery,
    build_column,
    build_table,
    get_clause_terms,
)
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation.defect import Defect

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def check_text_ordering(query: ResolvedQuery) -> Iterator[Defect]:
    operands = [
        *(node.this for node in query.tree.find_all(exp.Max, exp.Min, *RANGE_COMPARISONS)),
        *(term for select in query.tree.find_all(exp.Select) for term in get_clause_terms(select, "order")),
    ]
    for operand in operands:
        if (binding := query.get_binding(operand)) is None:
            continue
        column = binding.column
        has_blank_numbers = column.kind in ("integer", "number") and "" in column.values
        # Numbers of equal length, such as years, sort the same way as text.
        if has_blank_numbers or (is_numeric_text(column) and len(set(map(len, column.values))) > 1):
            number_type = "REAL" if query.catalog.dialect == "sqlite" else "DECIMAL(38, 6)"
            fix = f"Use CAST(NULLIF({query.render_node(operand)}, '') AS {number_type})."
            yield Defect("text_ordering", f"{binding} holds numbers that are compared as text.", fix)
        elif is_non_iso_date_text(column):
            fix = f"Convert values like '{column.values[0]}' to YYYY-MM-DD first."
            yield Defect("text_ordering", f"{binding} holds dates that are compared as text.", fix)


def check_text_casts(query: ResolvedQuery, source: BoundSource) -> Iterator[Defect]:
    """SQLite and MySQL cast text such as 'n/a' to 0, which then counts in a minimum, average or ranking."""
    if query.catalog.dialect not in ("sqlite", "mysql"):
        return
    literals = {literal.name for literal in query.tree.find_all(exp.Literal) if literal.is_string}
    patterns = query.tree.find_all(exp.Like, exp.Glob, exp.RegexpLike)
    filtered_keys = {binding.key for pattern in patterns for binding in query.find_bindings(pattern)}
    for cast in query.tree.find_all(exp.Cast):
        if not cast.to.is_type(*exp.DataType.NUMERIC_TYPES) or isinstance(cast.parent, exp.Sum | exp.Max):
            continue
        for binding in query.find_bindings(cast):
            if binding.key in filtered_keys or not is_numeric_text(binding.column):
                continue
            column = build_column(binding.column.name, None, query.catalog)
            probe = exp.select(column).distinct().from_(build_table(binding.table, query.catalog))
            result = source.run_probe(probe.where((column + 0).eq(0), column.like("%0%").not_()).limit(5))
            if values := [str(row[0]) for row in (result.rows if result else []) if row[0] not in literals]:
                listed = ", ".join(map(format_literal, values))
                reason = f"{binding} also holds {listed}, which would count as 0."
                yield Defect("text_cast", reason, f"Leave those rows out with NOT IN ({listed}).")


def check_date_comparisons(query: ResolvedQuery) -> Iterator[Defect]:
    dialect = query.catalog.dialect
    for predicate, binding, literals in query.iter_comparisons(exp.EQ, *RANGE_COMPARISONS):
        bound = literals[-1]
        if not is_temporal(binding.column):
            continue
        if bound.is_number or (isinstance(predicate, exp.EQ) and len(bound.name) < len("YYYY-MM-DD")):
            reason = f"{binding} holds dates, but is compared with {bound.name}."
            yield Defect("date_comparison", reason, "Use >= and < with 'YYYY-MM-DD' bounds.")
        elif (
            isinstance(predicate, exp.EQ | exp.LTE | exp.Between)
            and bound.arg_key != "this"
            and _ISO_DATE.fullmatch(bound.name)
            and _has_time_of_day(binding.column, compares_as_text=dialect == "sqlite")
        ):
            reason = f"{binding} includes a time of day, so rows from {bound.name} are left out."
            yield Defect("date_comparison", reason, "Use >= the first day and < the day after the last.")
    if dialect == "sqlite":
        for call in query.tree.find_all(exp.TimeToStr):
            test = call.parent
            if isinstance(test, exp.Predicate) and any(side.is_number for side in test.iter_expressions()):
                reason = f"{query.render_node(call)} is text, but is compared with a number."
                yield Defect("date_comparison", reason, "Put the number in quotes, with any leading zero.")
    if fix := {"sqlite": "Subtract their JULIANDAY values.", "mysql": "Use DATEDIFF."}.get(dialect):
        for difference in query.tree.find_all(exp.Sub):
            sides = [query.get_binding(side) for side in difference.iter_expressions()]
            if all(side and is_temporal(side.column) for side in sides):
                yield Defect(
                    "date_comparison", f"{query.render_node(difference)} is not a number of days.", fix
                )


def check_integer_division(query: ResolvedQuery) -> Iterator[Defect]:
    """Division by a constant is exempt unless it divides an aggregate, since it may define buckets."""
    if query.catalog.dialect not in ("sqlite", "postgres", "trino"):
        return
    for division in query.tree.find_all(exp.Div):
        may_be_bucket = division.right.is_int and not division.find(exp.AggFunc)
        if not may_be_bucket and _is_integer(division.left, query) and _is_integer(division.right, query):
            reason = f"{query.render_node(division)} drops the fraction, since both sides are whole numbers."
            yield Defect("integer_division", reason, "Multiply the numerator by 1.0.")


def _has_time_of_day(column: Column, *, compares_as_text: bool) -> bool:
    return column.kind == "datetime" and any(
        len(value) > len("YYYY-MM-DD") and (compares_as_text or value[11:19] != "00:00:00")
        for value in column.values
    )


def _is_integer(node: exp.Expr, query: ResolvedQuery) -> bool:
    node = node.unnest()
    match node:
        case exp.Count():
            return True
        case exp.Select():
            return _is_integer(node.expressions[0].unalias(), query)
        case exp.Sum() | exp.Max() | exp.Min() | exp.Nullif() | exp.Filter():
            return _is_integer(node.this, query)
        case exp.Add() | exp.Sub() | exp.Mul():
            return _is_integer(node.left, query) and _is_integer(node.right, query)
        case exp.Case():
            return all(_is_integer(branch.args["true"], query) for branch in node.args["ifs"])
    binding = query.get_binding(node)
    return binding.column.kind == "integer" if binding else node.is_int

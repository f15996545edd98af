"""Finds the result columns in which NULL means 0: a sum over no rows is NULL, and so is an average."""

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from insightflow.auth.callers import Caller
from insightflow.datasources.service import DataSourceService
from insightflow.db.query_inputs import list_inputs, replace_inputs
from insightflow.schemas.answers import COMBINED_SOURCE, Query
from insightflow.sql.guard import parse_query

type Outputs = list[tuple[str, bool]]  # each column's case-folded name, and whether it is a sum


def find_sum_columns(databases: DataSourceService, caller: Caller, query: Query) -> list[str]:
    """Return the names of the columns of `query` that are a sum or a count."""

    def classify_source_query(source: str, sql: str) -> Outputs:
        return classify_outputs(parse_query(sql, databases.catalogs.get_catalog(caller, source).dialect), {})

    if query.source == COMBINED_SOURCE:
        names = {item: f"input_{index}" for index, item in enumerate(list_inputs(query.sql))}
        tables = {
            name: classify_source_query(each.name, each.sql)
            for name, each in zip(names.values(), query.inputs, strict=True)
            if each.sql
        }
        outputs = classify_outputs(
            parse_query(replace_inputs(query.sql, names.__getitem__), "duckdb"), tables
        )
    else:
        outputs = classify_source_query(query.source, query.sql)
    if len(outputs) == len(query.columns):
        return [name for name, (_, is_sum) in zip(query.columns, outputs, strict=True) if is_sum]
    # `*` over a stored table has columns that the syntax tree does not list.
    return [name for name in query.columns if (name.casefold(), True) in outputs]


def classify_outputs(tree: exp.Query, tables: Mapping[str, Outputs]) -> Outputs:
    """`tables` has the outputs of the tables that stand for queries, by name."""
    by_query: dict[int, Outputs] = {}

    def list_source_outputs(scope: Scope, qualifier: str) -> Outputs:
        return [
            output
            for alias, (_, source) in scope.selected_sources.items()
            if qualifier.casefold() in ("", alias.casefold())
            for output in (
                by_query.get(id(source.expression), [])
                if isinstance(source, Scope)
                else tables.get(source.name, [])
            )
        ]

    def is_sum(node: exp.Expr, scope: Scope) -> bool:
        match node:
            case exp.Sum() | exp.Count():
                return True
            case exp.Column():
                return (node.name.casefold(), True) in list_source_outputs(scope, node.table)
            case exp.Subquery():
                return any(output[1] for output in by_query.get(id(node.unnest()), []))
            case exp.Add() | exp.Sub():
                return is_sum(node.left, scope) and is_sum(node.right, scope)
            case exp.Mul() | exp.Div() if node.right.unnest().is_number:
                return is_sum(node.left, scope)
            case exp.Mul() if node.left.unnest().is_number:
                return is_sum(node.right, scope)
            case exp.Alias() | exp.Paren() | exp.Cast() | exp.Round() | exp.Abs() | exp.Neg():
                return is_sum(node.this, scope)
            case exp.Filter() | exp.Window():
                return is_sum(node.this, scope)
        return False

    outputs: Outputs = []
    for scope in traverse_scope(tree):  # innermost first
        query, outputs = scope.expression, []
        if scope.set_operation_scopes:
            left, right = (by_query[id(branch.expression)] for branch in scope.set_operation_scopes)
            outputs = [(name, a and b) for (name, a), (_, b) in zip(left, right, strict=False)]
        for item in query.selects if isinstance(query, exp.Select) else []:
            outputs += (
                list_source_outputs(scope, item.text("table"))
                if item.is_star
                else [(item.alias_or_name.casefold(), is_sum(item, scope))]
            )
        aliases = [name.casefold() for name in scope.outer_columns]
        by_query[id(query)] = [
            (aliases[index] if index < len(aliases) else name, is_sum_column)
            for index, (name, is_sum_column) in enumerate(outputs)
        ]
    return outputs

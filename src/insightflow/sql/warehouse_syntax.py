"""Rejects the ClickHouse and Trino syntax that changes settings or reads what the resolver cannot see."""

import re

from sqlglot import exp

from insightflow.errors import Refused
from insightflow.sql.catalog import Dialect
from insightflow.sql.functions import get_function_name

_CLICKHOUSE_TABLE_FUNCTIONS = ("numbers", "generate_series", "exploding_generate_series")
_PLAIN_WORDS = re.compile(r"[\w ]*", re.ASCII)


def validate_warehouse_node(node: exp.Expr, dialect: Dialect) -> None:
    if dialect == "clickhouse":
        _validate_clickhouse_node(node)
    elif dialect == "trino" and isinstance(
        node, exp.FunctionSpecification | exp.MatchRecognize | exp.Version
    ):
        raise Refused("WITH FUNCTION, MATCH_RECOGNIZE and FOR ... AS OF are not allowed in a query.")


def adapt_to_clickhouse(tree: exp.Query) -> None:
    for final in list(tree.find_all(exp.Final)):  # the engine applies FINAL to every table
        final.replace(final.this)
    # ClickHouse reads typographic quotes and `$` as delimiters, where sqlglot reads them as letters.
    for identifier in tree.find_all(exp.Identifier):
        if not _PLAIN_WORDS.fullmatch(identifier.name):
            identifier.set("quoted", True)


def make_empty_aggregates_null(tree: exp.Query) -> None:
    """In ClickHouse the minimum of no rows is 0. The setting that corrects this would also change views."""
    for call in reversed(list(tree.find_all(exp.Min, exp.Max, exp.Avg))):
        select = call.parent_select
        if select and not select.args.get("group") and not call.find_ancestor(exp.Window):
            call.replace(exp.AnonymousAggFunc(this=f"{call.key}OrNull", expressions=[call.this]))


def _validate_clickhouse_node(node: exp.Expr) -> None:
    if isinstance(node, exp.Query) and (node.args.get("settings") or node.args.get("format")):
        raise Refused("A SETTINGS or FORMAT clause is not allowed in a query.")
    # Such a name is visible in every subquery, where it would replace a column in a filter.
    if isinstance(node, exp.CTE) and node.args.get("scalar"):
        raise Refused("WITH expression AS name is not allowed in a query. Write WITH name AS (SELECT ...).")
    if isinstance(node, exp.In) and len(node.expressions) == 1 and _may_name_table(node.expressions[0]):
        raise Refused("ClickHouse reads a single name after IN as a table. Use = or has(array, value).")
    if isinstance(node, exp.Var) and not _PLAIN_WORDS.fullmatch(node.name):
        raise Refused(f"{node.name} is not allowed in a query.")
    if isinstance(node, exp.Func):
        name = get_function_name(node)
        is_table_function = isinstance(node.parent, exp.Table) and node.arg_key == "this"
        # `format` is also a table function, which evaluates SQL that is given as a string.
        if name == "format" or (is_table_function and name not in _CLICKHOUSE_TABLE_FUNCTIONS):
            raise Refused(f"The function {name} is not on the list of allowed functions.")


def _may_name_table(node: exp.Expr) -> bool:
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return isinstance(node, exp.Column | exp.Dot)

"""A percentage is stored as a fraction, and displayed as 7.5% wherever a query returns it unscaled."""

from sqlglot import exp

from insightflow.sql.catalog import Catalog
from insightflow.sql.resolver import Origins, Output, Resolution

PERCENT_COLUMN_COMMENT = "A percentage stored as a fraction: 0.25 is 25%"


def find_percent_columns(tree: exp.Query, catalog: Catalog) -> list[int]:
    """Indexes of the output columns that are a percent column, or its sum, average or similar."""
    keys = frozenset(
        (table.key, column.name) for table in catalog.tables for column in table.columns if column.is_percent
    )
    if not keys or _has_rewritten_star(tree):
        return []
    resolution = Resolution(tree.copy(), catalog)
    # An output of a set operation has only the first branch's formula, but the origins of every branch.
    has_branches = tree.find(exp.SetOperation) is not None
    return [
        index
        for index, output in enumerate(resolution.outputs)
        if _is_percent_output(output, resolution, keys) and (output.origins <= keys or not has_branches)
    ]


def _has_rewritten_star(tree: exp.Query) -> bool:
    """Whether a `*` drops or replaces columns, so that the resolved outputs do not align with the result."""
    stars = [star for star in tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count)]
    merges_columns = any(join.args.get("using") or join.method for join in tree.find_all(exp.Join))
    return any(merges_columns or any(star.args.values()) for star in stars)


def _is_percent_output(output: Output, resolution: Resolution, keys: Origins) -> bool:
    if output.expression is None:  # a table's own column
        return bool(output.origins) and output.origins <= keys
    return _is_percent(output.expression, resolution, keys)


def _is_percent(node: exp.Expr | None, resolution: Resolution, keys: Origins) -> bool:
    match node:
        case exp.Column() if id(node) in resolution.columns:
            return _is_percent_output(resolution.columns[id(node)][1], resolution, keys)
        case exp.Add() | exp.Sub():
            return _is_percent(node.left, resolution, keys) and _is_percent(node.right, resolution, keys)
        case exp.Sum() | exp.Avg() | exp.Min() | exp.Max() | exp.Median() | exp.Lag() | exp.Lead():
            return _is_percent(node.this, resolution, keys)
        case (
            exp.Paren() | exp.Cast() | exp.Round() | exp.Coalesce() | exp.Abs() | exp.Window() | exp.Filter()
        ):
            return _is_percent(node.this, resolution, keys)
    return False

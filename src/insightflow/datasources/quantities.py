"""Finds the result columns that are certainly quantities, and not years, postcodes or identifiers."""

from collections.abc import Iterable

from sqlglot import exp


def find_quantity_columns(tree: exp.Query, known_names: Iterable[str] = ()) -> list[int]:
    """Return the indexes of the output columns that are computed from a sum, count or average.

    `known_names` are input columns that already hold one.
    """
    if tree.is_star:
        return []
    aliases = {name.casefold() for name in known_names}
    # Innermost first, so that an alias is known before an outer query selects it.
    for alias in reversed(list(tree.find_all(exp.Alias))):
        if _is_quantity(alias.this, aliases):
            aliases.add(alias.alias.casefold())
    return [index for index, column in enumerate(tree.selects) if _is_quantity(column, aliases)]


def _is_quantity(node: exp.Expr, aliases: set[str]) -> bool:
    """Follows values only. An aggregate in a condition or in a window's ordering does not count."""
    match node:
        case exp.Sum() | exp.Count() | exp.Avg():
            return True
        case exp.Column():
            return node.name.casefold() in aliases
        case exp.Subquery():
            query = node.unnest()
            return isinstance(query, exp.Query) and 0 in find_quantity_columns(query)
        case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
            return _is_quantity(node.left, aliases) or _is_quantity(node.right, aliases)
        case exp.Alias() | exp.Paren() | exp.Cast() | exp.Round() | exp.Coalesce() | exp.Abs():
            return _is_quantity(node.this, aliases)
        case exp.Window() | exp.Filter() | exp.Min() | exp.Max() | exp.Lag() | exp.Lead():
            return _is_quantity(node.this, aliases)
    return False


def find_additive_columns(tree: exp.Query) -> list[int]:
    """Return the indexes of the output columns that are a plain sum or count, whose rows can be added up."""

    def is_additive(node: exp.Expr) -> bool:
        if isinstance(node, exp.Alias | exp.Paren | exp.Cast | exp.Round | exp.Coalesce | exp.Filter):
            return is_additive(node.this)
        return isinstance(node, exp.Sum | exp.Count) and not isinstance(node.this, exp.Distinct)

    return [] if tree.is_star else [index for index, column in enumerate(tree.selects) if is_additive(column)]

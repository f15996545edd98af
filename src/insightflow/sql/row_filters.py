"""Finds the user attributes (`:user.NAME`) in a row filter, and binds their values on the syntax tree."""

import re
from collections.abc import Mapping, Sequence

from sqlglot import exp

from insightflow.errors import InvalidInput

_ATTRIBUTE = re.compile(r"(?<![:'\w]):user\.(\w+)")
# sqlglot does not escape a string in some other positions, such as an interval or a date unit.
_ALLOWED_PARENTS = (exp.Predicate, exp.Cast, exp.Lower, exp.Upper)
_MONOTONIC_NODES = (exp.And, exp.Or, exp.Paren, exp.Where, exp.Select, exp.Subquery, exp.In, exp.Exists)


def quote_attributes(condition: str) -> str:
    """Turn each `:user.NAME` into a string literal, which every dialect parses alike."""
    return _ATTRIBUTE.sub(r"'\g<0>'", condition)


def find_attributes(query: exp.Expr) -> list[tuple[str, exp.Literal]]:
    """Return the name and node of each attribute in a query that was parsed from `quote_attributes`."""
    return [
        (match[1], literal)
        for literal in query.find_all(exp.Literal)
        if (match := _ATTRIBUTE.fullmatch(literal.name))
    ]


def validate_attributes(query: exp.Expr, condition: str) -> None:
    literals = [literal for _, literal in find_attributes(query)]
    if len(literals) < len(_ATTRIBUTE.findall(condition)) or not all(
        isinstance(literal.parent, _ALLOWED_PARENTS) for literal in literals
    ):
        raise InvalidInput("An attribute must be an operand of a comparison, CAST, LOWER or UPPER.")


def is_monotonic(literal: exp.Literal) -> bool:
    """Return whether an additional value of the attribute can only add rows to the filter's result."""
    node = literal.parent
    if not isinstance(node, exp.EQ | exp.In) or literal.root().find(exp.Limit, exp.AggFunc, exp.Window):
        return False
    while node := node.parent:
        if not isinstance(node, _MONOTONIC_NODES):
            return False
    return True


def bind_attributes(query: exp.Expr, attributes: Mapping[str, Sequence[str]]) -> None:
    """Replace each attribute in `query` with its values. `=` and `<>` become IN and NOT IN for several."""
    for name, literal in find_attributes(query):
        values, parent = [exp.Literal.string(value) for value in attributes.get(name, ())], literal.parent
        if not values:
            raise InvalidInput(f"It needs the user attribute `{name}`, which is not set.")
        if len(values) == 1:
            literal.replace(values[0])
        elif isinstance(parent, exp.In) and literal.arg_key == "expressions":
            parent.set(
                "expressions", [*(each for each in parent.expressions if each is not literal), *values]
            )
        elif isinstance(parent, exp.EQ | exp.NEQ):
            operand = parent.expression if literal.arg_key == "this" else parent.this
            membership = exp.In(this=operand, expressions=values)
            parent.replace(
                exp.Paren(this=membership if isinstance(parent, exp.EQ) else exp.Not(this=membership))
            )
        else:
            raise InvalidInput(f"It needs one value of the user attribute `{name}`, which has {len(values)}.")

"""Splits WHERE, HAVING and ON conditions."""

from sqlglot import exp


def split_conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """Return the operands of the top-level ANDs in `condition`."""
    if isinstance(condition, exp.Where | exp.Having | exp.Paren):
        return split_conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return [part for side in condition.flatten() for part in split_conjuncts(side)]
    return [] if condition is None or condition == exp.true() else [condition]

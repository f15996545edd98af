"""Decomposes an aggregate expression into a numerator and a denominator that add up over rows."""

from dataclasses import dataclass, replace

from sqlglot import exp

from insightflow.errors import InvalidInput


class UnsupportedMetric(InvalidInput):
    def __init__(self) -> None:
        super().__init__(
            "The metric cannot be split into parts that add up. "
            "Use SUM, COUNT, COUNT(DISTINCT), AVG, or a ratio of sums and counts."
        )


@dataclass(frozen=True)
class Term:
    """`factor` times the sum of `value` over the rows, or times its number of distinct values."""

    value: exp.Expr
    is_distinct: bool = False
    factor: float = 1


@dataclass(frozen=True)
class Metric:
    numerator: Term
    denominator: Term | None = None

    @property
    def terms(self) -> dict[str, Term]:
        return {"x": self.numerator} | ({"y": self.denominator} if self.denominator else {})

    @property
    def has_distinct(self) -> bool:
        return any(term.is_distinct for term in self.terms.values())

    @property
    def is_sum(self) -> bool:
        """Whether the metric is a row count times a value per row that can vary."""
        return not (self.denominator or self.has_distinct or self.numerator.value.is_number)

    def scale_numerator(self, factor: float) -> Metric:
        return replace(self, numerator=replace(self.numerator, factor=self.numerator.factor * factor))


def parse_metric(node: exp.Expr) -> Metric:
    match node:
        case exp.Paren() | exp.Alias() | exp.Cast() | exp.Round():
            return parse_metric(node.this)
        case exp.Coalesce() | exp.Nullif() if [*map(_get_constant, node.iter_expressions())][1:] == [0]:
            return parse_metric(node.this)
        case exp.Filter():
            return _parse_aggregate(node.this, node.expression.this)
        case exp.Mul() if (factor := _get_constant(node.left)) is not None:
            return parse_metric(node.right).scale_numerator(factor)
        case exp.Mul() | exp.Div() if factor := _get_constant(node.right):
            return parse_metric(node.left).scale_numerator(
                factor if isinstance(node, exp.Mul) else 1 / factor
            )
        case exp.Div():
            return Metric(_parse_term(node.left), _parse_term(node.right))
        case exp.Add() | exp.Sub():
            left, right = (_build_addend(_parse_term(operand)) for operand in (node.left, node.right))
            return Metric(Term(type(node)(this=left, expression=right)))
    return _parse_aggregate(node, None)


def list_summed_columns(node: exp.Expr) -> list[exp.Column]:
    """Return the columns whose values `node` adds up, excluding those that only its conditions read."""
    return [
        child
        for aggregate in node.find_all(exp.Sum, exp.Avg)
        for child in aggregate.walk(prune=lambda each: isinstance(each, exp.Predicate | exp.Query))
        if isinstance(child, exp.Column)
    ]


def _parse_term(node: exp.Expr) -> Term:
    metric = parse_metric(node)
    if metric.denominator:
        raise UnsupportedMetric
    return metric.numerator


def _parse_aggregate(node: exp.Expr, condition: exp.Expr | None) -> Metric:
    if not isinstance(node, exp.Sum | exp.Avg | exp.Count):
        raise UnsupportedMetric
    is_distinct = isinstance(node.this, exp.Distinct)
    if is_distinct and (not isinstance(node, exp.Count) or len(node.this.expressions) != 1):
        raise UnsupportedMetric
    value = node.this.expressions[0] if is_distinct else node.this
    if value is None or isinstance(value, exp.Star):
        value = exp.Literal.number(1)
    if isinstance(value.unnest(), exp.Predicate):
        value = exp.cast(value, "INT")
    if condition:
        value = exp.case().when(condition, value)
    if is_distinct or isinstance(node, exp.Sum):
        return Metric(Term(value, is_distinct))
    is_null = exp.paren(value).is_(exp.null())
    count = Term(exp.Literal.number(1) if value.is_number else exp.case().when(is_null, "0").else_("1"))
    return Metric(count) if isinstance(node, exp.Count) else Metric(Term(value), count)


def _build_addend(term: Term) -> exp.Expr:
    if term.is_distinct:
        raise UnsupportedMetric
    value = exp.Coalesce(this=term.value.copy(), expressions=[exp.Literal.number(0)])
    return value if term.factor == 1 else value * term.factor


def _get_constant(node: exp.Expr) -> float | None:
    node = node.unnest()
    return float(node.to_py()) if node.is_number else None

"""Evaluates arithmetic and date expressions that a model wrote. Nothing is passed to `eval`."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import Any

from insightflow.dates import add_months
from insightflow.errors import InvalidInput

MAX_EXPRESSION_LENGTH = 1000
_CONTEXT = Context(prec=50, Emax=100, Emin=-100, rounding=ROUND_HALF_UP)

_SYMBOLS = str.maketrans({"×": "*", "÷": "/", "−": "-", "–": "-", "^": "**"} | dict.fromkeys("$€£¥₹", ""))
_ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_DURATION = re.compile(r"\b(\d+) *(day|week|month|year)s?\b")
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) *%")
_GROUPED_NUMBER = re.compile(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)")


@dataclass(frozen=True)
class _Duration:
    months: int = 0
    days: int = 0

    def __radd__(self, start: date) -> date:
        return add_months(start, self.months) + timedelta(days=self.days)

    def __rsub__(self, start: date) -> date:
        return start + _Duration(-self.months, -self.days)


def _compute_sum(*values: Decimal) -> Decimal:
    return sum(values, Decimal())


def _compute_average(*values: Decimal) -> Decimal:
    return _compute_sum(*values) / len(values)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "sum": _compute_sum,
    "average": _compute_average,
    "sqrt": Decimal.sqrt,
    "round": lambda value, places=0: value.quantize(Decimal(1).scaleb(-int(places))),
    "_date": lambda ordinal: date.fromordinal(int(ordinal)),
    "_day": lambda count: _Duration(days=int(count)),
    "_week": lambda count: _Duration(days=7 * int(count)),
    "_month": lambda count: _Duration(months=int(count)),
    "_year": lambda count: _Duration(months=12 * int(count)),
}


def evaluate_expression(expression: str) -> Decimal | date:
    """The exact value of `expression`. Raises `InvalidInput` if it is malformed or undefined.

    Numbers take `+ - * / ^`, parentheses, `15%`, `1,200.50`, and `abs`, `min`, `max`, `sum`, `average`,
    `sqrt` and `round`. ISO dates take durations (`2025-03-31 - 90 days`; also weeks, months and years),
    and the difference of two dates is a number of days.
    """
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise InvalidInput(f"The expression is longer than {MAX_EXPRESSION_LENGTH} characters.")
    try:
        source = _convert_to_python(expression)
        with localcontext(_CONTEXT):
            value = _evaluate_node(ast.parse(source, mode="eval").body, source)
        if isinstance(value, Decimal | date):
            return value
        raise TypeError(value)
    except ZeroDivisionError as error:
        raise InvalidInput(f"The expression {expression!r} divides by zero.") from error
    except ArithmeticError as error:
        raise InvalidInput(f"The value of {expression!r} is undefined or out of range.") from error
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError) as error:
        raise InvalidInput(f"{expression!r} is not a valid arithmetic or date expression.") from error


def format_value(value: Decimal | date, places: int = 2) -> str:
    """An ISO date, or a number rounded to `places` decimals. Below 1, `places` + 1 significant digits."""
    if isinstance(value, date):
        return value.isoformat()
    if value and abs(value) < 1:
        places -= value.adjusted()
    rounded = value.quantize(Decimal(1).scaleb(-places), context=Context(prec=200, rounding=ROUND_HALF_UP))
    text = f"{rounded or Decimal():,f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _convert_to_python(expression: str) -> str:
    source = " ".join(expression.translate(_SYMBOLS).split())
    source = _GROUPED_NUMBER.sub(lambda match: match[0].replace(",", ""), source)
    source = _ISO_DATE.sub(lambda match: f"_date({date.fromisoformat(match[0]).toordinal()})", source)
    return _PERCENTAGE.sub(r"(\1/100)", _DURATION.sub(r"_\2(\1)", source))


def _evaluate_node(node: ast.expr, source: str) -> object:
    match node:
        case ast.Constant(value=int() | float()):
            return Decimal(ast.get_source_segment(source, node) or "")
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate_node(operand, source))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_evaluate_node(left, source), _evaluate_node(right, source))
            return Decimal(value.days) if isinstance(value, timedelta) else value
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_evaluate_node(argument, source) for argument in arguments))
    raise SyntaxError(ast.dump(node))

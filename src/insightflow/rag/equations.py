"""Finds the `expression = result` calculations in an answer and recomputes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from insightflow.errors import InvalidInput
from insightflow.figures import extract_figures, is_traceable
from insightflow.rag.calculation import evaluate_expression, format_value
from insightflow.rag.marks import MARK_PATTERN

_NUMBER = r"(?:\d{4}-\d\d-\d\d|\d+(?:,\d{3}(?!\d))*+(?:\.\d+)?)"
_MARKS = rf"(?: ?{MARK_PATTERN})*+"
_UNIT = r"(?: ?(?!x )[^\W\d_]+){0,2}+"
_ANNOTATION = r"(?: \([^()=\n]*\))?+"
_OPERAND = rf"(?>[-−($€£¥]{{0,8}}{_NUMBER}(?: ?%)?{_UNIT}{_MARKS}{_ANNOTATION}\)*{_UNIT}{_MARKS})"
# Spacing must be symmetric: in "2019 was -5" the minus is a sign.
_OPERATOR = r"(?: [-−–+*×x/÷^] |[-−+*×/÷^])"
_EQUATION = re.compile(
    rf"(?<![\w.,])(?P<expression>{_OPERAND}(?:{_OPERATOR}{_OPERAND}){{1,60}}+)"
    rf"(?P<steps>(?: ?[=≈] ?{_OPERAND}(?:{_OPERATOR}{_OPERAND})*+(?= ?[=≈]))*)"
    rf" ?[=≈] ?\**(?P<sign>[-−]?[$€£¥]?[-−]?)(?P<result>{_NUMBER})(?!,?\d|{_OPERATOR}[($€£¥]*\d)"
)
_TIMES_100 = re.compile(r"[*×x] ?100(?![\d%])")
# "2019 sales - 2018 sales" and "10-20" look like arithmetic, but name periods and ranges.
_LABEL_EXPRESSION = re.compile(r"\d+[-/]\d+|(?:\D*(?:19|20)\d\d(?![\d.]))+\D*")
_DURATION_UNIT = re.compile(r"(?:day|week|month|year)s?")
_EARLIER_OPERATOR = re.compile(r"(?:[+×÷/]|\w [-−*x] )[^:=,;`\n]*$")
_UNIT_EXPONENTS = (-3, 3, -6, 6, -9, 9)


@dataclass(frozen=True)
class Equation:
    match: re.Match[str]
    value: Decimal | date  # computed, and scaled to the unit of the stated result
    is_correct: bool

    @property
    def expression(self) -> str:
        return self.match["expression"]


def find_equations(text: str) -> Iterator[Equation]:
    position = 0
    while match := _EQUATION.search(text, position):
        equation = _evaluate_match(match)
        position = match.end() if equation else match.end("expression")
        if equation:
            yield equation


def _evaluate_match(match: re.Match[str]) -> Equation | None:
    """None if the match is no calculation, or disagrees with a value that may have been misparsed.

    Its result is then traced like any other figure.
    """
    expression, units = _normalize_expression(match["expression"])
    try:
        value = evaluate_expression(expression)
    except InvalidInput:
        return None
    if isinstance(value, date) or "-" in match["result"]:
        return Equation(match, value, format_value(value) == match["result"])
    value = _scale_to_result(value, expression, match)
    figure = extract_figures(match["result"])[0]
    if is_traceable(figure, {abs(value)}) and (value < 0) == _is_negative(match["sign"]):
        return Equation(match, value, is_correct=True)
    has_one_unit = not units or (len(units) > 1 and len(set(units)) == 1)
    is_complete = not _EARLIER_OPERATOR.search(match.string[max(match.start() - 80, 0) : match.start()])
    if has_one_unit and is_complete and not _LABEL_EXPRESSION.fullmatch(expression):
        return Equation(match, value, is_correct=False)
    return None


def _scale_to_result(value: Decimal, expression: str, match: re.Match[str]) -> Decimal:
    """Scale `value` to the stated result, which may be a percentage or in another unit than the operands."""
    is_fraction = bool(re.search("[/÷%]", expression)) and not _TIMES_100.search(expression)
    stated = Decimal(match["result"].replace(",", ""))
    for exponent in (0, *[2] * is_fraction, *_UNIT_EXPONENTS):
        if stated / 3 <= abs(value.scaleb(exponent)) <= stated * 3:
            return value.scaleb(exponent)
    return value.scaleb(2) if is_fraction and match.string.startswith("%", match.end()) else value


def correct_equations(text: str) -> str:
    """Replace each miscalculated result with the computed value, also where the answer repeats it.

    Intermediate steps (`a = b = c`) are removed, because only the expression and the result are verified.
    """
    index = 0
    while index < len(equations := list(find_equations(text))):
        equation, match = equations[index], equations[index].match
        before, after = text[: match.end("expression")], text[match.end("steps") :]
        if not equation.is_correct and isinstance(value := equation.value, Decimal):
            result = format_value(abs(value))
            sign = ("-" if value < 0 else "") + match["sign"].strip("-−")
            before, after = text[: match.start()], text[match.end() :]
            if all(figure.text != match["result"] for figure in extract_figures(equation.expression)):
                before, after = (_replace_figure(part, match["result"], result) for part in (before, after))
            before += equation.expression + text[match.end("steps") : match.start("sign")] + sign + result
        text, index = before + after, index + 1
    return text


def _replace_figure(text: str, old: str, new: str) -> str:
    """A figure of one or two digits is left, because it may be a different quantity."""
    if len(old) < 3:
        return text
    return re.sub(rf"(?<![\d.,\[]){re.escape(old)}(?![.,]?\d)", new, text)


def _is_negative(sign: str) -> bool:
    return "-" in sign or "−" in sign


def _normalize_expression(expression: str) -> tuple[str, list[str]]:
    """Return `expression` without marks, annotations and unit words, and the unit words."""
    expression = re.sub(rf" ?{MARK_PATTERN}", "", expression).replace(" x ", " * ")
    expression = re.sub(r"(?<=[\w%]) \([^()]*\)", "", expression)
    has_date = bool(re.search(r"\d{4}-\d\d-\d\d", expression))
    units = [
        word
        for word in re.findall(r"[^\W\d_]+", expression)
        if not (has_date and _DURATION_UNIT.fullmatch(word))
    ]
    for word in units:
        expression = re.sub(rf" ?{word}\b", "", expression, count=1)
    while expression.startswith("(") and expression.count("(") > expression.count(")"):
        expression = expression[1:]
    return expression, units

"""Date expressions in scheduled SQL, such as `{{today/w-1w}}`, and their derivation from date literals.

An expression evaluates to digits and hyphens only, so substituting it cannot change a query's structure.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import get_args

from dateutil.relativedelta import relativedelta

from insightflow.dates import add_months, count_months, truncate_to_months, truncate_to_week
from insightflow.errors import InvalidInput
from insightflow.schemas.schedules import DatePeriod

_UNITS: dict[DatePeriod, str] = {"day": "d", "week": "w", "month": "M", "quarter": "Q", "year": "y"}
_DAYS = {"d": 1, "w": 7}
_MONTHS = {"M": 1, "Q": 3, "y": 12}
_FORMATS = {len(name): name for name in ("YYYY", "YYYY-MM")}
_MAX_YEARS_BACK = 5  # an older bare number, such as 2000, is more likely an amount than a year

_PLACEHOLDER = re.compile(r"\{\{\s*today[^{}]*\}\}")
_OPERATION = re.compile(r"(/|[+-]\d{1,5})([dwMQy])")
_EXPRESSION = re.compile(rf"today(?P<operations>(?:{_OPERATION.pattern})*)(?::(?P<format>YYYY(?:-MM)?))?")
# The first three alternatives consume quoted identifiers and expressions, which hold no literal.
_LITERAL = re.compile(
    rf""""[^"']*"|`[^`']*`|{_PLACEHOLDER.pattern}|"""
    r"(?<![\w.-])(?P<literal>\d{4}-\d\d-\d\d(?!\d)|\d{4}-\d\d(?![\w-])|\d{4}(?![\w.]|-\d))",
    re.ASCII,
)


def list_expressions(sql: str) -> list[str]:
    return list(dict.fromkeys(_PLACEHOLDER.findall(sql)))


def render_dates(sql: str, today: date) -> str:
    """Replace each date expression in `sql` with its value on `today`."""
    return _PLACEHOLDER.sub(lambda match: _evaluate_expression(match[0], today), sql)


def list_date_literals(sql: str, today: date) -> list[str]:
    """Return the dates, months and recent years in `sql`, as YYYY-MM-DD, YYYY-MM and YYYY."""
    literals = []
    for literal in dict.fromkeys(filter(None, _LITERAL.findall(sql))):
        with suppress(ValueError):
            year = _parse_literal(literal).year
            if "-" in literal or -1 <= today.year - year <= _MAX_YEARS_BACK:
                literals.append(literal)
    return literals


def list_periods(literal: str) -> tuple[DatePeriod, ...]:
    """Return the periods that `literal` is precise enough to move with."""
    by_format: dict[str | None, tuple[DatePeriod, ...]] = {
        "YYYY": ("fixed", "year"),
        "YYYY-MM": ("fixed", "month", "quarter", "year"),
    }
    return by_format.get(_FORMATS.get(len(literal)), get_args(DatePeriod))


def convert_literals(sql: str, periods: Mapping[str, DatePeriod], as_of: date) -> str:
    """Replace each literal in `periods` with an expression that equals it on `as_of`."""

    def convert_match(match: re.Match[str]) -> str:
        literal = match["literal"]
        if (period := periods.get(literal, "fixed")) == "fixed":
            return match[0]
        if period not in list_periods(literal):
            raise InvalidInput(
                f"{literal} in the query cannot move with the {period}. Write full dates or date expressions."
            )
        suffix = f":{_FORMATS[len(literal)]}" if len(literal) in _FORMATS else ""
        return f"{{{{today{_derive_operations(_parse_literal(literal), _UNITS[period], as_of)}{suffix}}}}}"

    return _LITERAL.sub(convert_match, sql)


def _derive_operations(day: date, unit: str, as_of: date) -> str:
    next_day = day + timedelta(days=1)
    if unit == "d":
        return _format_offset((day - as_of).days, "d")
    if day != _truncate_date(day, unit):
        if next_day == _truncate_date(next_day, unit):  # an inclusive upper bound
            return f"{_derive_operations(next_day, unit, as_of)}-1d"
        if 0 <= (day - as_of).days <= 1 and day.day != 1:  # the end of a period to date
            return _derive_operations(day, "d", as_of)
    if unit == "w":
        week_count, day_count = divmod((day - _truncate_date(as_of, "w")).days, 7)
        return f"/w{_format_offset(week_count, 'w')}{_format_offset(day_count, 'd')}"
    if next_day.day == 1:  # the last day of a financial year or quarter
        return f"{_derive_operations(next_day, unit, as_of)}-1d"
    # `phase` is nonzero for a financial year or quarter, which does not start with the calendar's.
    phase = (day.month - 1) % _MONTHS[unit]
    current_start = truncate_to_months(add_months(as_of, -phase), _MONTHS[unit])
    period_count = count_months(current_start, day) // _MONTHS[unit]
    start = f"{_format_offset(-phase, 'M')}/{unit}{_format_offset(phase, 'M')}"
    return f"{start}{_format_offset(period_count, unit)}{_format_offset(day.day - 1, 'd')}"


def _evaluate_expression(placeholder: str, day: date) -> str:
    match = _EXPRESSION.fullmatch("".join(placeholder.strip("{}").split()))
    if match is None:
        raise InvalidInput(
            f"{placeholder} is not a date expression. After `today`, write offsets such as -1w and "
            "truncations such as /M, with the units d, w, M, Q and y."
        )
    try:
        for operator, unit in _OPERATION.findall(match["operations"]):
            if operator == "/":
                day = _truncate_date(day, unit)
            else:
                day += relativedelta(days=_DAYS.get(unit, 0), months=_MONTHS.get(unit, 0)) * int(operator)
    except ValueError, OverflowError:
        raise InvalidInput(f"{placeholder} is outside the range of dates.") from None
    return day.isoformat()[: len(match["format"] or "YYYY-MM-DD")]


def _truncate_date(day: date, unit: str) -> date:
    if unit in _MONTHS:
        return truncate_to_months(day, _MONTHS[unit])
    return truncate_to_week(day) if unit == "w" else day


def _parse_literal(literal: str) -> date:
    return date.fromisoformat(f"{literal}-01-01"[:10])


def _format_offset(count: int, unit: str) -> str:
    return f"{count:+}{unit}" if count else ""

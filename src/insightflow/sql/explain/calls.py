"""A function call as a noun phrase."""

import re
from collections.abc import Callable

from sqlglot import exp

from insightflow.sql.explain.wording import WEEKDAYS, format_quantity, humanize_name, join_phrases
from insightflow.sql.functions import get_function_name

Describe = Callable[[exp.Expr], str]

# {0} is the first argument.
_UNARY_TEMPLATES = {
    "lower": "{0} in lower case", "upper": "{0} in capitals", "trim": "{0}", "initcap": "{0}",
    "any_value": "{0}", "length": "the length of {0}", "abs": "the size of {0}", "floor": "{0} rounded down",
    "ceil": "{0} rounded up", "sqrt": "the square root of {0}", "stddev": "the standard deviation of {0}",
    "variance": "the variance of {0}", "stddev_samp": "the standard deviation of {0}",
    "stddev_pop": "the standard deviation of {0}", "group_concat": "a list of {0}",
    "array_agg": "a list of {0}", "julianday": "{0}", "substring": "part of {0}",
    "lag": "{0} of the row before", "lead": "{0} of the row after", "first_value": "the first value of {0}",
    "last_value": "the last value of {0}", "ts_or_ds_to_date": "{0}", "ts_or_ds_to_timestamp": "{0}",
    "year": "the year of {0}", "month": "the month of {0}", "day": "the day of {0}",
    "quarter": "the quarter of {0}", "week": "the week of {0}", "hour": "the hour of {0}",
    "day_of_week": "the weekday of {0}",
}  # fmt: skip
_NULLARY_PHRASES = {
    "current_date": "today", "curdate": "today", "today": "today", "current_timestamp": "now", "now": "now",
    "row_number": "the position", "rank": "the rank", "dense_rank": "the rank", "rand": "a random number",
}  # fmt: skip
_DATE_FORMATS = {
    "%Y": "year", "%m": "month", "%B": "month", "%b": "month", "%Y-%m": "year and month",
    "%Y%m": "year and month", "%d": "day", "%Y-%m-%d": "day", "%w": "weekday", "%A": "weekday", "%H": "hour",
    "%W": "week",
}  # fmt: skip
_DATE_PARTS = {"dow": "weekday", "isodow": "weekday", "doy": "day of the year", "epoch": "seconds"}


def describe_call(node: exp.Func, describe: Describe) -> str:
    """`describe` converts each argument to a phrase."""
    return _describe_date_call(node, describe) or _describe_other_call(node, describe)


def _describe_date_call(node: exp.Func, describe: Describe) -> str | None:
    unit = node.text("unit").lower()
    match node:
        case exp.Extract():
            part = node.this.name.lower()
            return f"the {_DATE_PARTS.get(part, part)} of {describe(node.expression)}"
        case exp.TimeToStr() if node.text("format") in _DATE_FORMATS:
            return f"the {_DATE_FORMATS[node.text('format')]} of {_describe_date(node.this, describe)}"
        case exp.DateTrunc() | exp.TimestampTrunc():
            moment = describe(node.this)
            return f"the start of this {unit}" if moment in ("today", "now") else f"the {unit} of {moment}"
        case exp.DateAdd() | exp.DateSub() if unit:
            direction = "after" if isinstance(node, exp.DateAdd) else "before"
            amount = format_quantity(describe(node.expression).strip("“”"), unit)
            return f"{amount} {direction} {describe(node.this)}"
        case exp.DateDiff() | exp.TimestampDiff():
            return f"the {unit or 'day'}s from {describe(node.expression)} to {describe(node.this)}"
    if get_function_name(node) not in ("date", "datetime", "julianday") or not (
        parts := _list_arguments(node)
    ):
        return None
    phrase = _describe_date(parts[0], describe)
    for modifier in parts[1:]:  # SQLite's modifiers
        if match := re.fullmatch(r"([+-]?)(\d+) (\w+)", modifier.name):
            phrase = (
                f"{format_quantity(match[2], match[3])} {'before' if match[1] == '-' else 'after'} {phrase}"
            )
        elif modifier.name.startswith("start of "):
            period = modifier.name.removeprefix("start of ")
            phrase = (
                f"the start of this {period}"
                if phrase == "today"
                else f"the start of the {period} of {phrase}"
            )
        else:
            phrase += f", adjusted by {describe(modifier)}"
    return phrase


def _describe_date(node: exp.Expr, describe: Describe) -> str:
    phrase = describe(node)
    return "today" if phrase in ("“now”", "now") else phrase


def _describe_other_call(node: exp.Func, describe: Describe) -> str:
    name, parts = get_function_name(node), [describe(part) for part in _list_arguments(node)]
    if name in _NULLARY_PHRASES:
        return _NULLARY_PHRASES[name]
    if name in _UNARY_TEMPLATES and parts:
        return _UNARY_TEMPLATES[name].format(parts[0])
    match node:
        case exp.Round():
            places = (
                f"to {format_quantity(parts[1], 'place').replace(' ', ' decimal ')}"
                if parts[1:]
                else "to a whole number"
            )
            return f"{parts[0]} (rounded {places})"
        case exp.Coalesce():
            return f"{parts[0]} (or {join_phrases(parts[1:], 'or')} if that is missing)"
        case exp.Nullif():
            return f"{parts[0]} (unless it is {parts[1]})"
        case exp.Concat():
            return " followed by ".join(part for part in parts if part != "“ ”")
        case exp.JSONExtract() | exp.JSONExtractScalar():
            return f"the {parts[1]} in {parts[0]}"
    return f"the {humanize_name(name)} of {join_phrases(parts)}" if parts else f"the {humanize_name(name)}"


def _list_arguments(call: exp.Func) -> list[exp.Expr]:
    return [part for part in call.iter_expressions() if not isinstance(part, exp.Identifier)]


def get_weekday_argument(node: exp.Expr) -> exp.Expr | None:
    """The date argument, if `node` computes its weekday as a number with Sunday as 0."""
    node = node.unnest()
    node = node.this if isinstance(node, exp.Cast) else node
    day: exp.Expr | None = None
    if isinstance(node, exp.Extract) and node.name.upper() == "DOW":
        day = node.expression
    elif isinstance(node, exp.TimeToStr) and node.text("format") == "%w":
        day = node.this
    elif isinstance(node, exp.Sub) and isinstance(node.left, exp.DayOfWeek) and node.right.name == "1":
        day = node.left.this
    return day


def is_weekday_name_case(node: exp.Expr) -> bool:
    """Whether this is a CASE that turns a weekday's number into its name."""
    if not isinstance(node, exp.Case) or node.this is None:
        return False
    return tuple(branch.text("true") for branch in node.args["ifs"]) == WEEKDAYS

"""Lossless conversion of database values to JSON and to text."""

import json
import math
import re
from collections.abc import Collection, Sequence
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # worker processes do not load Pydantic
    from pydantic import JsonValue

_MAX_SAFE_INTEGER = 2**53
_DIGITS = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def to_json_value(value: object) -> JsonValue:
    """A number that a double cannot represent becomes a string, since most JSON parsers would round it."""
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if abs(value) <= _MAX_SAFE_INTEGER else str(value)
        case float():
            return value if math.isfinite(value) else str(Decimal(value))
        case Decimal() if value.is_finite() and abs(value) <= _MAX_SAFE_INTEGER:
            if value == value.to_integral_value() and "." not in f"{value:f}":
                return int(value)
            return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
        case list() | tuple():
            return [to_json_value(item) for item in value]
        case dict():
            return {to_text(key): to_json_value(item) for key, item in value.items()}
    return to_text(value)


def to_text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case Decimal():
            return f"{value:f}"
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case list() | tuple() | dict():
            return json.dumps(to_json_value(value), ensure_ascii=False)
    return str(value)


def to_number(cell: JsonValue) -> Decimal | None:
    """Return the number in a result `cell`, including one that was encoded as a string."""
    if isinstance(cell, bool) or not isinstance(cell, int | float | str):
        return None
    if not isinstance(cell, str):
        return Decimal(str(cell))
    # Text such as "00417" is a code. Only strings that `to_json_value` could have produced are numbers.
    return Decimal(cell) if _DIGITS.fullmatch(cell) and to_json_value(Decimal(cell)) == cell else None


def format_percentages(row: Sequence[JsonValue], percent_columns: Collection[int]) -> list[JsonValue]:
    """`row` with the numbers in `percent_columns` as text, such as "7.5%"."""
    return [
        f"{Decimal(f'{number * 100:.6g}').normalize():f}%"
        if index in percent_columns and (number := to_number(cell)) is not None
        else cell
        for index, cell in enumerate(row)
    ]


def load_json(text: str | bytes) -> object:
    return json.loads(text, parse_float=Decimal)

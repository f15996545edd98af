"""SQL fast paths for long columns, so that Python need not parse every cell."""

import re

from insightflow.datasources.spreadsheets.grids import STORED_MARK

SIMPLE_AMOUNT = re.compile(rf"{STORED_MARK}?[-+($€£ ]*[0-9][0-9., ]*[-)$€£ ]*")
_TIME = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?(Z|[-+][01]\d:[0-5]\d)?)?"  # as DuckDB reads it
_TIME_SUFFIX = rf"'(\d[ T])({_TIME})$'"
ISO_TEMPORAL = re.compile(rf"\d\d\d\d-\d\d-\d\d([ T]{_TIME})?", re.ASCII)


def build_amount_sql(column: str, mark: str) -> str:
    """The number in each cell that has a simple amount, as plain digits."""
    digits = f"regexp_replace({column}, '[^0-9{'.' if mark == 'point' else ','}]', '', 'g')"
    sign = f"if(contains({column}, '-') OR contains({column}, '('), '-', '')"
    simple = f"regexp_full_match({column}, '{SIMPLE_AMOUNT.pattern}')"
    return f"CASE WHEN {simple} THEN {sign} || replace({digits}, ',', '.') END"


def build_iso_temporal_sql(column: str) -> str:
    return f"CASE WHEN regexp_matches({column}, '^[0-9]+-') THEN {column} END"


def build_midnight_sql(column: str) -> str:
    """Sets the time to 0:00, so that Python parses each distinct day only once."""
    return rf"regexp_replace({column}, {_TIME_SUFFIX}, '\10:00')"


def build_restored_time_sql(column: str, midnight: str) -> str:
    """Restores the time of day that `build_midnight_sql` removed."""
    return f"coalesce({midnight}[:10] || ' ' || nullif({_build_time_sql(column)}, ''), {midnight})"


def _build_time_sql(column: str) -> str:
    return f"regexp_extract({column}, {_TIME_SUFFIX}, 2)"


# Amounts imply the same column type if they differ only in nonzero digits outside an exponent.
AMOUNT_GROUP_KEY = r"regexp_replace(text, '[1-9]', '1', 'g'), regexp_extract(text, '[eE][-+]?\d+')"
# Timestamps do if they share a date, and agree in having a time of day and a time zone.
TEMPORAL_GROUP_KEY = ", ".join(
    [
        build_midnight_sql("text"),
        *(f"regexp_matches({_build_time_sql('text')}, '{sign}')" for sign in ("[1-9]", "[-+Z]")),
    ]
)

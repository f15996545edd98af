"""Detects numbers and dates that are stored as text, from a column's sampled values."""

import re

from insightflow.sql.catalog import Column

MIN_MATCHING_FRACTION = 0.8  # tolerates placeholders such as 'n/a'

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")  # a leading zero marks a code
_NON_ISO_DATE = re.compile(r"\d{1,2}([/.-])\d{1,2}\1\d{4}\b.*")


def is_numeric_text(column: Column) -> bool:
    return _matches_most_values(column, _NUMBER)


def is_non_iso_date_text(column: Column) -> bool:
    return _matches_most_values(column, _NON_ISO_DATE)


def is_temporal(column: Column) -> bool:
    return column.kind in ("date", "datetime")


def _matches_most_values(column: Column, pattern: re.Pattern[str]) -> bool:
    values = [value.strip() for value in column.values if value.strip()]
    match_count = sum(bool(pattern.fullmatch(value)) for value in values)
    return column.kind == "text" and match_count >= max(MIN_MATCHING_FRACTION * len(values), 1)

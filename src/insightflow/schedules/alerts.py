"""Evaluates an alert's condition on a query result."""

import json
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256

from pydantic import JsonValue

from insightflow.datasources.cells import to_number
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.answers import Query
from insightflow.schemas.schedules import AlertCondition, Comparison

_COMPARISONS: dict[Comparison, tuple[Callable[[Decimal, Decimal], bool], str]] = {
    "<": (operator.lt, "is below"),
    "<=": (operator.le, "is at most"),
    ">": (operator.gt, "is above"),
    ">=": (operator.ge, "is at least"),
    "=": (operator.eq, "is"),
    "!=": (operator.ne, "is not"),
}
_ROW_COUNT_KEY = "row_count"


@dataclass(frozen=True)
class AlertCheck:
    matched_keys: list[str]  # of every row that meets the condition
    new_rows: list[list[JsonValue]]  # those that did not meet it at the previous check
    is_triggered: bool


def describe_condition(alert: AlertCondition, query: Query) -> str:
    percent_names = [query.columns[index] for index in query.percent_columns]
    threshold = f"{alert.threshold:,.15g}{'%' if alert.column in percent_names else ''}"
    return f"{alert.column or 'the number of rows'} {_COMPARISONS[alert.operator][1]} {threshold}"


def check_alert(
    alert: AlertCondition, query: Query, previous_keys: Collection[str], sum_columns: Collection[str] = ()
) -> AlertCheck:
    """A row is identified by the cells to the left of `alert.column`, apart from aggregates.

    NULL counts as 0 in `sum_columns`, and meets no condition in any other column.
    """
    if query.truncated:
        raise TooLarge(f"An alert's query may return {len(query.rows):,} rows. Filter or aggregate it.")
    compare, threshold = _COMPARISONS[alert.operator][0], Decimal(str(alert.threshold))
    if alert.column is None:
        keys = [_ROW_COUNT_KEY] if compare(Decimal(len(query.rows)), threshold) else []
        return AlertCheck(keys, query.rows, is_triggered=bool(keys) and not previous_keys)
    if alert.column not in query.columns:
        raise InvalidInput(f"The result has no column {alert.column!r}. It has {', '.join(query.columns)}.")
    value_index = query.columns.index(alert.column)
    key_indexes = [index for index in range(value_index) if index not in query.quantity_columns]
    matches = [
        (sha256(json.dumps([row[index] for index in key_indexes]).encode()).hexdigest()[:32], row)
        for row in query.rows
        if (value := _get_value(query, row, value_index, sum_columns)) is not None
        and compare(value, threshold)
    ]
    known_keys = set(previous_keys)
    new_rows = [row for key, row in matches if key not in known_keys]
    return AlertCheck(sorted({key for key, _ in matches}), new_rows, is_triggered=bool(new_rows))


def _get_value(
    query: Query, row: list[JsonValue], index: int, sum_columns: Collection[str]
) -> Decimal | None:
    """Return the displayed value."""
    if row[index] is None:
        return Decimal(0) if query.columns[index] in sum_columns else None
    if (number := to_number(row[index])) is None:
        raise InvalidInput(f"The column {query.columns[index]!r} is not numeric, so it has no threshold.")
    return number * 100 if index in query.percent_columns else number

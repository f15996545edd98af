"""Chooses a chart from the shape of a result, or none."""

import re
from collections.abc import Collection, Sequence
from math import isclose

from pydantic import JsonValue

from insightflow.datasources.cells import to_number
from insightflow.schemas.answers import Chart
from insightflow.sql.identifiers import split_words

MAX_BARS = 30
MAX_SLICES = 6
MAX_SERIES = 4
MAX_SERIES_VALUES = 8  # distinct values of a series column
MAX_GROUPED_BARS = 60

_PERIOD_WORDS = {"year", "yr", "quarter", "month", "week", "day", "hour", "date"}
_IDENTIFIER_WORDS = {"id", "key", "code", "zip", "phone"}
_PERCENTAGE_WORDS = {"share", "percent", "percentage", "pct", "proportion"}
_PERIOD_VALUE = re.compile(r"\d{4}(-(\d\d|[QW]\d\d?)\b.*)?")


type Rows = Sequence[Sequence[JsonValue]]


def choose_chart(columns: Sequence[str], rows: Rows, additive_columns: Collection[int] = ()) -> Chart | None:
    """Only `additive_columns` are stacked, since the sum of averages or ratios has no meaning."""
    if not rows:
        return None
    if layout := find_series_layout(columns, rows):
        return _choose_series_chart(layout, columns, rows, additive_columns)
    cells, measures, labels = _classify_columns(columns, rows)
    if len(rows) == 1:
        return Chart(kind="figure", x=None, y=measures) if len(columns) == len(measures) == 1 else None
    if len(measures) == 2 and not labels:
        is_histogram = (
            len(rows) <= MAX_BARS and _are_distinct(cells[0]) and all(isinstance(c, int) for c in cells[0])
        )
        return Chart(kind="bar" if is_histogram else "scatter", x=0, y=[1])
    name_indexes = [n for n in labels if not _ends_with(columns[n], _IDENTIFIER_WORDS)] or labels
    if (
        not 0 < len(measures) <= MAX_SERIES
        or len(name_indexes) != 1
        or not _are_distinct(cells[name_indexes[0]])
    ):
        return None
    x = name_indexes[0]
    if _is_timeline(columns[x], cells[x]):
        return Chart(kind="line", x=x, y=measures)
    # Positive values can add up to the last one by chance, so a waterfall also needs a decrease.
    values = cells[measures[0]]
    if (
        len(measures) == 1
        and is_waterfall(values)
        and len(rows) <= MAX_BARS
        and min(_to_floats(values)[1:-1]) < 0
    ):
        return Chart(kind="waterfall", x=x, y=measures)
    if (
        len(measures) == 1
        and len(rows) <= MAX_SLICES
        and _is_percentage_breakdown(columns[measures[0]], cells[measures[0]])
    ):
        return Chart(kind="pie", x=x, y=measures)
    return Chart(kind="bar", x=x, y=measures) if len(rows) <= MAX_BARS else None


def find_series_layout(columns: Sequence[str], rows: Rows) -> Chart | None:
    """Return grouped bars if `rows` have one value for each pair of two labels, both of which repeat."""
    cells, measures, labels = _classify_columns(columns, rows)
    if len(measures) != 1 or len(labels) != 2 or any(_are_distinct(cells[index]) for index in labels):
        return None
    if not _are_distinct([[row[index] for index in labels] for row in rows]):
        return None
    # A timeline goes on the axis. So does a label that has too many values for a legend.
    values = {index: _list_distinct(cells[index]) for index in labels}
    x, series = sorted(
        labels,
        key=lambda index: (
            len(values[index]) <= MAX_SERIES_VALUES,
            not _is_timeline(columns[index], values[index]),
        ),
    )
    return Chart(kind="grouped_bar", x=x, y=measures, series=series)


def is_waterfall(cells: Sequence[JsonValue]) -> bool:
    """Return whether the first value and the changes that follow it add up to the last value."""
    values = _to_floats(cells)
    return len(values) > 2 and isclose(sum(values[:-1]), values[-1], rel_tol=1e-6, abs_tol=1e-9)


def _choose_series_chart(
    layout: Chart, columns: Sequence[str], rows: Rows, additive_columns: Collection[int]
) -> Chart | None:
    assert layout.x is not None
    assert layout.series is not None
    labels, series = (_list_distinct([row[index] for row in rows]) for index in (layout.x, layout.series))
    if len(series) > MAX_SERIES_VALUES:
        return None
    if _is_timeline(columns[layout.x], labels):
        return layout.model_copy(update={"kind": "line"})
    is_stackable = (
        layout.y[0] in additive_columns and min(_to_floats([row[layout.y[0]] for row in rows])) >= 0
    )
    if is_stackable and len(series) > 2 and len(labels) <= MAX_BARS:
        return layout.model_copy(update={"kind": "stacked_bar"})
    return layout if len(labels) * len(series) <= MAX_GROUPED_BARS else None


def _classify_columns(
    columns: Sequence[str], rows: Rows
) -> tuple[list[list[JsonValue]], list[int], list[int]]:
    """Return each column's cells, the indexes of the measures, and the indexes of the labels."""
    cells = [[row[index] for row in rows] for index in range(len(columns))]
    measures = [index for index, name in enumerate(columns) if _is_measure(name, cells[index])]
    return cells, measures, [index for index in range(len(columns)) if index not in measures]


def _to_floats(cells: Sequence[JsonValue]) -> list[float]:
    return [float(to_number(cell) or 0) for cell in cells]


def _list_distinct(cells: list[JsonValue]) -> list[JsonValue]:
    """Return the distinct cells in ascending order. Digits are padded, so that month 2 precedes month 10."""
    return [cell for _, cell in sorted({str(cell).zfill(8): cell for cell in cells}.items())]


def _ends_with(name: str, suffixes: set[str]) -> bool:
    parts = split_words(name)
    return bool(parts) and parts[-1] in suffixes and "per" not in parts


def _is_measure(name: str, cells: list[JsonValue]) -> bool:
    non_null = [cell for cell in cells if cell is not None]
    if not non_null or any(to_number(cell) is None for cell in non_null):
        return False
    return "(" in name or not _ends_with(name, _PERIOD_WORDS | _IDENTIFIER_WORDS)


def _are_distinct(cells: list[JsonValue]) -> bool:
    return len(set(map(str, cells))) == len(cells)


def _is_timeline(name: str, cells: list[JsonValue]) -> bool:
    """Return whether `cells` are periods in chronological order. A ranking of months is not."""
    if all(isinstance(cell, str) and _PERIOD_VALUE.fullmatch(cell) for cell in cells):
        order = [str(cell) for cell in cells]
    elif _ends_with(name, _PERIOD_WORDS) and all(str(cell).isdigit() for cell in cells):
        order = [str(cell).zfill(8) for cell in cells]
    else:
        return False
    return len(order) > 2 and order in (sorted(order), sorted(order, reverse=True))


def _is_percentage_breakdown(name: str, cells: list[JsonValue]) -> bool:
    shares = _to_floats(cells)
    sums_to_total = any(abs(sum(shares) / total - 1) < 0.01 for total in (1, 100))
    return bool(_PERCENTAGE_WORDS & set(split_words(name))) and min(shares) >= 0 and sums_to_total

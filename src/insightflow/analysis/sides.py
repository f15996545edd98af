"""Resolves the two sides of a comparison: periods that the data covers, or groups."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from insightflow.analysis.periods import ONE_DAY, Period, align_periods, parse_date, parse_periods
from insightflow.analysis.rendering import SqlRenderer
from insightflow.analysis.star_schema import Field
from insightflow.errors import InvalidInput
from insightflow.schemas.analysis import ChangeRequest
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.source import BoundSource

_SAMPLED_DAY_COUNT = 100
_INTERVAL_QUANTILE = 0.9  # below 1, so that a stray date does not count as a usual interval


class NoRows(InvalidInput):
    """A side has no data. The request is well formed, so rewording it would not help."""


@dataclass(frozen=True)
class Side:
    label: str
    condition: str
    period: Period | None = None


@dataclass(frozen=True)
class Sides:
    baseline: Side
    current: Side
    notice: str = ""


def resolve_sides(request: ChangeRequest, field: Field, source: BoundSource, today: date) -> Sides:
    renderer = SqlRenderer(source.catalog)
    name = renderer.render_name(field.role.alias, field.column.name)
    if not is_temporal(field.column):
        if request.baseline in (request.current, "previous"):
            raise InvalidInput(
                f"{field.name} is not a date, so baseline and current must be two of its values."
            )
        baseline, current = (
            Side(value, f"{name} = {_render_value(value, field, renderer)}")
            for value in (request.baseline, request.current)
        )
        return Sides(baseline, current)

    requested = parse_periods(request.baseline, request.current, today)
    stored, coverage = _measure_coverage(field, requested, source, today)
    periods = align_periods(*requested, coverage)
    extent = f"The data runs from {stored.start} to {stored.end - ONE_DAY}"
    if min(period.day_count for period in periods) <= 0:
        raise NoRows(f"{extent}, so {requested[1].label} cannot be compared with {requested[0].label}.")
    baseline, current = (
        Side(
            period.label,
            f"{name} >= {renderer.render_date(period.start, field.column)} "
            f"AND {name} < {renderer.render_date(period.end, field.column)}",
            period,
        )
        for period in periods
    )
    notice = f"{extent}, so only the matching complete days of {requested[0].label} and {requested[1].label}"
    return Sides(baseline, current, f"{notice} are compared." if periods != requested else "")


def _render_value(value: str, field: Field, renderer: SqlRenderer) -> str:
    if field.column.kind == "boolean" and value.lower() in ("true", "false", "1", "0"):
        return "TRUE" if value.lower() in ("true", "1") else "FALSE"
    if field.column.kind not in ("integer", "number", "boolean"):
        return renderer.render_string(value)
    if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
        raise InvalidInput(f"{value!r} is not a value of the {field.column.kind} column {field.name}.")
    return value


def _measure_coverage(
    field: Field, periods: tuple[Period, Period], source: BoundSource, today: date
) -> tuple[Period, Period]:
    """Return the range of the stored dates, and the range for which the data is complete."""
    renderer = SqlRenderer(source.catalog)
    name, table = renderer.render_name(field.column.name), renderer.render_table(field.role.table)
    dated_rows = f"{table} WHERE {name} > {renderer.render_date(date(1000, 1, 1), field.column)}"
    first, last = map(
        parse_date, source.run_query(f"SELECT MIN({name}), MAX({name}) FROM {dated_rows}").rows[0]
    )
    if not (first and last):
        raise NoRows(f"{field.name} has no dates.")
    stored = Period(first, min(last, date.max - ONE_DAY) + ONE_DAY)
    start, end = min(period.start for period in periods), max(period.end for period in periods)
    if start < stored.start or stored.end < end:
        # Monthly or sparse rows leave the edges of a complete period empty, by up to their usual interval.
        day = renderer.render_date_prefix(name, 10)
        rows = source.run_query(
            f"SELECT DISTINCT {day} FROM {dated_rows} ORDER BY 1 DESC LIMIT {_SAMPLED_DAY_COUNT}"
        ).rows
        days = [parsed for (cell,) in rows if (parsed := parse_date(cell))]
        intervals = sorted((later - earlier).days for later, earlier in pairwise(days)) or [0]
        tolerance = timedelta(days=1.1 * intervals[int(_INTERVAL_QUANTILE * (len(intervals) - 1))] - 0.5)
        start = start if stored.start - start <= tolerance else stored.start
        end = end if end - stored.end <= tolerance else stored.end
    is_today_partial = last == today and all(period.start != today for period in periods)
    return stored, Period(start, min(end, today) if is_today_partial else end)

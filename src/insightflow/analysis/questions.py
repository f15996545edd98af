"""Questions that lead to an analysis, generated from the catalog."""

from collections.abc import Iterator
from datetime import date, timedelta

from insightflow.analysis.columns import find_additive_measure, find_date_column, name_measure, rank_tables
from insightflow.analysis.periods import get_enclosing_period, get_previous_period, parse_date
from insightflow.sql.catalog import Catalog

_EDGE_TOLERANCE = timedelta(days=3)  # a period may begin or end with a holiday


def generate_why_questions(catalog: Catalog, today: date) -> Iterator[str]:
    """Ask about each dated table's last two complete years, or else quarters, or else months."""
    for table in rank_tables(catalog):
        column = find_date_column(table)
        if not (column and (first := parse_date(column.low)) and (last := parse_date(column.high))):
            continue
        for month_count in (12, 3, 1):
            end = min(min(last, today) + _EDGE_TOLERANCE, today)
            current = get_previous_period(get_enclosing_period(end, month_count))
            baseline = get_previous_period(current)
            if first <= baseline.start + _EDGE_TOLERANCE:
                subject = name_measure(table, find_additive_measure(table, catalog))
                yield f"Why did {subject} change from {baseline.label} to {current.label}?"
                break

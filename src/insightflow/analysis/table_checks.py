"""The checks of one table's quality. Each is an aggregate that counts the affected rows or values."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Literal

from insightflow.analysis.columns import list_measures
from insightflow.analysis.number_formats import format_number
from insightflow.analysis.rendering import SqlRenderer
from insightflow.datasources.cells import to_number
from insightflow.dates import add_months
from insightflow.sql.catalog import Column, Table
from insightflow.sql.identifiers import KEY_WORDS, split_words
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.source import BoundSource

MAX_COLUMNS = 40
MAX_OUTLIER_COLUMNS = 3
MAX_OUTLIERS = 10
MIN_OUTLIER_GAP = 5  # the ratio of an outlier to the next largest value
MAX_EXCEPTION_SHARE = 0.05  # negative or future values are normal in a column that has more of them


@dataclass(frozen=True)
class Check:
    column: str
    problem: str  # a noun phrase
    aggregate: str
    max_share: float = 1  # of the table's rows, above which the count is not a problem
    kind: Literal["outlier", "quality"] = "quality"


def render_rows(table: Table, renderer: SqlRenderer) -> str:
    """Return a FROM item named `checked`, with the table's default filter."""
    name = renderer.render_table(table)
    rows = f"(SELECT * FROM {name} WHERE {table.default_filter})" if table.default_filter else name
    return f"{rows} AS checked"


def list_checks(table: Table, row_count: int, source: BoundSource, today: date) -> Iterator[Check]:
    """Yield the most serious kinds first."""
    renderer = SqlRenderer(source.catalog)
    yield from _list_key_checks(table, renderer)
    measures = list_measures(table, source.catalog)
    for column in measures[:MAX_OUTLIER_COLUMNS]:
        yield from _find_outliers(table, column, row_count, source)
    for column in table.columns[:MAX_COLUMNS]:
        name = renderer.render_name("checked", column.name)
        is_missing = f"{name} IS NULL"
        if column.kind == "text":
            text = renderer.render_cast(name, "TEXT")
            is_missing += f" OR TRIM({text}) = ''"
            variants = f"COUNT(DISTINCT {name}) - COUNT(DISTINCT LOWER(TRIM({text})))"
            yield Check(column.name, "extra spellings that differ only in case or spacing", variants)
        elif is_temporal(column):
            is_future = f"{name} >= {renderer.render_date(add_months(today, 12), column)}"
            yield Check(column.name, "dates over a year ahead", _count_where(is_future), MAX_EXCEPTION_SHARE)
        elif column in measures:
            yield Check(column.name, "negative values", _count_where(f"{name} < 0"), MAX_EXCEPTION_SHARE)
        yield Check(column.name, "missing values", _count_where(is_missing))


def _count_where(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def _list_key_checks(table: Table, renderer: SqlRenderer) -> Iterator[Check]:
    catalog, first = renderer.catalog, table.columns[0]
    joins = [join for join in catalog.joins if join.table == table.key and len(join.columns) == 1]
    is_identifier = not KEY_WORDS.isdisjoint(split_words(first.name)[-1:])
    if is_identifier and not table.primary_key and all(join.columns != (first.name,) for join in joins):
        name = renderer.render_name("checked", first.name)
        yield Check(first.name, "repeated identifiers", f"COUNT({name}) - COUNT(DISTINCT {name})", 0.2)
    for join in joins:
        name, key = (
            renderer.render_name("checked", *join.columns),
            renderer.render_name("referenced", *join.target_columns),
        )
        keys = f"SELECT {key} FROM {renderer.render_table(catalog.by_key[join.target])} AS referenced"
        is_orphan = f"{name} IS NOT NULL AND {name} NOT IN ({keys} WHERE {key} IS NOT NULL)"
        yield Check(
            join.columns[0], f"references that match no row of {join.target}", _count_where(is_orphan)
        )


def _find_outliers(table: Table, column: Column, row_count: int, source: BoundSource) -> Iterator[Check]:
    """A gap among the largest values marks outliers. A standard deviation would be inflated by them."""
    renderer = SqlRenderer(source.catalog)
    name = renderer.render_name("checked", column.name)
    limit = min(MAX_OUTLIERS, int(row_count * MAX_EXCEPTION_SHARE)) + 1
    rows = render_rows(table, renderer)
    result = source.run_query(
        f"SELECT {name} FROM {rows} WHERE {name} > 0 ORDER BY {name} DESC LIMIT {limit}"
    )
    values = [number for (cell,) in result.rows if (number := to_number(cell))]
    if normal_values := [
        smaller for larger, smaller in pairwise(values) if larger > MIN_OUTLIER_GAP * smaller
    ]:
        largest = normal_values[-1]
        problem = f"values over {MIN_OUTLIER_GAP} times the next largest ({format_number(float(largest))})"
        yield Check(
            column.name,
            problem,
            _count_where(f"{name} > {MIN_OUTLIER_GAP * largest:f}"),
            kind="outlier",
        )

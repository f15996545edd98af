"""Describes a source: its tables' sizes and date ranges, totals, trends, outliers and quality problems."""

from dataclasses import dataclass
from datetime import date
from itertools import islice

from insightflow.analysis.change_text import format_member
from insightflow.analysis.columns import (
    find_additive_measure,
    find_date_column,
    list_dimensions,
    name_measure,
    rank_tables,
)
from insightflow.analysis.number_formats import format_number
from insightflow.analysis.periods import ONE_DAY, parse_date
from insightflow.analysis.questions import generate_why_questions
from insightflow.analysis.rendering import SqlRenderer
from insightflow.analysis.table_checks import Check, list_checks, render_rows
from insightflow.analysis.trends import describe_trend, describe_unusual_months
from insightflow.datasources.engines.session import QueryTimeout
from insightflow.dates import add_months
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.analysis import Observation, Overview
from insightflow.schemas.answers import Query
from insightflow.sql.catalog import Table
from insightflow.sql.identifiers import split_words
from insightflow.strings import format_count
from insightflow.text2sql.source import BoundSource

MAX_TABLES = 10
MAX_TRENDS = 2
MAX_TREND_MONTHS = 60
MIN_TREND_ROWS = 20
MAX_PROBLEMS = 12
MAX_LISTED_GROUPS = 3

_HEADINGS = {"total": "Totals", "trend": "Trends", "outlier": "Outliers", "quality": "Data quality"}


@dataclass(frozen=True)
class TableExtent:
    table: Table
    row_count: int
    first_date: date | None
    last_date: date | None


class OverviewBuilder:
    def __init__(self, source: BoundSource, today: date) -> None:
        self._source, self._catalog, self._today = source, source.catalog, today
        self._renderer = SqlRenderer(self._catalog)
        self._queries: list[Query] = []
        self._observations: list[Observation] = []
        self._notices: list[str] = []

    def build_overview(self) -> Overview:
        tables = [table for table in rank_tables(self._catalog) if not table.has_broken_filter][:MAX_TABLES]
        extents = self._measure_tables(tables) if tables else []
        dated = [each for each in extents if each.first_date and each.row_count >= MIN_TREND_ROWS]
        for extent in dated[:MAX_TRENDS]:
            self._add_trend(extent)
        for extent in dated[:MAX_TRENDS]:
            self._add_total(extent.table)
        self._add_problems(extents)
        questions = [*islice(generate_why_questions(self._catalog, self._today), 2)]
        for table in tables[:2]:
            subject = name_measure(table, find_additive_measure(table, self._catalog))
            questions += [
                f"What is {subject} for each {' '.join(split_words(column.name))}?"
                for column in list_dimensions(table, self._catalog, is_referenced=False)
                if column.values_complete
            ][:1]
        return Overview(
            text=self._describe_source(extents),
            observations=self._observations,
            questions=questions,
            queries=self._queries,
        )

    def _run_query(self, sql: str, reading: str) -> Query:
        result = self._source.run_generated_query(sql, reading)
        if result.truncated:
            raise TooLarge("The overview exceeds INSIGHTFLOW_QUERY_ROWS or INSIGHTFLOW_QUERY_BYTES.")
        self._queries.append(result)
        self._notices += result.warnings
        return result

    def _measure_tables(self, tables: list[Table]) -> list[TableExtent]:
        renderer, selects = self._renderer, []
        for table in tables:
            first = last = renderer.render_cast("NULL", "TEXT")
            if column := find_date_column(table):
                name = renderer.render_name("checked", column.name)
                dated = f"CASE WHEN {name} > {renderer.render_date(date(1000, 1, 1), column)} THEN {name} END"
                first, last = (
                    renderer.render_date_prefix(f"{bound}({dated})", 10) for bound in ("MIN", "MAX")
                )
            selects.append(
                f"SELECT {renderer.render_string(table.key)} AS table_name, COUNT(*) AS row_count, "
                f"{first} AS first_date, {last} AS last_date FROM {render_rows(table, renderer)}"
            )
        result = self._run_query(
            " UNION ALL ".join(selects), "Counts each table's rows, and finds its date range."
        )
        rows = {str(row[0]): row[1:] for row in result.rows}
        return [
            TableExtent(table, int(str(row[0])), parse_date(row[1]), parse_date(row[2]))
            for table in tables
            for row in [rows[table.key]]
        ]

    def _add_trend(self, extent: TableExtent) -> None:
        table, renderer, column = extent.table, self._renderer, find_date_column(extent.table)
        if not (column and extent.first_date and extent.last_date):
            return
        # Incomplete first and last months are left out, because they would read as a rise and a fall.
        end = min(min(extent.last_date, self._today) + 3 * ONE_DAY, self._today).replace(day=1)
        start = add_months((extent.first_date - 4 * ONE_DAY).replace(day=1), 1)
        start = max(start, add_months(end, -MAX_TREND_MONTHS))
        months = [month for index in range(MAX_TREND_MONTHS) if (month := add_months(start, index)) < end]
        if len(months) < 2:
            return
        measure, name = (
            find_additive_measure(table, self._catalog),
            renderer.render_name("checked", column.name),
        )
        value = "COUNT(*)"
        if measure:
            value = renderer.render_rounding(f"SUM({renderer.render_name('checked', measure.name)})", 4)
        subject = name_measure(table, measure).capitalize()
        result = self._run_query(
            f"SELECT {renderer.render_date_prefix(name, 7)} AS calendar_month, {value} AS monthly_total "
            f"FROM {render_rows(table, renderer)} WHERE {name} >= {renderer.render_date(start, column)} "
            f"AND {name} < {renderer.render_date(end, column)} GROUP BY 1 ORDER BY 1",
            f"{subject} in each complete month of {column.name}.",
        )
        totals = {str(month): float(str(total or 0)) for month, total in result.rows}
        # A stray date must not extend the series with empty months.
        indexes = [index for index, month in enumerate(months) if f"{month:%Y-%m}" in totals]
        if len(indexes) < 2:
            return
        start, months = months[indexes[0]], months[indexes[0] : indexes[-1] + 1]
        values = [totals.get(f"{month:%Y-%m}", 0) for month in months]
        self._observations += [
            Observation(kind="trend", table=table.key, text=describe_trend(subject, start, values)),
            *(
                Observation(kind="outlier", table=table.key, text=text)
                for text in describe_unusual_months(subject, start, values)
            ),
        ]

    def _add_total(self, table: Table) -> None:
        """State the table's total, and its largest groups in the dimension with the fewest values."""
        dimensions = [
            c for c in list_dimensions(table, self._catalog, is_referenced=False) if c.values_complete
        ]
        measure, renderer = find_additive_measure(table, self._catalog), self._renderer
        if not (measure and dimensions):
            return
        dimension = min(dimensions, key=lambda column: (column.has_nulls, len(column.values)))
        subject, label = name_measure(table, measure).capitalize(), " ".join(split_words(dimension.name))
        value = renderer.render_rounding(f"SUM({renderer.render_name('checked', measure.name)})", 4)
        result = self._run_query(
            f"SELECT {renderer.render_name('checked', dimension.name)}, {value} AS group_total "
            f"FROM {render_rows(table, renderer)} GROUP BY 1 ORDER BY 2 DESC",
            f"{subject} for each {label}.",
        )
        totals = {None if name is None else str(name): float(str(total or 0)) for name, total in result.rows}
        largest = sorted(totals, key=lambda name: -totals[name])[:MAX_LISTED_GROUPS]
        groups = "; ".join(f"{format_member(name)}, {format_number(totals[name])}" for name in largest)
        text = f"{subject} is {format_number(sum(totals.values()))}. The largest by {label}: {groups}."
        self._observations.append(Observation(kind="total", table=table.key, text=text))

    def _find_problems(self, extent: TableExtent) -> list[Check]:
        checks = [*list_checks(extent.table, extent.row_count, self._source, self._today)]
        aggregates = ", ".join(f"{check.aggregate} AS check_{index}" for index, check in enumerate(checks))
        (counts,) = self._source.run_query(
            f"SELECT {aggregates} FROM {render_rows(extent.table, self._renderer)}"
        ).rows
        return [
            check
            for check, count in zip(checks, counts, strict=True)
            if 0 < int(str(count)) <= check.max_share * extent.row_count
        ]

    def _add_problems(self, extents: list[TableExtent]) -> None:
        problems: list[tuple[TableExtent, Check]] = []
        for extent in extents:
            try:
                problems += [(extent, check) for check in self._find_problems(extent)]
            except (InvalidInput, QueryTimeout, TooLarge) as error:
                self._notices.append(f"{extent.table.key} could not be checked. {error.message}")
        if not problems:
            return
        if len(problems) > MAX_PROBLEMS:
            self._notices.append(f"{MAX_PROBLEMS} of {len(problems)} problems are listed.")
        # Optional columns are common, so missing values come last.
        problems = sorted(problems, key=lambda each: each[1].problem == "missing values")[:MAX_PROBLEMS]
        quote = self._renderer.render_string
        selects = (
            f"SELECT {quote(f'{extent.table.key}.{check.column}')} AS checked_column, "
            f"{quote(check.problem)} AS problem, "
            f"{check.aggregate} AS occurrences FROM {render_rows(extent.table, self._renderer)}"
            for extent, check in problems
        )
        result = self._run_query(" UNION ALL ".join(selects), "Counts the occurrences of each problem.")
        counts = {(str(name), str(problem)): int(str(count)) for name, problem, count in result.rows}
        for extent, check in problems:
            name = f"{extent.table.key}.{check.column}"
            text = (
                f"{name} has {check.problem}: {counts[name, check.problem]:,} in {extent.row_count:,} rows."
            )
            self._observations.append(Observation(kind=check.kind, table=extent.table.key, text=text))

    def _describe_source(self, extents: list[TableExtent]) -> str:
        catalog = self._catalog
        table_count = len(catalog.tables)
        introduction = f"{catalog.source} has {format_count(table_count, 'table')}. {catalog.description}"
        if len(extents) < table_count:
            self._notices.append(f"Only the {len(extents)} most connected tables with rows were examined.")
        if filtered := [each.table.key for each in extents if each.table.default_filter]:
            self._notices.append(f"Default filters apply to {', '.join(filtered)}.")
        sections = {"Tables": [*map(_describe_extent, extents)]} | {
            heading: [each.text for each in self._observations if each.kind == kind]
            for kind, heading in _HEADINGS.items()
        }
        if extents and not any(each.kind in ("outlier", "quality") for each in self._observations):
            self._notices.insert(0, "The checks found no outlier and no quality problem.")
        lists = (
            "\n".join([f"{heading}:", *(f"- {line.strip()}" for line in lines)])
            for heading, lines in sections.items()
            if lines
        )
        notices = " ".join(dict.fromkeys(self._notices))
        return "\n\n".join(filter(None, [introduction.strip(), *lists, notices]))


def _describe_extent(extent: TableExtent) -> str:
    dates = f", from {extent.first_date} to {extent.last_date}" if extent.first_date else ""
    size = format_count(extent.row_count, "row")
    return f"{extent.table.key}: {size}{dates}. {extent.table.description}"

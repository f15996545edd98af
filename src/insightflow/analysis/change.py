"""Runs a change analysis: totals, a breakdown by each dimension, and a drill-down into the top member."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import batched
from math import prod

from insightflow.analysis.change_queries import ChangeQueries
from insightflow.analysis.change_text import describe_change, format_member
from insightflow.analysis.comparison import Comparison, build_comparison
from insightflow.analysis.ranking import Breakdown, Member, Ranking, Sums, rank_contributors
from insightflow.analysis.sides import NoRows, Side
from insightflow.analysis.star_schema import Field
from insightflow.errors import TooLarge
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest, Contributor, Total
from insightflow.schemas.answers import Chart, Query
from insightflow.sql.catalog import Dialect
from insightflow.text2sql.source import BoundSource

DIMENSIONS_PER_SCAN = 5
MAX_DUCKDB_GROUPS = 5000  # estimated, in one scan
ASSUMED_MEMBER_COUNT = 200  # of a column whose values the catalog does not list
CONCURRENT_SCANS = 2  # the guard validates one statement while the database runs another
MAX_MEMBERS = 200  # of one dimension, that are ranked individually


class ChangeAnalyzer:
    def __init__(self, request: ChangeRequest, source: BoundSource, today: date, row_limit: int) -> None:
        self._request, self._source = request, source
        self._comparison = build_comparison(request, source, today)
        self._member_limit = max(min(row_limit // DIMENSIONS_PER_SCAN, MAX_MEMBERS) - 1, 1)
        self._decimal_places = 6 if self._comparison.metric.denominator else 4

    def run_analysis(self) -> ChangeAnalysis:
        comparison = self._comparison
        queries, sides = ChangeQueries(comparison), comparison.sides
        subject = f"{comparison.metric_name} from {sides.baseline.label} to {sides.current.label}"
        totals = self._run_query(queries.build_totals(self._decimal_places), f"Compares {subject}.")
        totals.chart = None
        baseline, current = (_get_total(totals, side, comparison) for side in (sides.baseline, sides.current))
        if not (baseline.row_count or current.row_count):
            raise NoRows(f"No rows match in {baseline.label} or {current.label}.")

        fields = {field.name: field for field in comparison.dimensions}
        ranking = self._rank_dimensions(queries, comparison.dimensions)
        contributors = ranking.contributors
        drill_down: list[Contributor] = []
        waterfalls = []
        if contributors:
            top = contributors[0]
            field = fields[top.dimension]
            waterfalls.append(self._run_waterfall(queries, field, top, subject))
            inner_queries = ChangeQueries(comparison, within=(field, top.member))
            if top.is_significant and top.presence == "both":
                others = [each for each in comparison.dimensions if each != field]
                drill_down = self._rank_dimensions(inner_queries, others).contributors
            for inner in drill_down[:1]:
                inner_subject = f"{subject}, where {top.dimension} is {format_member(top.member)},"
                waterfalls.append(
                    self._run_waterfall(inner_queries, fields[inner.dimension], inner, inner_subject)
                )
            if (offset := ranking.offset) and offset.dimension != top.dimension:
                waterfalls.append(self._run_waterfall(queries, fields[offset.dimension], offset, subject))
        analysis = ChangeAnalysis(
            text="",
            baseline=baseline,
            current=current,
            change=round(current.value - baseline.value, self._decimal_places),
            contributors=contributors,
            drill_down=drill_down,
            offset=ranking.offset,
            queries=[*waterfalls, totals],
            citations=[],
        )
        analysis.text = describe_change(analysis, comparison, self._request.expected)
        return analysis

    def _run_query(self, sql: str, reading: str = "") -> Query:
        result = self._source.run_generated_query(sql, reading)
        if result.truncated:
            raise TooLarge("The breakdown exceeds INSIGHTFLOW_QUERY_ROWS or INSIGHTFLOW_QUERY_BYTES.")
        return result

    def _rank_dimensions(self, queries: ChangeQueries, dimensions: Sequence[Field]) -> Ranking:
        members: dict[str, list[Member]] = defaultdict(list)
        batches = _batch_dimensions(dimensions, self._comparison.renderer.catalog.dialect)
        statements = [queries.build_breakdowns(batch, self._member_limit) for batch in batches]
        with ThreadPoolExecutor(CONCURRENT_SCANS, "breakdown") as executor:
            results = list(executor.map(self._run_query, statements))
        for batch, result in zip(batches, results, strict=True):
            for index, label, count, *cells in result.rows:
                baseline, current = (
                    Sums(
                        **{
                            name: float(str(cell))
                            for name, cell in zip(queries.statistics, side, strict=True)
                        }
                    )
                    for side in batched(cells, len(queries.statistics), strict=True)
                )
                member = Member(None if label is None else str(label), baseline, current, int(str(count)))
                members[batch[int(str(index))].name].append(member)
        is_ratio = bool(self._comparison.metric.denominator)
        return rank_contributors(
            {field.name: Breakdown(members[field.name], is_ratio) for field in dimensions}
        )

    def _run_waterfall(
        self, queries: ChangeQueries, field: Field, leader: Contributor, subject: str
    ) -> Query:
        result = self._run_query(
            queries.build_waterfall(field, leader.member, self._decimal_places),
            f"Splits the change in {subject} by {field.name}. The first and last rows are totals.",
        )
        result.chart, result.quantity_columns = Chart(kind="waterfall", x=0, y=[1]), [1]
        return result


def _estimate_member_count(field: Field) -> int:
    return len(field.column.values) if field.column.values_complete else ASSUMED_MEMBER_COUNT


def _batch_dimensions(dimensions: Sequence[Field], dialect: Dialect) -> list[list[Field]]:
    """DuckDB scans a few columns faster than it builds many groups. Elsewhere, scans are the cost."""
    batches: list[list[Field]] = []
    for field in sorted(dimensions, key=_estimate_member_count):
        batch = [*batches[-1], field] if batches else []
        has_many_groups = dialect == "duckdb" and prod(map(_estimate_member_count, batch)) > MAX_DUCKDB_GROUPS
        if 0 < len(batch) <= DIMENSIONS_PER_SCAN and not has_many_groups:
            batches[-1] = batch
        else:
            batches.append([field])
    return batches


def _get_total(totals: Query, side: Side, comparison: Comparison) -> Total:
    """A sum over a period without rows is 0. A ratio, or a group without rows, has no value."""
    value, row_count = next((row[1:] for row in totals.rows if row[0] == side.label), (None, 0))
    if value is None and (comparison.metric.denominator or not side.period):
        reason = "its denominator is 0" if row_count else "no rows match"
        raise NoRows(f"The metric has no value for {side.label}: {reason}.")
    return Total(label=side.label, value=float(str(value or 0)), row_count=int(str(row_count)))

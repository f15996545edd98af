"""The SQL of a change analysis.

`x` is the metric's numerator and `y` its denominator. Side 0 is the baseline, and side 1 is current.
"""

from collections.abc import Sequence

from insightflow.analysis.comparison import Comparison
from insightflow.analysis.metrics import Term
from insightflow.analysis.star_schema import Field

NULL_LABEL = "(none)"
WATERFALL_MEMBER_COUNT = 7


class ChangeQueries:
    """With `within`, a dimension and one of its members, every query reads only that member's rows."""

    def __init__(self, comparison: Comparison, within: tuple[Field, str | None] | None = None) -> None:
        self._comparison, self._within = comparison, within
        self._renderer, self._terms = comparison.renderer, comparison.metric.terms
        self._keys = [f"row_{name}" for name, term in self._terms.items() if term.is_distinct]
        # A product such as "xy" is the sum of x * y over the rows, from which variances are estimated.
        self.statistics = ["n", *self._terms, *(["xx", "xy", "yy"] if "y" in self._terms else ["xx"])]

    def build_totals(self, decimal_places: int) -> str:
        """One row for each side that has rows: its label, metric and row count."""
        aggregates = [
            self._render_scaled(
                f"COUNT(DISTINCT row_{name})" if term.is_distinct else f"SUM(row_{name})", term
            )
            for name, term in self._terms.items()
        ]
        value = f"{aggregates[0]} / NULLIF({aggregates[1]}, 0)" if aggregates[1:] else aggregates[0]
        labels = self._render_side_labels()
        return (
            f"WITH {self._build_rows([])} "
            f"SELECT CASE WHEN side = 0 THEN {labels[0]} ELSE {labels[1]} END AS compared, "
            f"{self._renderer.render_rounding(value, decimal_places)} AS metric, COUNT(*) AS row_count "
            "FROM change_rows GROUP BY side ORDER BY side"
        )

    def build_breakdowns(self, dimensions: Sequence[Field], member_limit: int) -> str:
        """Rows of dimension index, member, member count and each side's `statistics`, from one scan.

        Members beyond the `member_limit` largest contributions share one row.
        """
        sums = ", ".join(
            f"SUM({name}{side}) AS sum_{name}{side}" for side in (0, 1) for name in self.statistics
        )
        ranking = self._build_ranking(len(dimensions), self.statistics, member_limit)
        return (
            f"WITH {self._build_cells(dimensions, self.statistics)} "
            f"SELECT dimension_index, MIN(label) AS first_label, COUNT(*) AS member_count, {sums} "
            f"FROM ({ranking}) AS ranking GROUP BY dimension_index, bucket"
        )

    def build_waterfall(self, dimension: Field, first_member: str | None, decimal_places: int) -> str:
        """The baseline, the largest contributions, a remainder, and the current value."""
        renderer, labels = self._renderer, self._render_side_labels()
        is_first = (
            "label IS NULL" if first_member is None else f"label = {renderer.render_string(first_member)}"
        )
        statistics, order = [*self._terms], f"CASE WHEN {is_first} THEN 0 ELSE 1 END, "
        ranking = self._build_ranking(1, statistics, WATERFALL_MEMBER_COUNT, order)
        baseline = "SUM(x0) / NULLIF(SUM(y0), 0)" if "y" in self._terms else "SUM(x0)"
        label = f"CASE WHEN COUNT(*) > 1 THEN 'All others' ELSE COALESCE(MIN(label), '{NULL_LABEL}') END"
        # Rounding the running total, not each step, makes the rounded steps add up exactly.
        frame = "ORDER BY step_index ROWS BETWEEN UNBOUNDED PRECEDING AND"
        after, before = (
            renderer.render_rounding(f"COALESCE(SUM(step) OVER ({frame} {bound}), 0)", decimal_places)
            for bound in ("CURRENT ROW", "1 PRECEDING")
        )
        last_index = WATERFALL_MEMBER_COUNT + 2
        value = f"CASE WHEN step_index = {last_index} THEN {before} ELSE {after} - {before} END"
        return (
            f"WITH {self._build_cells([dimension], statistics)}, "
            f"change_ranking AS ({ranking}), change_steps AS ("
            f"SELECT 0 AS step_index, {labels[0]} AS step_label, {baseline} AS step FROM change_ranking "
            f"UNION ALL SELECT bucket, {label}, SUM(contribution) FROM change_ranking GROUP BY bucket "
            f"UNION ALL SELECT {last_index}, {labels[1]}, 0) "
            f"SELECT step_label AS {renderer.render_name(dimension.column.name)}, "
            f"ROUND({value}, {decimal_places}) AS contribution FROM change_steps ORDER BY step_index"
        )

    def _render_side_labels(self) -> list[str]:
        sides = self._comparison.sides
        return [self._renderer.render_string(side.label) for side in (sides.baseline, sides.current)]

    def _render_scaled(self, sql: str, term: Term) -> str:
        value = self._renderer.render_cast(f"COALESCE({sql}, 0)", "DOUBLE")
        return value if term.factor == 1 else f"({value} * {term.factor!r})"

    def _build_rows(self, dimensions: Sequence[Field]) -> str:
        comparison, renderer = self._comparison, self._renderer
        outputs = [
            f"CASE WHEN {comparison.sides.current.condition} THEN 1 ELSE 0 END AS side",
            *(
                f"{comparison.star.render_field(each)} AS member_{index}"
                for index, each in enumerate(dimensions)
            ),
            *(f"{renderer.render(term.value)} AS row_{name}" for name, term in self._terms.items()),
        ]
        condition = comparison.condition
        if self._within:
            field, member = self._within
            name, dimensions = comparison.star.render_field(field), [*dimensions, field]
            text = name if field.column.kind == "text" else renderer.render_cast(name, "TEXT")
            test = f"{name} IS NULL" if member is None else f"{text} = {renderer.render_string(member)}"
            condition = f"{condition} AND {test}"
        tables = comparison.render_from(dimensions)
        return f"change_rows AS (SELECT {', '.join(outputs)} FROM {tables} WHERE {condition})"

    def _build_cells(self, dimensions: Sequence[Field], statistics: Sequence[str]) -> str:
        """Group by all of `dimensions` at once, so that the table is scanned once for them."""
        groups = ", ".join(["side", *(f"member_{index}" for index in range(len(dimensions))), *self._keys])
        additive = {name: term for name, term in self._terms.items() if not term.is_distinct}
        aggregates = {name: self._render_scaled(f"SUM(row_{name})", term) for name, term in additive.items()}
        for name in [] if self._keys else [name for name in statistics if name not in additive]:
            factors = (self._render_scaled(f"row_{letter}", additive[letter]) for letter in name)
            aggregates[name] = "COUNT(*)" if name == "n" else f"SUM({' * '.join(factors)})"
        outputs = [groups, *(f"{sql} AS cell_{name}" for name, sql in aggregates.items())]
        cells = f"SELECT {', '.join(outputs)} FROM change_rows GROUP BY {groups}"
        return f"{self._build_rows(dimensions)}, change_cells AS ({cells})"

    def _build_members(self, index: int, statistics: Sequence[str]) -> str:
        """One row for each member of dimension `index`, with each side's statistics."""
        member, cells = f"member_{index}", "change_cells"
        values = {name: f"cell_{name}" for name in statistics}
        if self._keys:
            # A distinct value that occurs under several members is divided among them, so the parts add up.
            shares = ", ".join(
                f"CASE WHEN row_{name} IS NULL THEN 0 ELSE {self._render_scaled('1', term)} "
                f"/ COUNT(*) OVER (PARTITION BY side, row_{name}) END AS share_{name}"
                if term.is_distinct
                else f"SUM(cell_{name}) AS share_{name}"
                for name, term in self._terms.items()
            )
            groups = ", ".join(["side", member, *self._keys])
            cells = f"(SELECT side, {member}, {shares} FROM change_cells GROUP BY {groups}) AS shares"
            values = {
                name: "1" if name == "n" else " * ".join(f"share_{letter}" for letter in name)
                for name in statistics
            }
        sums = ", ".join(
            f"SUM(CASE WHEN side = {side} THEN {value} ELSE 0 END) AS {name}{side}"
            for side in (0, 1)
            for name, value in values.items()
        )
        label = self._renderer.render_cast(member, "TEXT")
        return f"SELECT {index} AS dimension_index, {label} AS label, {sums} FROM {cells} GROUP BY {member}"

    def _build_ranking(
        self, dimension_count: int, statistics: Sequence[str], member_limit: int, leading_order: str = ""
    ) -> str:
        """`bucket` is a member's rank in its dimension by absolute contribution, up to `member_limit` + 1."""
        contribution, partition = "x1 - x0", "PARTITION BY dimension_index"
        if "y" in self._terms:
            weights = [f"NULLIF(SUM(y{side}) OVER ({partition}), 0)" for side in (0, 1)]
            ratio = f"SUM(x0) OVER ({partition}) / {weights[0]}"
            contribution = f"(x1 - y1 * {ratio}) / {weights[1]} - (x0 - y0 * {ratio}) / {weights[0]}"
        rank = f"ROW_NUMBER() OVER ({partition} ORDER BY {leading_order}ABS(contribution) DESC, label)"
        bucket = f"CASE WHEN {rank} > {member_limit} THEN {member_limit + 1} ELSE {rank} END"
        members = " UNION ALL ".join(self._build_members(each, statistics) for each in range(dimension_count))
        # Named, because `*` makes the guard read the schema again and validate the query twice.
        sums = ", ".join(f"{name}{side}" for side in (0, 1) for name in statistics)
        return (
            f"SELECT dimension_index, label, {sums}, contribution, {bucket} AS bucket FROM ("
            f"SELECT dimension_index, label, {sums}, {contribution} AS contribution "
            f"FROM ({members}) AS member_sums) AS contributions"
        )

"""Facts about a correct query that its reader should know: dates, omitted rows and what was counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta

from sqlglot import exp

from insightflow.schemas.answers import Query
from insightflow.sql.explain.wording import humanize_name, join_phrases
from insightflow.sql.identifiers import split_words
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.default_filters import FilterUse
from insightflow.text2sql.resolved_query import (
    RANGE_COMPARISONS,
    ColumnBinding,
    ResolvedQuery,
    find_aggregates,
    get_clause_terms,
)
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation import is_empty_result

MAX_LISTED_STATUSES = 8


def build_caveats(
    query: ResolvedQuery, result: Query, filter_uses: Sequence[FilterUse], source: BoundSource, today: date
) -> list[str]:
    caveats = [
        *result.warnings,
        *_describe_ties(query, result, source),
        *_describe_date_ranges(query, result, today),
        *_describe_missing_periods(query),
        *_describe_excluded_nulls(query),
        *map(describe_filter_use, filter_uses),
        *_describe_counted_rows(query),
    ]
    return list(dict.fromkeys(caveats))


def _describe_ties(query: ResolvedQuery, result: Query, source: BoundSource) -> Iterator[str]:
    select, row_count = query.tree, len(result.rows)
    if not isinstance(select, exp.Select) or not (terms := get_clause_terms(select, "order")):
        return
    limit = select.args.get("limit")
    if limit is None or select.args.get("offset") or limit.text("expression") != str(row_count):
        return
    probe = source.run_probe(select.select(terms[0].copy()).limit(row_count + 1))
    if probe and len(probe.rows) > row_count > 0:
        last, following = probe.rows[-2:]
        if last[-1] == following[-1] and last != following:
            yield f"At least one other row ties with {'this one' if row_count == 1 else 'the last one'}."


def _describe_date_ranges(query: ResolvedQuery, result: Query, today: date) -> Iterator[str]:
    first_days: dict[ColumnBinding, list[date]] = defaultdict(list)
    last_days: dict[ColumnBinding, list[date]] = defaultdict(list)
    for predicate, binding, literals in query.iter_comparisons(*RANGE_COMPARISONS):
        if not is_temporal(binding.column) or literals[0].arg_key == "this":
            continue
        with suppress(ValueError, OverflowError):
            days = [date.fromisoformat(literal.name[:10]) for literal in literals]
            if isinstance(predicate, exp.GT | exp.GTE | exp.Between):
                is_exclusive = isinstance(predicate, exp.GT) and binding.column.kind == "date"
                first_days[binding].append(days[0] + timedelta(days=is_exclusive))
            if isinstance(predicate, exp.LT | exp.LTE | exp.Between):
                is_exclusive = isinstance(predicate, exp.LT) and not literals[-1].name[11:].strip("0:.")
                last_days[binding].append(days[-1] - timedelta(days=is_exclusive))
    for binding, starts in first_days.items():
        ends = last_days.get(binding, [])
        if len(starts) == len(ends) == 1:
            yield f"This covers {starts[0]}{f' to {ends[0]}' * (ends != starts)}."
        start, end = min(starts), min(max(ends, default=today), today)
        # A few days without rows at the end of a period do not show that data is missing.
        if (latest := (binding.column.high or "")[:10]) and latest < str(end - (end - start) / 4):
            yield f"The data ends earlier: the latest {humanize_name(binding.column.name)} is {latest}."
    if is_empty_result(result) and not first_days:
        for binding in (b for where in query.tree.find_all(exp.Where) for b in query.find_bindings(where)):
            column = binding.column
            if is_temporal(column) and column.low and column.high:
                yield (
                    f"The data for {humanize_name(column.name)} runs from {column.low[:10]} to "
                    f"{column.high[:10]}."
                )


def _describe_missing_periods(query: ResolvedQuery) -> Iterator[str]:
    """Applies to an average or an offset over date groups, unless an outer join supplies the periods."""
    tree = query.tree
    grouped = [
        term
        for select in tree.find_all(exp.Select)
        for term in get_clause_terms(select, "group")
        if any(is_temporal(binding.column) for binding in query.find_bindings(term))
    ]
    grouping_selects = {id(term.parent_select) for term in grouped}
    averages_groups = bool(grouped) and any(
        id(average.parent_select) not in grouping_selects or isinstance(average.parent, exp.Window)
        for average in tree.find_all(exp.Avg)
    )
    divides_by_periods = any(
        is_temporal(binding.column)
        for division in tree.find_all(exp.Div)
        for distinct in division.right.find_all(exp.Distinct)
        for binding in query.find_bindings(distinct)
    )
    compares_groups = bool(grouped) and tree.find(exp.Lag, exp.Lead) is not None
    has_outer_join = any(join.side for join in tree.find_all(exp.Join))
    has_calendar = has_outer_join and tree.find(exp.GenerateSeries, exp.Union, exp.Values) is not None
    if (averages_groups or divides_by_periods or compares_groups) and not has_calendar:
        yield "Periods with no rows are skipped, not counted as zero."


def _describe_excluded_nulls(query: ResolvedQuery) -> Iterator[str]:
    """`state <> 'CA'` is not true of a row that has no state."""
    handled = [binding for test in query.tree.find_all(exp.Is) for binding in query.find_bindings(test)]
    for test, binding, _ in query.iter_comparisons(exp.NEQ, exp.EQ, exp.In, exp.Like, exp.ILike):
        is_negated = isinstance(test, exp.NEQ) or test.args.get("negate") or isinstance(test.parent, exp.Not)
        if is_negated and binding.column.has_nulls and binding not in handled:
            yield (
                f"Rows of {humanize_name(binding.table.name)} with no "
                f"{humanize_name(binding.column.name)} are left out."
            )


def describe_filter_use(use: FilterUse) -> str:
    if use.is_applied:
        return f"As usual for {humanize_name(use.table.name)}, only rows with {use.condition} are included."
    return f"The usual filter for {humanize_name(use.table.name)}, {use.condition}, is not applied."


def _describe_counted_rows(query: ResolvedQuery) -> Iterator[str]:
    """A total may include cancelled orders, or an item once per snapshot. Only schema names are read."""
    select = query.tree
    if not isinstance(select, exp.Select):
        return
    table = query.get_grain_table(select)
    is_total = any(isinstance(node, exp.Sum | exp.Count | exp.Avg) for node in find_aggregates(select))
    if table is None or table.default_filter or not is_total:
        return
    used_keys = {binding.key for binding in query.find_bindings(select)}
    for column in table.columns:
        if (table.key, column.name) in used_keys or len(column.values) < 2:
            continue
        table_name, column_name = humanize_name(table.name), humanize_name(column.name)
        is_status = "status" in column.name.lower() and column.values_complete
        if is_status and len(column.values) <= MAX_LISTED_STATUSES:
            values = join_phrases(sorted(column.values), "or")
            yield f"All rows of {table_name} are included, whatever their {column_name}: {values}."
        elif is_temporal(column) and {"snapshot", "snapshots", "history"} & {
            *split_words(table.name),
            *split_words(column.name),
        }:
            yield (
                f"Rows of {table_name} are included for every {column_name}, "
                "so one item may count more than once."
            )

"""States a change analysis in plain text. Code writes every sentence, from the results of its queries."""

from collections.abc import Iterator

from insightflow.analysis.change_queries import NULL_LABEL
from insightflow.analysis.columns import pluralize_table
from insightflow.analysis.comparison import Comparison
from insightflow.analysis.number_formats import describe_movement, format_number
from insightflow.schemas.analysis import ChangeAnalysis, Contributor, Direction
from insightflow.sql.identifiers import singularize, split_words

MAX_OTHER_LEADERS = 3
MAX_LENGTH_DIFFERENCE = 0.01  # between two periods, relative; a leap day in a year is not reported

_DISTINCT_NOTICE = (
    "Distinct counts do not add up, so a value that occurs in several parts is divided equally among them."
)
_PRESENCE = {"new": "It has rows only in {current}.", "vanished": "It has no rows in {current}."}


def format_member(member: str | None) -> str:
    return NULL_LABEL if member is None else member if member.strip() else "(blank)"


def describe_change(analysis: ChangeAnalysis, comparison: Comparison, expected: Direction | None) -> str:
    paragraphs = [
        _describe_totals(analysis, comparison, expected),
        _describe_contributors(analysis, comparison),
        _describe_offset(analysis.offset),
        _list_caveats(analysis, comparison),
    ]
    return "\n\n".join(filter(None, map(" ".join, paragraphs)))


def _describe_totals(
    analysis: ChangeAnalysis, comparison: Comparison, expected: Direction | None
) -> Iterator[str]:
    baseline, current, change = analysis.baseline, analysis.current, analysis.change
    is_period = comparison.sides.current.period is not None
    if expected and not (change > 0 if expected == "rise" else change < 0):
        comparative = "higher" if expected == "rise" else "lower"
        yield f"It did not {expected}." if is_period else f"It is not {comparative}."
    name = comparison.metric_name[0].upper() + comparison.metric_name[1:]
    before, after = (
        f"{format_number(total.value)} {'in' if is_period else 'for'} {total.label}"
        for total in (baseline, current)
    )
    if is_period:
        yield f"{name} {describe_movement(baseline.value, current.value)}, from {before} to {after}."
    else:
        yield f"{name} is {after} and {before}, a difference of {format_number(change, signed=True)}."
    if comparison.metric.is_sum and baseline.row_count and current.row_count:
        rates = [total.value / total.row_count for total in (baseline, current)]
        volume = (current.row_count - baseline.row_count) * rates[0]
        yield (
            f"The number of {pluralize_table(comparison.star.root.table)} ({current.row_count:,} against "
            f"{baseline.row_count:,}) contributed {format_number(volume, signed=True)}, "
            f"and the average for each ({format_number(rates[1])} against {format_number(rates[0])}) "
            f"contributed {format_number(change - volume, signed=True)}."
        )


def _describe_contributors(analysis: ChangeAnalysis, comparison: Comparison) -> Iterator[str]:
    if not analysis.contributors:
        yield "No dimension has values on both sides to break this down by."
        return
    top, metric = analysis.contributors[0], comparison.metric
    amount = format_number(top.contribution, signed=True)
    if not top.is_significant:
        yield "No single value stands out from ordinary variation as a contributor."
        yield f"In the breakdown shown, {_name_contributor(top)} contributed most, {amount}."
        yield from _describe_other_leaders(analysis.contributors[1:])
        return
    share = top.contribution / analysis.change if analysis.change else 0
    extent = "more than the net change" if share > 1.005 or not share else f"{share:.0%} of the change"
    yield f"{_name_contributor(top)} stands out: it contributed {amount}, {extent}."
    volume, rate = (format_number(effect, signed=True) for effect in (top.volume_effect, top.rate_effect))
    if top.presence != "both":
        yield _PRESENCE[top.presence].format(current=analysis.current.label)
    elif metric.denominator:
        yield f"Of that, {volume} came from its weight in the mix and {rate} from its own rate."
    elif metric.is_sum:
        yield f"Of that, {volume} came from volume and {rate} from the average for each."
    if analysis.drill_down and (inner := analysis.drill_down[0]).is_significant:
        amount = format_number(inner.contribution, signed=True)
        yield f"Within it, {_name_contributor(inner)} contributed {amount} to its own change."
    elif analysis.drill_down:
        yield "Within it, no single value stands out."


def _describe_other_leaders(leaders: list[Contributor]) -> Iterator[str]:
    """Two dimensions may hold the same member, such as a billing country and a customer's country."""
    by_member = {each.member: each for each in reversed(leaders) if each.member and each.contribution}
    largest = sorted(by_member.values(), key=lambda each: -abs(each.contribution))[:MAX_OTHER_LEADERS]
    parts = [
        f"{_name_contributor(each)}, {format_number(each.contribution, signed=True)}" for each in largest
    ]
    if parts:
        yield f"The largest parts in other breakdowns, which overlap: {'; '.join(parts)}."


def _describe_offset(offset: Contributor | None) -> Iterator[str]:
    if offset:
        amount = format_number(offset.contribution, signed=True)
        yield f"{_name_contributor(offset)} moved the other way, and contributed {amount}."


def _name_contributor(contributor: Contributor) -> str:
    table, _, column = contributor.dimension.partition(".")
    words = dict.fromkeys([*map(singularize, split_words(table)), *split_words(column)])
    return f"{format_member(contributor.member)} ({' '.join(words)})"


def _list_caveats(analysis: ChangeAnalysis, comparison: Comparison) -> Iterator[str]:
    yield from comparison.notices
    first, second = comparison.sides.baseline.period, comparison.sides.current.period
    if first and second and abs(second.day_count / first.day_count - 1) > MAX_LENGTH_DIFFERENCE:
        yield f"The periods differ in length: {first.day_count} days, then {second.day_count}."
        if not (comparison.metric.denominator or comparison.metric.has_distinct):
            before, after = (
                analysis.baseline.value / first.day_count,
                analysis.current.value / second.day_count,
            )
            movement = describe_movement(before, after)
            yield f"Per day, it {movement}, from {format_number(before)} to {format_number(after)}."
    if comparison.metric.has_distinct and analysis.contributors:
        yield _DISTINCT_NOTICE
    yield from analysis.queries[-1].warnings

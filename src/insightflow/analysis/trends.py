"""Finds the trend and the unusual months of a monthly series."""

from collections.abc import Iterator, Sequence
from datetime import date
from statistics import median

from insightflow.analysis.number_formats import describe_movement, format_number
from insightflow.analysis.periods import Period
from insightflow.dates import add_months

MAX_UNUSUAL_MONTHS = 2
NEIGHBOR_RADIUS = 2  # months on each side
MIN_MONTHS_FOR_OUTLIERS = 6
MIN_DEVIATION_RATIO = 7  # to the median deviation from neighbouring months
MIN_RELATIVE_DEVIATION = 0.5


def describe_trend(subject: str, start: date, values: Sequence[float]) -> str:
    """Compare the last months with a year before, or else with the months before. Needs two `values`."""
    count = len(values)
    lag = 12 if count > 12 else count // 2
    length = min(count - lag, lag)
    before, after = (sum(values[end - length : end]) for end in (count - lag, count))
    earlier, later = (
        Period(add_months(start, end - length), add_months(start, end)).label for end in (count - lag, count)
    )
    return (
        f"{subject} {describe_movement(before, after)}: {format_number(after)} in {later}, "
        f"against {format_number(before)} in {earlier}."
    )


def describe_unusual_months(subject: str, start: date, values: Sequence[float]) -> Iterator[str]:
    if len(values) < MIN_MONTHS_FOR_OUTLIERS:
        return
    levels = [
        median(values[max(index - NEIGHBOR_RADIUS, 0) : index + NEIGHBOR_RADIUS + 1])
        for index in range(len(values))
    ]
    deviations = [abs(value - level) for value, level in zip(values, levels, strict=True)]
    threshold = MIN_DEVIATION_RATIO * median(deviations)
    for index in sorted(range(len(values)), key=lambda index: -deviations[index])[:MAX_UNUSUAL_MONTHS]:
        if deviations[index] > max(threshold, MIN_RELATIVE_DEVIATION * abs(levels[index])):
            yield (
                f"{subject} was {format_number(values[index])} in {add_months(start, index):%B %Y}, "
                f"against about {format_number(levels[index])} in the months around it."
            )

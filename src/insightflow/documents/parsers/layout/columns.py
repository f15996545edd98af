"""Puts a page's columns of text in reading order, without taking a table for columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from insightflow.documents.parsers.grids import is_figure
from insightflow.documents.parsers.layout.runs import Row, Run, group_rows


def split_regions(runs: list[Run]) -> Iterator[list[Row]]:
    """Yields single-column regions in reading order."""
    rows = group_rows(runs)
    gutter = max(_find_gutters(rows), default=None)
    if gutter is None:
        if rows:
            yield rows
        return
    _, x, start, end = gutter
    band = _flatten_rows(rows[start:end])
    yield from split_regions(_flatten_rows(rows[:start]))
    yield from split_regions([run for run in band if run.left < x])
    yield from split_regions([run for run in band if run.left >= x])
    yield from split_regions(_flatten_rows(rows[end:]))


def _flatten_rows(rows: list[Row]) -> list[Run]:
    return [run for row in rows for run in row]


def _find_gutters(rows: list[Row]) -> Iterator[tuple[int, float, int, int]]:
    """Yields the row count, x coordinate, start row and end row of each gutter between columns."""
    runs = _flatten_rows(rows)
    long_runs = [run for run in runs if _is_long_text(run)]
    if len(long_runs) < 3:
        return
    first_end = min(run.right for run in long_runs)
    last_start = max(run.left for run in long_runs)
    margin = min(run.left for run in runs)
    edges = Counter(
        run.left // 2 * 2 - 1
        for run in runs
        if run.left > margin + 4 * run.size
        and (run.left > first_end or run.left == last_start)
        and not is_figure(run.text)
    )
    for x, count in edges.most_common(8):
        if count < 2:
            break
        is_unobstructed = [not any(run.left < x < run.right for run in row) for row in rows]
        for is_clear, indexes in groupby(range(len(rows)), is_unobstructed.__getitem__):
            band = list(indexes)
            if is_clear and len(band) >= 3:
                for start, end in _split_at_gaps(rows, band):
                    if _are_columns(_flatten_rows(rows[start:end]), x):
                        yield end - start, x, start, end


def _split_at_gaps(rows: list[Row], band: list[int]) -> Iterator[tuple[int, int]]:
    """Splits `band` at full-width vertical gaps."""
    start = band[0]
    for above, below in pairwise(band):
        if rows[below][0].top - max(run.bottom for run in rows[above]) > 2.5 * rows[below][0].size:
            yield start, below
            start = below
    yield start, band[-1] + 1


def _is_long_text(run: Run) -> bool:
    return run.right - run.left > 7 * run.size and (run.text.count(" ") >= 2 or not run.text.isascii())


def _are_columns(runs: list[Run], x: float) -> bool:
    left = [run for run in runs if run.left < x]
    right = [run for run in runs if run.left >= x]
    if not left or not right:
        return False
    prose = _is_prose(left), _is_prose(right)
    if all(prose):
        return True
    # A table is drawn row by row, and text columns one after the other.
    is_sequential = max(run.order for run in left) < min(run.order for run in right) or max(
        run.order for run in right
    ) < min(run.order for run in left)
    other = right if prose[0] else left
    return (
        any(prose)
        and is_sequential
        and len(other) > 2
        and sum(is_figure(run.text) for run in other) < 0.8 * len(other)
    )


def _is_prose(runs: list[Run]) -> bool:
    """Whether `runs` are wrapped text: unlike table cells, lines fill the column and continue sentences."""
    long_runs = [run for run in runs if _is_long_text(run)]
    if len(long_runs) < 3 or sum(len(run.text) for run in long_runs) < 0.7 * sum(
        len(run.text) for run in runs
    ):
        return False
    if len(runs) > 1.3 * len(group_rows(runs)) and len(long_runs) < 0.7 * len(runs):
        return False
    if all(run.bold for run in runs):  # a multi-line column header
        return False
    widths = sorted(run.right - run.left for run in long_runs)
    full_line_count = sum(width > 0.8 * widths[len(widths) * 9 // 10] for width in widths)
    continuation_count = sum(run.text[0].isalpha() and not run.text[0].isupper() for run in long_runs)
    return full_line_count >= 0.5 * len(long_runs) and continuation_count >= 0.25 * len(long_runs)

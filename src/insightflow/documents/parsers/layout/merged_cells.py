"""Repeats the text of a merged table cell in each row and column that it spans, using the ruling lines."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from insightflow.documents.parsers.layout.runs import Run, merge_runs

MIN_RULE_COUNT = 3  # in each direction; fewer make a frame, not a grid
MAX_CELL_LINES = 4
TOLERANCE = 3  # in points

Rules = NDArray[np.float32]  # a row for each line: its coordinate across, then its start and end along
Interval = tuple[float, float]


def repeat_merged_cells(runs: list[Run], line_boxes: NDArray[np.float32]) -> list[Run]:
    """`line_boxes` has the upright left, top, right and bottom of each thin line on the page."""
    left, top, right, bottom = line_boxes.T
    is_horizontal = right - left > bottom - top
    horizontal = np.column_stack([(top + bottom) / 2, left, right])[is_horizontal]
    vertical = np.column_stack([(left + right) / 2, top, bottom])[~is_horizontal]
    if min(len(horizontal), len(vertical)) < MIN_RULE_COUNT:
        return runs
    cells: dict[tuple[Interval, Interval], list[Run]] = defaultdict(list)
    for run in runs:
        x, y = run.center_x, run.center_y
        if (xs := _find_enclosing(vertical, x, y)) and (ys := _find_enclosing(horizontal, y, x)):
            cells[xs, ys].append(run)
    copies: list[Run] = []
    replaced_ids: set[int] = set()
    for (xs, ys), lines in cells.items():
        columns, rows = _split_interval(vertical, xs, ys), _split_interval(horizontal, ys, xs)
        is_one_text = all(above.top + above.size / 2 < below.top for above, below in pairwise(lines))
        if len(columns) == len(rows) == 1 or len(lines) > MAX_CELL_LINES or not is_one_text:
            continue
        adjacent = [
            run
            for (other_xs, _), other_lines in cells.items()
            if min(abs(other_xs[0] - xs[1]), abs(other_xs[1] - xs[0])) < TOLERANCE
            for run in other_lines
        ]
        # A copy takes the baseline of its row. A cell as wide as the table is a heading, and has no anchor.
        anchors = [next((run for run in adjacent if start < run.center_y < end), None) for start, end in rows]
        if row_anchors := list(filter(None, anchors)):
            replaced_ids.update(map(id, lines))
            copies += _copy_cell(merge_runs(lines), row_anchors, columns)
    return [*(run for run in runs if id(run) not in replaced_ids), *copies]


def _copy_cell(cell: Run, row_anchors: list[Run], columns: list[Interval]) -> list[Run]:
    padding = 0.4 * cell.size
    extents = [(start + padding, end - padding) for start, end in columns]
    return [
        replace(cell, left=left, right=right, top=anchor.top, bottom=anchor.bottom, order=anchor.order)
        for anchor in row_anchors
        for left, right in (extents if len(columns) > 1 else [(cell.left, cell.right)])
    ]


def _find_enclosing(rules: Rules, across: float, along: float) -> Interval | None:
    """The coordinates of the nearest rule on each side of a point."""
    coordinates = rules[(rules[:, 1] <= along) & (along <= rules[:, 2]), 0]
    before, after = coordinates[coordinates < across], coordinates[coordinates > across]
    return (float(before.max()), float(after.min())) if len(before) and len(after) else None


def _split_interval(rules: Rules, interval: Interval, sides: Interval) -> list[Interval]:
    """Splits a cell's `interval` at the rules of its neighbours, which end at one of its `sides`."""
    coordinates, starts, ends = rules.T
    is_adjacent = (np.abs(ends - sides[0]) < TOLERANCE) | (np.abs(starts - sides[1]) < TOLERANCE)
    edges = [interval[0]]
    for coordinate in np.sort(coordinates[is_adjacent]).tolist():
        if edges[-1] + 2 * TOLERANCE < coordinate < interval[1] - 2 * TOLERANCE:
            edges.append(coordinate)
    return list(pairwise([*edges, interval[1]]))

"""Splits a sheet at an empty column that separates two tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from insightflow.datasources.spreadsheets.grids import Grid, Line
from insightflow.datasources.spreadsheets.headers import count_filled_cells
from insightflow.datasources.spreadsheets.staging import StagedLines, StagingArea
from insightflow.datasources.spreadsheets.totals import has_total_label
from insightflow.datasources.spreadsheets.value_formats import is_missing, is_value

_SAMPLE_LINES = 50


def split_side_by_side(stage: StagingArea, grid: Grid, lines: StagedLines) -> list[StagedLines]:
    sampled = {index for line in lines[:_SAMPLE_LINES] for index, cell in enumerate(line.cells) if cell}
    if len(sampled) > max(sampled) - min(sampled):
        return [lines]
    used = sorted(lines.find_used_columns())
    for start in used[2:-1]:  # each table has at least two columns
        if start - 1 not in used and _are_separate_tables(lines, start):
            left, right = (
                stage.add_grid(replace(grid, lines=_slice_columns(lines, columns)))
                for columns in (slice(start), slice(start, None))
            )
            return [left, *split_side_by_side(stage, grid, right)]
    return [lines]


def _are_separate_tables(lines: StagedLines, start: int) -> bool:
    """Otherwise the empty column only spaces out one table, whose rows run across it."""
    right_sample = list(_slice_columns(lines[:_SAMPLE_LINES], slice(start, None)))
    label_count = sum(not (is_missing(line.cells[0]) or is_value(line.cells[0])) for line in right_sample)
    has_row_labels = label_count * 2 > len(right_sample)
    is_below_header = is_right_scattered = False
    left_only_count = right_only_count = 0  # rows since the last one that spans both sides
    for line in lines:
        left, right = line.cells[:start], line.cells[start:]
        if any(left) and any(right):
            has_one_total = has_total_label(right[:1]) != has_total_label(left)
            if has_row_labels and is_below_header and has_one_total and right[0]:
                return True
            is_right_scattered |= is_below_header and left_only_count > 0 and not line.after_gap
            is_below_header, left_only_count, right_only_count = True, 0, 0
        elif count_filled_cells(line) > 1:  # a lone cell is a title or a footnote
            left_only_count += any(left)
            right_only_count += any(right)
    if has_row_labels and not is_right_scattered:
        return left_only_count + right_only_count > 0
    return right_only_count > 1  # one such row may be an unlabelled total


def _slice_columns(lines: Iterable[Line], columns: slice) -> Iterator[Line]:
    after_gap = False
    for line in lines:
        cells = line.cells[columns]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Line(line.number, cells, after_gap or line.after_gap)
        after_gap = not cells

"""Distinguishes a table's header from the titles above it and the data below."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from insightflow.datasources.spreadsheets.grids import Line
from insightflow.datasources.spreadsheets.value_formats import MISSING_MARKERS, is_value, parse_temporal

_LOOKAHEAD_LINES = 50  # lines
_UNIT = re.compile(r"[(\[].*[)\]]|[-–%$€£¥]|[A-Z]{3}|°[CF]|[kmc]?[gml]|pcs|[a-z]+/[a-z]+")


def count_filled_cells(line: Line) -> int:
    return len(line.cells) - line.cells.count("")


def _get_cell(line: Line, column: int) -> str:
    return line.cells[column] if column < len(line.cells) else ""


def find_value_columns(lines: Sequence[Line]) -> set[int]:
    """Indexes of the columns that mostly hold numbers or dates."""
    votes: Counter[int] = Counter()
    for line in lines[:_LOOKAHEAD_LINES]:
        for column, cell in enumerate(line.cells):
            if cell.casefold() not in MISSING_MARKERS:
                votes[column] += 1 if is_value(cell) else -1
    return {column for column, vote in votes.items() if vote > 0}


def _could_be_header(line: Line, below: Sequence[Line]) -> bool:
    """True if `line` has only text, or a series of years or dates above numeric columns."""
    values = {column: cell for column, cell in enumerate(line.cells) if is_value(cell)}
    if not values:
        return True
    columns = find_value_columns(below)
    if any(
        column not in values and _get_cell(line, column).casefold() not in MISSING_MARKERS
        for column in columns
    ):
        return len(values) * 2 < count_filled_cells(line)
    if all(map(parse_temporal, values.values())):
        return (
            bool(below)
            and not any(parse_temporal(_get_cell(below[0], column)) for column in values)
            and set(values) <= columns
        )
    if not all(cell.isdecimal() for cell in values.values()):
        return False
    years = [int(cell) for cell in values.values()]
    if len(years) == 1:
        return 1900 < years[0] < 2100 and not any(
            re.fullmatch(r"(19|20)\d\d", _get_cell(b, *values)) for b in below
        )
    return {b - a for a, b in pairwise(years)} in ({1}, {-1}) and (len(years) > 2 or 1900 < years[0] < 2100)


def find_header(lines: Sequence[Line]) -> tuple[int, bool]:
    """The index of the table's first line, and whether that line is a header."""
    lines = list(lines[:_LOOKAHEAD_LINES])
    width = max(Counter(map(count_filled_cells, lines)).items(), key=lambda item: item[0] * item[1])[0]
    wide_indexes = [
        index
        for index, line in enumerate(lines)
        if count_filled_cells(line) * 2 > width and not line.cells[0].startswith("# ")
    ] or [0]
    for index, next_index in zip_longest(wide_indexes[:8], wide_indexes[1:9]):
        below = lines[index + 1 :]
        if not _could_be_header(lines[index], below):
            # Either "Exported, 2024-05-01" above the table, or the first row of one with no header.
            if count_filled_cells(lines[index]) >= width and not any(line.after_gap for line in below[:8]):
                break
            continue
        is_plausible = (
            index == wide_indexes[0]
            or not find_value_columns(below)
            or labels_value_columns(lines[index], below)
        )
        if is_plausible and not (
            next_index and _is_better_header(lines[next_index], lines[index], lines[next_index + 1 :])
        ):
            return index, True
    return wide_indexes[0], False


def _is_better_header(line: Line, above: Line, below: Sequence[Line]) -> bool:
    """Whether `line` is the header, and `above` only metadata or a row of column group names."""
    if any(map(is_value, line.cells)) and not (line.after_gap and _could_be_header(line, below)):
        return False
    if count_filled_cells(line) < count_filled_cells(above) or is_unit_row(line, below):
        return False
    signal_count = line.after_gap + (count_filled_cells(line) > count_filled_cells(above))
    # One word above numbers may be a first row with "unknown" in it.
    return signal_count == 2 or (
        labels_value_columns(line, below) and signal_count + len(find_value_columns(below)) > 1
    )


def labels_value_columns(line: Line, below: Sequence[Line]) -> bool:
    """Whether `line` has a label, or a series of years, above most number and date columns."""
    columns = find_value_columns(below)
    labelled_columns = [
        column
        for column in columns
        if _get_cell(line, column).casefold() not in MISSING_MARKERS and not is_value(_get_cell(line, column))
    ]
    if len(labelled_columns) * 2 > len(columns):
        return True
    return bool(columns) and any(map(is_value, line.cells)) and _could_be_header(line, below)


def is_unit_row(line: Line, below: Sequence[Line]) -> bool:
    """Whether `line` has only units, such as `kg` and `(EUR)`, above numeric columns."""
    columns = find_value_columns(below)
    cells = {column: cell for column, cell in enumerate(line.cells) if cell}
    return all(
        _UNIT.fullmatch(cell) and not is_value(cell) and (index in columns or not cell[0].isalpha())
        for index, cell in cells.items()
    ) and bool(columns)


def prefix_group_names(groups: Line, header: list[str]) -> list[str]:
    """Prefixes repeated column names with their group: `2023 Units`, `2024 Units`."""
    names = [name for name in header if name]
    if len(set(names)) == len(names):
        return [name or _get_cell(groups, column) for column, name in enumerate(header)]
    prefixed_names, group = [], ""
    for column, name in enumerate(header):
        group = _get_cell(groups, column) or (group if name else "")
        prefixed_names.append(name if name == group else f"{group} {name}".strip())
    return prefixed_names


def build_column_names(header: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for column, cell in enumerate(header, 1):
        name = base_name = " ".join(cell.split()) or f"column_{column}"
        for number in range(2, len(header) + 2):
            if name.casefold() not in names:
                break
            name = f"{base_name}_{number}"
        names[name.casefold()] = name
    return list(names.values())

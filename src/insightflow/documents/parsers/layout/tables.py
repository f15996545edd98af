"""Detects tables among a page's rows, and aligns their cells with the header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from insightflow.documents.parsers.grids import format_header, is_figure
from insightflow.documents.parsers.layout.runs import Row, Run, merge_runs

_HAS_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
MAX_LABEL_LINES = 5  # lines without values that may stand between two rows of one table

Column = tuple[float, float]


@dataclass
class Grid:
    header: str
    rows: list[tuple[list[str], Run]]  # the cells, and the area that they cover
    columns: list[Column]


def split_tables_and_lines(rows: list[Row]) -> Iterator[Grid | Run]:
    consumed_count = index = 0
    while index < len(rows):
        if len(rows[index]) < 2:
            index += 1
            continue
        end = _find_table_end(rows, index)
        start = index
        while start > consumed_count and _is_spanning_header(rows[start - 1], rows[start], rows[index:end]):
            start -= 1
        if grid := _build_grid(rows[start:end]):
            yield from map(merge_runs, rows[consumed_count:start])
            yield grid
            consumed_count = end
        index = end
    yield from map(merge_runs, rows[consumed_count:])


def _has_figures(row: Row) -> bool:
    return len(row) > 1 and any(is_figure(cell.text) for cell in row[1:])


def _measure_gap(above: Row, below: Row) -> float:
    """The vertical gap, in line heights."""
    return (min(cell.top for cell in below) - max(cell.bottom for cell in above)) / above[0].size


def _is_spanning_header(row: Row, below: Row, table: list[Row]) -> bool:
    """Whether `row` spans the value columns below it, as "Year ended December 31" does."""
    margin = min(each[0].left for each in table)
    labels_end = max(each[0].right for each in table if each[0].left < margin + 3 * each[0].size)
    values_start = min(each[1].left for each in table if len(each) > 1)
    is_title = row[0].size > 1.15 * max(each[0].size for each in table)
    return (
        not is_title
        and _measure_gap(row, below) < 1
        and row[0].left > min(labels_end, values_start - row[0].size)
    )


def _find_table_end(rows: list[Row], start: int) -> int:
    last = start
    has_figures = _has_figures(rows[start])
    for index in range(start + 1, len(rows)):
        row, previous = rows[index], rows[last]
        if _measure_gap(rows[index - 1], row) > 3.5:
            break
        if len(row) > 1:
            if _is_new_header(row, previous, rows[start], has_figures, index > last + 1):
                break
            has_figures = has_figures or _has_figures(row)
            last = index
            continue
        line, wide = row[0], next(each for each in reversed(rows[start : last + 1]) if len(each) > 1)
        following = next((each for each in rows[index:] if len(each) > 1), wide)
        is_larger = line.size > 1.15 * max(wide[0].size, following[0].size)
        crosses = line.left < wide[0].right and line.right > wide[-1].left + line.size
        if index - last > MAX_LABEL_LINES or is_larger or crosses:
            break
        if (
            last == index - 1
            and _measure_gap(previous, row) < 0.35
            and (line.text[0].islower() or line.left > wide[0].right)
        ):
            last = index  # the rest of a cell that wraps
    return last + 1


def _is_new_header(row: Row, previous: Row, first: Row, has_figures: bool, after_label: bool) -> bool:
    """Whether `row` starts another table, whose values must not get this table's header."""
    if _has_figures(row):
        return False
    if [cell.text for cell in row] == [cell.text for cell in first]:
        return True
    values = [cell.text for cell in row[1:]]
    if not all(any(map(str.isalnum, value)) for value in values):
        return False
    is_bold = all(cell.bold for cell in row)
    if not has_figures:
        return is_bold and first[-1].bold and not previous[-1].bold
    has_years = all(map(_HAS_YEAR.search, values)) and not _HAS_YEAR.search(previous[-1].text)
    return (
        is_bold
        or (has_years and (len(values) > 1 or after_label))
        or (after_label and all(len(value) > 3 or not value.isascii() for value in values))
    )


def _build_grid(rows: list[Row]) -> Grid | None:
    count = _count_header_rows(rows)
    body = rows[count:]
    columns = _detect_columns([row for row in body if len(row) > 1])
    if len(columns) < 2 or sum(len(row) > 1 for row in rows) < 2:
        return None
    if count:
        columns = _add_empty_columns(columns, rows[count - 1])
    aligned_rows = [(_assign_cells(row, columns), merge_runs(row)) for row in body]
    return Grid(_build_header(rows[:count], columns), _merge_wrapped_rows(aligned_rows, columns), columns)


def _count_header_rows(rows: list[Row]) -> int:
    first = next((index for index, row in enumerate(rows) if _has_figures(row)), None)
    if first is None or first > 8:
        wide = next(index for index, row in enumerate(rows) if len(row) > 1)
        row = rows[wide]
        is_header = len(row) > 2 or (all(cell.bold for cell in row) and not rows[-1][-1].bold)
        return wide + 1 if is_header and wide + 1 < len(rows) else 0
    if first == 1 and _are_labels_and_values(rows):
        return 0
    margin = min(row[0].left for row in rows[first:])
    values_start = min(row[1].left for row in rows[first:] if len(row) > 1)
    count = 0
    for index, row in enumerate(rows[:first]):
        is_labelled = row[0].left < (margin + values_start) / 2
        if len(row) == 1 and is_labelled:
            continue
        names = rows[count - 1] if count else []
        if (
            is_labelled
            and len(names) >= len(rows[first]) - 1
            and _holds_values(row, names, _measure_gap(rows[index - 1], row))
        ):
            break
        count = index + 1
    return count


def _are_labels_and_values(rows: list[Row]) -> bool:
    """Whether `rows` are label-value pairs with no header, as in a form."""
    pairs = [row for row in rows if len(row) > 1]
    if max(map(len, pairs)) > 2 or len(rows[0]) < 2 or rows[0][1].bold or _HAS_YEAR.search(rows[0][1].text):
        return False
    return sum(map(_has_figures, pairs[1:])) < 0.75 * len(pairs[1:])


def _holds_values(row: Row, names: Row, gap: float) -> bool:
    """Whether a text `row` below the complete header row `names` starts the body."""
    if row[-1].bold or _HAS_YEAR.search(row[-1].text):
        return False
    is_alike = len(names) == len(row) > 2 and row[0].text[0].isupper()
    return names[-1].bold or gap > (0.15 if is_alike else 0.4)


def _find_overlapping_columns(cell: Run, columns: list[Column]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if cell.left < right and left < cell.right]


def _detect_columns(rows: list[Row]) -> list[Column]:
    """Rows with the most cells define the columns, so that a spanning cell cannot merge two."""
    columns: list[Column] = []
    for row in sorted(rows, key=len, reverse=True):
        for cell in row:
            match _find_overlapping_columns(cell, columns):
                case []:
                    columns = sorted([*columns, (cell.left, cell.right)])
                case [index]:
                    columns[index] = min(columns[index][0], cell.left), max(columns[index][1], cell.right)
    # A centred dash and the right-aligned figures below it miss each other, yet are one column.
    used = [{index for cell in row for index in _find_overlapping_columns(cell, columns)} for row in rows]
    size = rows[0][0].size if rows else 0
    for index in range(len(columns) - 1, 1, -1):
        if columns[index][0] - columns[index - 1][1] < size and not any(
            {index - 1, index} <= row for row in used
        ):
            columns[index - 1 : index + 1] = [(columns[index - 1][0], columns[index][1])]
            used = [{min(k, index - 1) if k == index else k for k in row} for row in used]
    return columns


def _add_empty_columns(columns: list[Column], names: Row) -> list[Column]:
    if len(names) <= len(columns):
        return columns
    return sorted(
        columns + [(cell.left, cell.right) for cell in names if not _find_overlapping_columns(cell, columns)]
    )


def _find_nearest_column(cell: Run, columns: list[Column]) -> int:
    return max(
        range(len(columns)),
        key=lambda index: min(cell.right, columns[index][1]) - max(cell.left, columns[index][0]),
    )


def _assign_cells(row: Row, columns: list[Column]) -> list[str]:
    if len(row) == len(columns):
        return [cell.text for cell in row]
    cells = [""] * len(columns)
    for cell in row:
        index = next(iter(_find_overlapping_columns(cell, columns)), None)
        index = _find_nearest_column(cell, columns) if index is None else index
        cells[index] = f"{cells[index]} {cell.text}".strip()
    return cells


def _build_header(rows: list[Row], columns: list[Column]) -> str:
    aligned_rows: list[list[str]] = []
    for row in reversed(rows):
        if len(row) == len(columns):
            spans = [range(index, index + 1) for index in range(len(row))]
        else:
            spans = [
                _find_spanned_columns(cell, row, columns, aligned_rows[0] if aligned_rows else None)
                for cell in row
            ]
        names = [""] * len(columns)
        for cell, span in zip(row, spans, strict=True):
            for index in span:
                names[index] = f"{names[index]} {cell.text}".strip()
        aligned_rows.insert(0, names)
    return format_header(aligned_rows)


def _find_spanned_columns(cell: Run, row: Row, columns: list[Column], below: list[str] | None) -> range:
    """The columns that a header cell names: the widest group over which it is centred."""
    overlapped = _find_overlapping_columns(cell, columns)
    if cell.left < columns[0][0] + cell.size or cell.right < columns[0][1]:
        return range(1)
    overlapped = [index for index in overlapped if index]
    nearest = _find_nearest_column(cell, columns)
    default_span = range(overlapped[0], overlapped[-1] + 1) if overlapped else range(nearest, nearest + 1)
    if below is None:
        return default_span
    names = [name for name in below[1:] if name]
    grouped = len(set(names)) < len(names) or any(map(_HAS_YEAR.search, names))
    if len(overlapped) == 1 and not grouped:
        return default_span
    centers = [(left + right) / 2 for left, right in columns]
    nearest_columns = [
        index
        for index in range(1, len(columns))
        if min(row, key=lambda c: abs(c.center_x - centers[index])) is cell
    ]
    pitch = (centers[-1] - centers[1]) / max(len(columns) - 2, 1)
    groups = [
        range(first, last + 1)
        for first in nearest_columns
        for last in nearest_columns
        if first <= last and abs((centers[first] + centers[last]) / 2 - cell.center_x) < 0.4 * pitch
    ]
    return max([default_span, *groups], key=len)


def _merge_wrapped_rows(
    rows: list[tuple[list[str], Run]], columns: list[Column]
) -> list[tuple[list[str], Run]]:
    """Joins the lines of cells that wrap, so that a label stays with its figures."""
    merged: list[tuple[list[str], Run]] = []
    for index, (cells, area) in enumerate(rows):
        if merged and _is_continuation(*merged[-1], cells, area, columns[0][1], rows[index + 1 : index + 2]):
            above, covered = merged.pop()
            cells = [f"{a} {b}".strip() for a, b in zip(above, cells, strict=True)]
            area = covered.merge_run(area)
        merged.append((cells, area))
    return merged


def _is_continuation(
    above: list[str],
    covered: Run,
    cells: list[str],
    area: Run,
    labels_end: float,
    following: list[tuple[list[str], Run]],
) -> bool:
    gap = (area.top - covered.bottom) / area.size
    if gap > 0.5 or any(
        a and b and (is_figure(a) or is_figure(b)) for a, b in zip(above[1:], cells[1:], strict=True)
    ):
        return False
    if gap < -0.3:  # values centred beside a label of two lines
        return True
    if not cells[0]:
        return not any(map(is_figure, cells)) or not any(above[1:])
    if any(above[1:]):
        starts_next = any(row[0][:1].islower() and any(row[1:]) for row, _ in following)
        return cells[0][0].islower() and not all(cells[1:]) and not starts_next
    if above[0].endswith(":"):
        return False
    unfinished = above[0].endswith((",", "-", " and", " of", " to", " for", " in", " the"))
    is_full = covered.right - covered.left > 15 * area.size and covered.right > labels_end - 3 * area.size
    is_one_line = covered.bottom - covered.top < 1.5 * area.size
    return cells[0][0].islower() or unfinished or (is_full and is_one_line and covered.bold == area.bold)

"""Separates a table's header from its rows, for every format."""

import re
from collections.abc import Sequence
from itertools import pairwise

from insightflow.documents.parsers.blocks import Block, Paragraph, Table, format_row, normalize_text

_FIGURE = re.compile(
    r"[-–−+( ]*(?:[A-Z]{0,3}[$€£¥₹])?[-–−( ]*"  # sign and currency
    r"\.?\d(?:[\d.,' ]*\d)?"
    r"[)%€ ]*(?:EUR|USD|GBP|CHF|k[gm]?|m|bn)?"  # unit
    r"(?:\(\w\)|[⁰¹²³⁴-⁹]+)?"  # footnote mark
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:\s?\(\w\))?")
# Financial statements set these in cells of their own.
AMOUNT_PREFIXES = frozenset({"$", "€", "£", "¥", "₹", "(", "$(", "US$"})
AMOUNT_SUFFIXES = frozenset({"%", ")", ")%", "%)"})


def is_figure(cell: str) -> bool:
    """An amount or a count. A bare year is more likely a column's name."""
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def format_header(rows: Sequence[Sequence[str]]) -> str:
    """Joins header `rows` into one name per column. Text that spans all value columns is the caption."""
    captions: list[str] = []
    stacked = []
    for row in rows:
        if (row is not rows[-1] or row[0] == row[-1]) and len(row) > 2 and row[1] and len(set(row[1:])) == 1:
            captions.append(row[1])
            row = [row[0] if row[0] != row[1] else "", *[""] * (len(row) - 1)]
        stacked.append(row)
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*stacked, strict=True)]
    return "\n".join(filter(None, [" ".join(captions), format_row(names) if any(names) else ""]))


def build_table_blocks(cells: Sequence[Sequence[str]], marked_row_count: int = 0) -> list[Block]:
    """`cells` repeats merged cells. `marked_row_count` is the number of rows marked as a header."""
    width = max(map(len, cells), default=0)
    rows = [[normalize_text(cell) for cell in row] + [""] * (width - len(row)) for row in cells]
    marked_row_count = sum(any(row) for row in rows[:marked_row_count])
    rows = [_attach_signs(row) for row in rows if any(row)]
    count = marked_row_count or _count_header_rows(rows)
    content_columns = _find_content_columns(rows)
    rows = [[row[index] for index in content_columns] for row in rows]
    if len(content_columns) < 2 or len(rows) < 2 or count >= len(rows):
        return [Paragraph(format_row(filter(None, row))) for row in rows]
    body = [row[:1] if len(set(row)) == 1 and not is_figure(row[0]) else row for row in rows[count:]]
    return [Table(format_header(rows[:count]), [Paragraph(format_row(row)) for row in body])]


def _attach_signs(row: list[str]) -> list[str]:
    for index in range(len(row) - 1):
        if row[index] in AMOUNT_PREFIXES and is_figure(row[index + 1]):
            row[index], row[index + 1] = "", row[index] + row[index + 1]
        elif row[index + 1] in AMOUNT_SUFFIXES and is_figure(row[index]):
            row[index], row[index + 1] = row[index] + row[index + 1], ""
    return row


def _count_header_rows(rows: Sequence[Sequence[str]]) -> int:
    first = next((index for index, row in enumerate(rows) if any(map(is_figure, row[1:]))), None)
    if first == 0 or not rows:
        return 0
    if first is not None and first <= 4 and (not rows[0][0] or len(set(rows[0])) < len(rows[0])):
        return max((index + 1 for index in range(first) if any(rows[index][1:])), default=0)
    if (
        len(rows) > 2
        and any(
            a == b and a and c != d
            for (a, b), (c, d) in zip(pairwise(rows[0][1:]), pairwise(rows[1][1:]), strict=True)
        )
        and rows[0][0] != rows[0][-1]
        and first != 1
    ):
        return 2  # names of groups above the names of their columns
    # Two columns of words are usually labels and their values.
    return int(len(rows[0]) > 2 or (first == 1 and all(is_figure(row[-1]) for row in rows[1:])))


def _find_content_columns(rows: list[list[str]]) -> list[int]:
    """Indexes of the columns that are neither spacers nor repeats of a merged neighbor."""
    columns = list(zip(*rows, strict=True))
    content_columns: list[int] = []
    for index, column in enumerate(columns):
        neighbors = [columns[k] for k in content_columns[-1:]] + columns[index + 1 : index + 2]
        repeats = any(all(a in ("", b) for a, b in zip(column, other, strict=True)) for other in neighbors)
        if any(column) and not repeats:
            content_columns.append(index)
    return content_columns

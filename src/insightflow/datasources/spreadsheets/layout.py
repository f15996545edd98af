"""Finds the tables in a sheet: under a title, above totals and footnotes, and one below another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from insightflow.datasources.spreadsheets.headers import (
    build_column_names,
    count_filled_cells,
    find_header,
    is_unit_row,
    labels_value_columns,
    prefix_group_names,
)
from insightflow.datasources.spreadsheets.notes import TableNotes
from insightflow.datasources.spreadsheets.options import ReadOptions
from insightflow.datasources.spreadsheets.sections import extract_sections
from insightflow.datasources.spreadsheets.staging import StagedColumn, StagedLines, mark_stored_numbers
from insightflow.datasources.spreadsheets.totals import remove_footnotes, remove_totals
from insightflow.datasources.spreadsheets.value_formats import is_value
from insightflow.errors import InvalidInput, TooLarge

MAX_COLUMNS = 2000


@dataclass
class SheetTable:
    title: str
    names: list[str]
    columns: list[StagedColumn]
    units: list[str]  # from a row under the header; empty where there is none
    notes: TableNotes


def find_tables(lines: StagedLines, separator: str, options: ReadOptions) -> Iterator[SheetTable]:
    while lines:
        start, has_header = find_header(lines)
        end = _find_table_end(lines, start)
        yield _build_table(lines[:start], lines[start:end], has_header, separator, options)
        lines = lines[end:]


def _find_table_end(lines: StagedLines, start: int) -> int:
    """The end index of the table at `start`: a gap, an optional title, then a different header."""
    for gap in (index for index in lines.find_indexes("after_gap") if start + 2 <= index < len(lines) - 1):
        # A row of group names may stand above the header.
        for header_index in (
            index for index in range(gap, min(gap + 3, len(lines))) if count_filled_cells(lines[index]) > 1
        ):
            cells = lines[header_index].cells
            if (cells == lines[start].cells and header_index == gap) or any(map(is_value, cells)):
                break
            if labels_value_columns(lines[header_index], lines[header_index + 1 : header_index + 4]):
                return gap
    return len(lines)


def _build_table(
    above: StagedLines, lines: StagedLines, has_header: bool, separator: str, options: ReadOptions
) -> SheetTable:
    first, width = lines[0], lines.get_max_width()
    header, body = (first.cells, lines[1:]) if has_header else ([], lines)
    title = " ".join(cell for line in above for cell in line.cells if cell)
    notes = TableNotes([] if has_header else ["It has no header row, so its columns are numbered."])
    if header and separator not in ("", "\t") and width > len(header):
        # A few long rows mean an unquoted separator, which would shift cells into the wrong columns.
        long_line = body[body.find_indexes("len(cells) > ?", len(header))[0]]
        raise InvalidInput(
            f"Line {long_line.number} has {len(long_line.cells)} cells, but the header has {len(header)}. "
            f"Name every column, and put quotation marks around any value that holds “{separator}”."
        )
    repeated = (
        body.find_indexes("cells = ?", mark_stored_numbers(header)) if header else []
    )  # on each printed page
    body = replace(body.delete_lines(repeated), width=width)
    header = [*header, *[""] * (width - len(header))]
    if above and has_header and not first.after_gap and count_filled_cells(above[-1]) > 1:
        header = prefix_group_names(above[-1], header)
    units = [""] * width
    if has_header and body and is_unit_row(body[0], body[1:]):
        units, body = body[0].cells, body[1:]
    body, sections = extract_sections(remove_footnotes(body, notes), options.sections, notes)
    body = remove_totals(body, options.totals, notes)
    unnamed = set() if all(header) else body.find_used_columns()
    used = [column for column in range(width) if header[column] or column in unnamed]
    if len(used) > MAX_COLUMNS:
        raise TooLarge(f"It has {len(used):,} columns, and the limit is {MAX_COLUMNS:,}.")
    header, units = [header[column] for column in used], [units[column] for column in used]
    if sections:
        header, units = [*header, "section"], [*units, ""]
    return SheetTable(title, build_column_names(header), body.extract_columns(used, sections), units, notes)

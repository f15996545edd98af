"""Reads a workbook's cells as text, with the units and zeros that their number formats show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_rowcol_to_cell

from insightflow.datasources.spreadsheets.cell_formats import (
    CellFormat,
    RowFormats,
    read_formats,
    read_xls_formats,
)
from insightflow.datasources.spreadsheets.grids import (
    MAX_CELLS,
    Grid,
    StoredNumber,
    build_lines,
    normalize_cell,
)
from insightflow.datasources.spreadsheets.notes import format_lines, format_list
from insightflow.errors import InvalidInput, TooLarge

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def _read_signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_workbook(path: Path) -> bool:
    return _read_signature(path) in (_ZIP, _COMPOUND_FILE)


def read_sheets(path: Path, notes: list[str]) -> Iterator[Grid]:
    """Read each grid's lines before asking for the next."""
    try:
        with ExitStack() as stack:
            book = stack.enter_context(CalamineWorkbook.from_filelike(stack.enter_context(path.open("rb"))))
            archive = stack.enter_context(ZipFile(path)) if _read_signature(path) == _ZIP else None
            is_ods = archive is not None and "content.xml" in archive.namelist()
            for metadata in book.sheets_metadata:
                name = metadata.name
                if metadata.visible != SheetVisibleEnum.Visible:
                    notes.append(f"The sheet {name} is hidden in the workbook, so it was left out.")
                elif metadata.typ == SheetTypeEnum.WorkSheet:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
                    if sheet.total_height * sheet.total_width > MAX_CELLS:
                        raise TooLarge(
                            f"The sheet {name} spans more than {MAX_CELLS:,} cells. "
                            "Delete any stray cell far from the table."
                        )
                    merged_ranges = [] if is_ods else sheet.merged_cell_ranges
                    formats = _require_values(
                        read_formats(archive, name) if archive else read_xls_formats(path, name), name
                    )
                    warnings: list[str] = []
                    lines = build_lines(enumerate(_read_rows(sheet, merged_ranges, formats, warnings), 1))
                    yield Grid(name, lines, warnings=warnings)
    except (CalamineError, BadZipFile) as error:
        raise InvalidInput(
            f"It cannot be opened as a workbook ({error}). "
            "Save a copy with no password, and no stray cell far from the table."
        ) from None


def _require_values(rows: Iterator[RowFormats], sheet_name: str) -> Iterator[RowFormats]:
    """Raises after the last row if any formula has no saved value."""
    references: list[str] = []
    try:
        for row_index, formats in enumerate(rows):
            references += [xl_rowcol_to_cell(row_index, n) for n, f in formats.items() if f.is_uncalculated]
            yield formats
    except Exception as error:  # the parsers raise many types for a damaged file
        raise InvalidInput(f"The sheet {sheet_name} is damaged ({error}). Save a new copy.") from None
    if references:
        raise InvalidInput(
            f"Formulas in the sheet {sheet_name} have no saved value: {format_list(references)}. "
            "Open the file in Excel or LibreOffice, recalculate it and save it."
        )


def _read_rows(
    sheet: CalamineSheet,
    merged_ranges: list[tuple[tuple[int, int], tuple[int, int]]],
    row_formats: Iterator[RowFormats],
    warnings: list[str],
) -> Iterator[list[str]]:
    """A label merged down several rows belongs to each. A number does not, or it would be summed twice."""
    merges = defaultdict(list)
    for (top, left), (bottom, _) in merged_ranges:
        merges[top].append((left, bottom))
    labels: dict[int, tuple[str, int]] = {}  # by column, with the last row that each covers
    struck_lines: dict[int, None] = {}
    rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True) if sheet.start else ()
    for row_index, values in enumerate(rows):
        row = [""] * (sheet.total_width + 1 - len(values)) + list(map(_format_value, values))
        for column, cell_format in next(row_formats, {}).items():
            if column < len(row) and isinstance(row[column], StoredNumber):
                row[column] = _apply_format(row[column], cell_format)
            if cell_format.is_struck and column < len(row) and row[column]:
                struck_lines[row_index + 1] = None
            if cell_format.row_span > 1:
                merges[row_index].append((column, row_index + cell_format.row_span - 1))
        labels = {left: label for left, label in labels.items() if row_index <= label[1]}
        for left, (label, _) in labels.items() if any(row) else ():
            row[left] = label
        for left, bottom in merges.pop(row_index, ()):
            if left < len(row) and not isinstance(row[left], StoredNumber):
                labels[left] = row[left], bottom
        yield row
    for _ in row_formats:  # formulas with no value can lie below the last value
        pass
    if struck_lines:  # kept, since strike-through marks a completed row as often as a cancelled one
        warnings.append(
            f"Struck-out cells on {format_lines([*struck_lines])} of the sheet are counted, as in Excel. "
            "Delete them if they are cancelled."
        )


def _format_value(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return StoredNumber(f"{value:.15g}" if value % 1 else int(value))  # the digits that Excel shows
        case date() | time():
            return value.isoformat()
        case timedelta():
            return StoredNumber(f"{round(value.total_seconds(), 3) / 3600:.15g} hours")
        case CellError():
            return value.value
    return normalize_cell(str(value))


def _apply_format(number: str, cell_format: CellFormat) -> str:
    if cell_format.unit == "%":
        return StoredNumber(f"{Decimal(number).scaleb(2):f} %")
    if cell_format.unit:
        return StoredNumber(f"{number} {cell_format.unit}")
    if (width := cell_format.digit_mask.count("0")) >= len(number) and number.isdecimal():
        digits = iter(number.zfill(width))
        return re.sub("0", lambda _: next(digits), cell_format.digit_mask)
    return number

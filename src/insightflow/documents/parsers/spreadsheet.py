"""Reads a spreadsheet that is attached to an email, for search only."""

import csv
from collections.abc import Iterator
from io import StringIO
from zipfile import is_zipfile

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from insightflow.db.text import decode_with_note, detect_separator
from insightflow.documents.parsers.blocks import Heading, ParseRequest, Part
from insightflow.documents.parsers.grids import build_table_blocks
from insightflow.documents.parsers.office import is_compound

_UNREAD_FORMATS = (
    "Cell formats were not read, so 7.5% is 0.075, and currencies and strike-through are missing. "
    "Add the workbook on its own to read them."
)


def parse_file(request: ParseRequest) -> Iterator[Part]:
    if is_zipfile(request.path):
        request.check_unpacked()
    elif not is_compound(request.path):
        text, note = decode_with_note(request.path.read_bytes(), request.encoding)
        delimiter = detect_separator(text)
        cells = list(csv.reader(StringIO(text, newline=""), delimiter=delimiter))
        yield Part(build_table_blocks(cells, 1), warning=note)
        return
    with request.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for metadata in book.sheets_metadata:
        name = metadata.name
        if metadata.visible != SheetVisibleEnum.Visible:
            yield Part([], warning=f"The sheet {name} is hidden in the workbook, so it was left out.")
            continue
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        cells = [[f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        yield Part([Heading(name, 1), *build_table_blocks(cells)], warning=_UNREAD_FORMATS)

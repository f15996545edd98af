"""Streams results as CSV or Excel in constant memory. Text never becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from insightflow.datasources.cells import to_text
from insightflow.errors import TooLarge

CHUNK_BYTES = 65_536
MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")

Rows = Iterable[Sequence[object]]


def encode_csv(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    buffer = io.StringIO()
    buffer.write("\ufeff")  # Excel needs the byte order mark to detect UTF-8
    writer = csv.writer(buffer)
    writer.writerow(map(_format_csv_cell, columns))
    for row in rows:
        writer.writerow(map(_format_csv_cell, row))
        if buffer.tell() >= CHUNK_BYTES:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _format_csv_cell(value: object) -> str:
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return "'" + value
    return to_text(value)


def encode_xlsx(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """Rows beyond `MAX_SHEET_ROWS` continue on a new worksheet."""
    import xlsxwriter

    with TemporaryDirectory() as directory:
        path = Path(directory, "result.xlsx")
        with xlsxwriter.Workbook(
            path, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        ) as workbook:
            bold = workbook.add_format({"bold": True})
            formats: dict[type, Any] = {
                date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
                datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            }

            def add_sheet() -> Any:
                sheet = workbook.add_worksheet()
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(columns) - 1, 19)
                for column_index, name in enumerate(columns):
                    sheet.write_string(0, column_index, name, bold)
                return sheet

            sheet, row_index = add_sheet(), 1
            for row in rows:
                if row_index == MAX_SHEET_ROWS:
                    sheet, row_index = add_sheet(), 1
                for column_index, value in enumerate(row):
                    if isinstance(value, bool):
                        sheet.write_boolean(row_index, column_index, value)
                    elif _is_excel_number(value):
                        sheet.write_number(row_index, column_index, value)
                    elif _is_excel_date(value):
                        sheet.write_datetime(row_index, column_index, value, formats[type(value)])
                    elif value is not None:
                        sheet.write_string(
                            row_index, column_index, _format_xlsx_text(value, columns[column_index])
                        )
                row_index += 1
        with path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _is_excel_number(value: object) -> bool:
    """Excel stores 15 significant digits, so an exact number with more is written as text."""
    if not isinstance(value, int | float | Decimal) or not Decimal(value).is_finite():
        return False
    return isinstance(value, float) or Decimal(f"{Decimal(value):.14e}") == value


def _is_excel_date(value: object) -> bool:
    if isinstance(value, datetime) and (value.tzinfo or value.microsecond):
        return False
    return isinstance(value, date) and value.year > 1900


def _format_xlsx_text(value: object, column: str) -> str:
    text = to_text(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise TooLarge(
            f"A value in {column} has {len(text):,} characters, and an Excel cell holds "
            f"{MAX_CELL_CHARACTERS:,}. Export it as CSV."
        )
    return text

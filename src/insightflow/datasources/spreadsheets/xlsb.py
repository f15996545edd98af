"""Reads styles from the binary records of an .xlsb workbook, as [MS-XLSB] specifies them."""

from collections.abc import Iterator
from struct import unpack_from
from typing import IO, NamedTuple

_ROW_HEADER, _FONT, _NUMBER_FORMAT, _STYLE, _SHEET, _CELL_STYLES_START = 0, 43, 44, 47, 156, 617
_CELLS = range(1, 12)
_SHORT_CELLS = range(12, 19)  # have no column index, and follow the previous cell
_STYLE_INDEX_MASK = 0xFFFFFF
_STRIKEOUT_FLAG = 0x08


class Style(NamedTuple):
    format_id: str
    is_struck: bool


def find_relation_id(workbook: IO[bytes], sheet_name: str) -> str:
    for record_type, payload in _iterate_records(workbook):
        if record_type == _SHEET:
            relation_id, offset = _read_string(payload, 8)
            if _read_string(payload, offset)[0] == sheet_name:
                return relation_id
    raise KeyError(sheet_name)


def read_styles(file: IO[bytes]) -> tuple[dict[str, str], list[Style]]:
    """Returns the custom number formats by id, and the cell styles by index."""
    codes: dict[str, str] = {}
    struck_fonts: list[bool] = []
    styles: list[Style] = []
    for record_type, payload in _iterate_records(file):
        if record_type == _NUMBER_FORMAT:
            codes[str(unpack_from("<H", payload)[0])] = _read_string(payload, 2)[0]
        elif record_type == _FONT:
            struck_fonts.append(bool(payload[2] & _STRIKEOUT_FLAG))
        elif record_type == _CELL_STYLES_START:
            styles.clear()  # the earlier records were named styles
        elif record_type == _STYLE:
            format_id, font_index = unpack_from("<HH", payload, 2)
            styles.append(Style(str(format_id), any(struck_fonts[font_index : font_index + 1])))
    return codes, styles


def iterate_rows(sheet: IO[bytes]) -> Iterator[dict[int, int]]:
    """Yields style indexes by column index, for each row from the first."""
    row_index, column_index, style_indexes = 0, -1, dict[int, int]()
    for record_type, payload in _iterate_records(sheet):
        if record_type == _ROW_HEADER:
            column_index = -1
            for _ in range(unpack_from("<I", payload)[0] - row_index):
                yield style_indexes
                row_index, style_indexes = row_index + 1, {}
        elif record_type in _CELLS:
            column_index, style_field = unpack_from("<II", payload)
            style_indexes[column_index] = style_field & _STYLE_INDEX_MASK
        elif record_type in _SHORT_CELLS:
            column_index += 1
            style_indexes[column_index] = unpack_from("<I", payload)[0] & _STYLE_INDEX_MASK
    yield style_indexes


def _iterate_records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (record_type := _read_varint(file)) is not None:
        yield record_type, file.read(_read_varint(file) or 0)


def _read_varint(file: IO[bytes]) -> int | None:
    value = 0
    for shift in range(0, 28, 7):
        if not (byte := file.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value


def _read_string(payload: bytes, offset: int) -> tuple[str, int]:
    """Returns the string, and the offset after it."""
    end = offset + 4 + 2 * unpack_from("<I", payload, offset)[0]
    return payload[offset + 4 : end].decode("utf-16-le", "replace"), end

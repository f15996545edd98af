"""What calamine does not report about a workbook's cells: formats, and formulas with no saved value."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from io import BufferedReader, RawIOBase, StringIO
from pathlib import Path
from posixpath import join, normpath
from typing import IO, cast
from zipfile import ZipFile

from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol

from insightflow.datasources.spreadsheets import xlsb
from insightflow.datasources.spreadsheets.value_formats import CURRENCY

_BUILT_IN_FORMATS = {"9": "0%", "10": "0%"} | dict.fromkeys(("5", "6", "7", "8", "42", "44"), "$0")
_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODF_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_ODF_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_PARSER = etree.XMLParser(resolve_entities=False)


@dataclass(frozen=True)
class CellFormat:
    unit: str = ""  # a currency, or %
    digit_mask: str = ""  # such as 00000, for a code whose leading zeros come from its format
    is_uncalculated: bool = False
    is_struck: bool = False
    row_span: int = 1


type RowFormats = dict[int, CellFormat]  # by column index; plain cells are absent
_PLAIN = CellFormat()


def read_formats(archive: ZipFile, sheet_name: str) -> Iterator[RowFormats]:
    """One item for each row, from the first."""
    if "xl/workbook.xml" in archive.namelist():
        yield from _read_xlsx(archive, sheet_name)
    elif "xl/workbook.bin" in archive.namelist():
        yield from _read_xlsb(archive, sheet_name)
    elif "content.xml" in archive.namelist():
        yield from _read_ods(archive, sheet_name)


def read_xls_formats(path: Path, sheet_name: str) -> Iterator[RowFormats]:
    """As `read_formats`, for an Excel 97-2003 file."""
    import xlrd

    with xlrd.open_workbook(path, StringIO(), formatting_info=True, on_demand=True, ragged_rows=True) as book:
        codes = {key: number_format.format_str or "" for key, number_format in book.format_map.items()}
        styles = [
            _build_format(codes.get(style.format_key, ""), book.font_list[style.font_index].struck_out)
            for style in book.xf_list
        ]
        sheet = book.sheet_by_name(sheet_name)
        for row in range(sheet.nrows):
            formats = (styles[sheet.cell_xf_index(row, column)] for column in range(sheet.row_len(row)))
            yield {column: style for column, style in enumerate(formats) if style != _PLAIN}


def parse_number_format(code: str) -> CellFormat:
    code = code.partition(";")[0]
    if locale_currency := re.search(r"\[\$([^\]-]+)", code):
        return CellFormat(unit=locale_currency[1].strip())
    code = re.sub(r"\[[^\]]*\]|[_*].", "", code)
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):
        return CellFormat(unit="%")
    code = re.sub(r'["\\]', "", code)
    if currency := re.search(CURRENCY, code):
        return CellFormat(unit=currency[0])
    return CellFormat(digit_mask=code) if re.fullmatch(r"0{3,}([- ]0+)*", code) else _PLAIN


def _build_format(code: str, is_struck: object) -> CellFormat:
    return replace(parse_number_format(code), is_struck=bool(is_struck))


def _find_sheet_path(archive: ZipFile, extension: str, relation_id: str) -> str:
    relations = etree.fromstring(archive.read(f"xl/_rels/workbook.{extension}.rels"), _PARSER)
    target = next(node.get("Target", "") for node in relations if node.get("Id") == relation_id)
    return normpath(join("/xl", target)).lstrip("/")


def _read_xlsb(archive: ZipFile, sheet_name: str) -> Iterator[RowFormats]:
    if "xl/styles.bin" not in archive.namelist():
        return
    with archive.open("xl/styles.bin") as file:
        custom_codes, styles = xlsb.read_styles(file)
    codes = _BUILT_IN_FORMATS | custom_codes
    formats = _index_formats(
        _build_format(codes.get(style.format_id, ""), style.is_struck) for style in styles
    )
    if not formats:
        return
    with archive.open("xl/workbook.bin") as file:
        path = _find_sheet_path(archive, "bin", xlsb.find_relation_id(file, sheet_name))
    with BufferedReader(cast(RawIOBase, archive.open(path))) as file:
        for row in xlsb.iterate_rows(file):
            yield {column: formats[index] for column, index in row.items() if index in formats}


def _index_formats(formats: Iterable[CellFormat]) -> dict[int, CellFormat]:
    return {index: cell_format for index, cell_format in enumerate(formats) if cell_format != _PLAIN}


def _iterate_elements(file: IO[bytes], *tags: str) -> Iterator[etree._Element]:
    """Discards each element after use, so that memory does not grow with the sheet."""
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
        yield element
        element.clear()
        if (previous := element.getprevious()) is not None and (parent := element.getparent()) is not None:
            parent.remove(previous)


def _read_xlsx(archive: ZipFile, sheet_name: str) -> Iterator[RowFormats]:
    workbook = etree.fromstring(archive.read("xl/workbook.xml"), _PARSER)
    sheet = next(node for node in workbook.iterfind("{*}sheets/{*}sheet") if node.get("name") == sheet_name)
    relation_id = next(value for name, value in sheet.items() if name.endswith("}id"))
    path = _find_sheet_path(archive, "xml", relation_id)
    styles = _read_xlsx_styles(archive)
    with archive.open(path) as file:
        # Most large exports have neither formats nor formulas, and parsing them twice is slow.
        chunks = iter(lambda: file.read(2**20), b"")
        if not styles and not any(re.search(rb"(?:[<:]|^)f[ >/]|<f?$", chunk) for chunk in chunks):
            return
    # A library that cannot calculate saves 0 for each formula, and asks Excel to recalculate on opening.
    has_placeholders = any(node.get("fullCalcOnLoad") in ("1", "true") for node in workbook.iter("{*}calcPr"))
    with archive.open(path) as file:
        has_placeholders = has_placeholders and not any(
            cell.find("{*}f") is not None and cell.findtext("{*}v") not in ("0", "", None)
            for row in _iterate_elements(file, "{*}row")
            for cell in row
        )
    with archive.open(path) as file:
        row_count = 0
        for row in _iterate_elements(file, "{*}row"):
            number = int(row.get("r", row_count + 1))
            yield from ({} for _ in range(number - row_count - 1))
            row_count = number
            yield dict(_read_xlsx_row(row, styles, has_placeholders))


def _read_xlsx_styles(archive: ZipFile) -> dict[int, CellFormat]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    root = etree.fromstring(archive.read("xl/styles.xml"), _PARSER)
    codes = _BUILT_IN_FORMATS | {
        node.get("numFmtId", ""): node.get("formatCode", "") for node in root.iterfind("{*}numFmts/{*}numFmt")
    }
    struck_font_ids = {
        str(index)
        for index, font in enumerate(root.iterfind("{*}fonts/{*}font"))
        if any(strike.get("val") not in ("0", "false") for strike in font.iterfind("{*}strike"))
    }
    return _index_formats(
        _build_format(codes.get(style.get("numFmtId", ""), ""), style.get("fontId") in struck_font_ids)
        for style in root.iterfind("{*}cellXfs/{*}xf")
    )


def _read_xlsx_row(
    row: etree._Element, styles: dict[int, CellFormat], has_placeholders: bool
) -> Iterator[tuple[int, CellFormat]]:
    column = -1
    for cell in row.iterchildren("{*}c"):
        reference = cell.get("r")
        column = xl_cell_to_rowcol(reference)[1] if reference else column + 1
        if len(cell) and cell[0].tag.endswith("}f"):
            is_empty = not cell.findtext("{*}v") and cell.get("t") not in ("str", "inlineStr")
            if is_empty or has_placeholders:
                yield column, CellFormat(is_uncalculated=True)
                continue
        if style := styles.get(int(cell.get("s") or 0)):
            yield column, style


def _read_ods(archive: ZipFile, sheet_name: str) -> Iterator[RowFormats]:
    struck_styles: set[str | None] = set()
    with archive.open("content.xml") as file:
        for row in _iterate_elements(file, f"{_ODF_STYLE}style", f"{_ODF_TABLE}table-row"):
            if row.tag == f"{_ODF_STYLE}style":  # styles precede the tables
                if any(node.get(f"{_ODF_STYLE}text-line-through-style", "none") != "none" for node in row):
                    struck_styles.add(row.get(f"{_ODF_STYLE}name"))
                continue
            if next(row.iterancestors(f"{_ODF_TABLE}table")).get(f"{_ODF_TABLE}name") != sheet_name:
                continue
            formats: RowFormats = {}
            column = 0
            for cell in row:
                repeat_count = int(cell.get(f"{_ODF_TABLE}number-columns-repeated", 1))
                if (cell_format := _read_ods_cell(cell, struck_styles)) != _PLAIN:
                    formats |= dict.fromkeys(range(column, column + repeat_count), cell_format)
                column += repeat_count
            yield from (formats for _ in range(int(row.get(f"{_ODF_TABLE}number-rows-repeated", 1))))


def _read_ods_cell(cell: etree._Element, struck_styles: set[str | None]) -> CellFormat:
    value_type, display_text = cell.get(f"{_ODF_OFFICE}value-type"), cell.findtext("{*}p")
    is_padded = value_type == "float" and re.fullmatch(r"0\d{2,}", display_text or "")
    return CellFormat(
        unit="%" if value_type == "percentage" else cell.get(f"{_ODF_OFFICE}currency", ""),
        digit_mask="0" * len(display_text) if display_text and is_padded else "",
        is_uncalculated=bool(cell.get(f"{_ODF_TABLE}formula"))
        and value_type is None
        and display_text is None,
        is_struck=cell.get(f"{_ODF_TABLE}style-name") in struck_styles,
        row_span=int(cell.get(f"{_ODF_TABLE}number-rows-spanned", 1)),
    )

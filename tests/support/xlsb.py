"""Builds a minimal .xlsb workbook with one sheet, named `t`."""

from struct import pack

from tests.support.formats import build_zip

_RELATIONS = (
    '<Relationships><Relationship Id="rId1" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" '
    'Target="worksheets/sheet1.bin"/></Relationships>'
)
_FIRST_FORMAT_ID = 164


def _encode_record(record_type, payload=b""):
    prefix = [record_type] if record_type < 0x80 else [record_type & 0x7F | 0x80, record_type >> 7]
    return bytes([*prefix, len(payload)]) + payload


def _encode_string(text):
    return pack("<I", len(text)) + text.encode("utf-16-le")


def _encode_list(start_type, item_type, payloads):
    items = [(item_type, payload) for payload in payloads]
    return [(start_type, pack("<I", len(items))), *items, (start_type + 1,)]


def build_xlsb(rows, struck_row_index=None):
    """A cell is a value, or a tuple of a value and its number format. Each cell gets a style of its own."""
    formats, styles = [], []
    sheet = [(148, pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)), (145,)]
    for row_index, row in enumerate(rows):
        sheet.append((0, pack("<I", row_index) + bytes(13)))
        for column, cell in enumerate(row):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            header, format_id = pack("<II", column, len(styles)), _FIRST_FORMAT_ID + len(formats)
            is_text = isinstance(value, str)
            record_type, payload = (6, _encode_string(value)) if is_text else (5, pack("<d", value))
            # From the third column on, the short form, which has no column index.
            sheet.append(
                (record_type, header + payload) if column < 2 else (record_type + 11, header[4:] + payload)
            )
            formats.append(pack("<H", format_id) + _encode_string(code))
            styles.append(pack("<3H", 0, format_id, row_index == struck_row_index) + bytes(10))
    fonts = [pack("<HH", 220, flags) + bytes(17) + _encode_string("Arial") for flags in (0, 0x08)]
    parts = {
        "xl/workbook.bin": [
            (156, pack("<II", 0, 1) + _encode_string("rId1") + _encode_string("t")),
            (144,),
            (132,),
        ],
        "xl/worksheets/sheet1.bin": [*sheet, (146,), (130,)],
        "xl/styles.bin": [
            *_encode_list(615, 44, formats),
            *_encode_list(611, 43, fonts),
            *_encode_list(626, 47, [bytes(16)]),
            *_encode_list(617, 47, styles),
        ],
    }
    members = {
        name: b"".join(_encode_record(*record) for record in records) for name, records in parts.items()
    }
    return build_zip(members | {"xl/_rels/workbook.bin.rels": _RELATIONS})

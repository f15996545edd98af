"""Converts characters in symbol fonts, and checkbox states, to Unicode."""

import re

from reportlab.pdfbase.rl_codecs import RL_Codecs

from insightflow.documents.parsers.blocks import UNREADABLE

RL_Codecs.register()

CHECK_MARKS = frozenset("☐☒☑✓✗")  # the bullets that have a meaning
SYMBOL_FONT = re.compile(r"(?:\w{6}\+)?(?:symbol(?:mt)?$|zapf ?dingbats|wingdings|webdings)", re.IGNORECASE)

_WINGDINGS = {
    **dict.fromkeys(b"\x6f\x70\x71\x72\xa8", "☐"),
    **dict.fromkeys(b"\x6c\x6e\x75\x76\x77\x9e\x9f\xa0\xa7\xd8", "•"),
    **dict(zip(b"\x78\xfb\xfc\xfd\xfe\xa1\xa4\xab", "☒✗✓☒☑○◉★", strict=True)),
    **dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0\xf3", "←→↑↓←→↑↓⇦⇨⇔", strict=True)),
    **dict(zip(b"\x28\x2a\x43\x44\x4a\x4b\x4c", "☎✉👍👎☺😐☹", strict=True)),
}
_WINGDINGS_2 = dict(zip(b"\x4f\x50\x51\x52\x53\x54\xa3", "✗✓☒☑☒☒☐", strict=True))
_TABLES = {"wingdings": _WINGDINGS, "wingdings2": _WINGDINGS_2}


def format_checkbox(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def decode_symbols(text: str, font: str) -> str:
    """`text` as `font` displays it. Symbol fonts use the codes 0x21 to 0xFF, or the same plus 0xF000."""
    if not SYMBOL_FONT.match(font):
        return text
    family = re.sub(r"^\w{6}\+|[\s-]|regular$|mt$", "", font.lower())

    def decode_character(match: re.Match[str]) -> str:
        code = ord(match[0]) & 0xFF
        if family in ("symbol", "zapfdingbats"):
            return bytes([code]).decode(family, "replace")
        return " " if code == 0x20 else _TABLES.get(family, {}).get(code, UNREADABLE)

    return re.sub("[\x21-\xff\uf020-\uf0ff]", decode_character, text)

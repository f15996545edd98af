"""Reads Rich Text Format. Control words that anydoc ignores are first rewritten as ones that it keeps."""

import re
from collections.abc import Iterator

import anydoc

from insightflow.documents.parsers.blocks import Block, Notice, ParseRequest, Part, find_title, to_superscript
from insightflow.documents.parsers.converted import convert_document
from insightflow.documents.parsers.symbols import decode_symbols, format_checkbox
from insightflow.errors import InvalidInput

# Escaped characters are matched too, so that the text "\\v" is not taken for a control word.
_CONTROL_WORD = re.compile(r"\\[^a-z]|\\([a-z]+)(-?\d+)? ?")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_WINGDINGS_FONT = re.compile(r"\\f(\d+)[^;]{0,200}?Wingdings(?! ?\d)[^;]{0,40};")
_GROUP = re.compile(r"\{(?:\\\*)?\\(header[lrf]?|footer[lrf]?|annotation|field|object)(?![a-z]) ?")
# anydoc's styles are bold, italic and strike. Here they mean Wingdings, superscript and removed.
_REPLACEMENTS = {"super": r"\i", "nosupersub": r"\i0", "sub": r"\i0", "deleted": r"\strike", "v": r"\strike"}


def parse_file(request: ParseRequest) -> Iterator[Part]:
    blocks = read_rtf(request.path.read_bytes())
    yield Part(blocks, title=find_title(blocks))


def read_rtf(data: bytes) -> list[Block]:
    source = data.decode("latin-1").removeprefix("\xef\xbb\xbf").strip()
    if not source.startswith(r"{\rtf"):
        raise InvalidInput("It is damaged, or is not an RTF document.")
    wingdings_ids = set(_WINGDINGS_FONT.findall(source))

    def rewrite_control_word(match: re.Match[str]) -> str:
        word, parameter = match[1], match[2] or ""
        if word == "f" and wingdings_ids:
            return rf"\b{int(parameter in wingdings_ids)}{match[0]}"
        if word in ("b", "i"):
            return r"\noproof0 "  # has no effect, and still ends the preceding control word
        return f"{_REPLACEMENTS[word]}{parameter} " if word in _REPLACEMENTS else match[0]

    source, notices = _rewrite_groups(source)
    source = _CONTROL_WORD.sub(rewrite_control_word, source)
    return [*convert_document(source.encode("latin-1"), "rtf", _format_text), *notices]


def _format_text(text: str, style: anydoc.Style) -> str:
    if style.bold:
        text = decode_symbols(text, "Wingdings")
    return to_superscript(text) if style.italic else text


def _rewrite_groups(source: str) -> tuple[str, list[Block]]:
    """Turns comments into footnotes and form fields into their values. Headers and footers go last."""
    fragments, margins, position = [], [], 0
    notices: list[Block] = []
    while match := _GROUP.search(source, position):
        end = _find_group_end(source, match.start())
        content = source[match.end() : end - 1]
        fragments.append(source[position : match.start()])
        position = end
        if match[1] == "annotation":
            fragments.append(rf"{{\footnote Comment: {content}}}")
        elif match[1].startswith(("header", "footer")):
            margins.append(rf"\par\pard\plain{{{content}}}")
        elif match[1] == "field" and (value := _get_field_value(content)) is not None:
            fragments.append(f"{{{value}}}")
        else:
            notices += [Notice("An embedded object was not read.")] * (match[1] == "object")
            fragments.append(match[0])
            position = match.end()
    body = "".join([*fragments, source[position:]])
    end = body.rfind("}")
    return body[:end] + "".join(dict.fromkeys(margins)) + body[end:], notices


def _find_group_end(source: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(source, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.end()
    return len(source)


def _get_field_value(field: str) -> str | None:
    """The RTF for a checkbox, a drop-down list or a symbol, none of which stores a result."""
    if symbol := re.search(r'SYMBOL (\d{2,5}) \\\\f "([^"]+)"', field):
        return _escape_text(decode_symbols(chr(int(symbol[1])), symbol[2]))
    settings = dict(re.findall(r"\\ff(type|res|defres)(\d+)", field))
    is_default = settings.get("res", "25") == "25"
    index = int(settings.get("defres", 0) if is_default else settings["res"])
    if settings.get("type") == "1":
        return _escape_text(format_checkbox(index == 1))
    if settings.get("type") == "2":
        return "".join(re.findall(r"\\ffl ([^{}]*)", field)[index : index + 1])
    return None


def _escape_text(text: str) -> str:
    units = memoryview(text.encode("utf-16"))[2:].cast("h")
    return r"\uc1" + "".join(rf"\u{unit}?" for unit in units)

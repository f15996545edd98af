"""Reads plain text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from insightflow.db.text import decode_with_note
from insightflow.documents.parsers.blocks import (
    Block,
    Heading,
    Paragraph,
    ParseRequest,
    Part,
    find_title,
    normalize_text,
)

_UNDERLINE = re.compile(r"={3,}|-{3,}")
_CONNECTIVES = frozenset({"the", "of", "a", "an", "to", "in", "is", "and", "by"})


def parse_file(request: ParseRequest) -> Iterator[Part]:
    text, note = decode_with_note(request.path.read_bytes(), request.encoding)
    blocks = parse_plain_text(text)
    yield Part(blocks, title=find_title(blocks), warning=note)


def parse_plain_text(text: str) -> list[Block]:
    lines = [normalize_text(line) for line in text.splitlines()]
    blocks: list[Block] = []
    wrapped: list[str] = []
    for line, next_line in pairwise([*lines, ""]):
        if not line or _UNDERLINE.fullmatch(line):
            continue
        wrapped.append(line)
        if not _is_wrapped(line, next_line, len(wrapped) > 1):
            is_heading = (
                len(wrapped) == 1 and _UNDERLINE.fullmatch(next_line) and abs(len(next_line) - len(line)) < 10
            )
            blocks.append(
                Heading(line, 1 + (next_line[0] == "-")) if is_heading else Paragraph(" ".join(wrapped))
            )
            wrapped = []
    return blocks


def _is_wrapped(line: str, next_line: str, has_wrapped: bool) -> bool:
    """Whether `line` is hard-wrapped and continues on `next_line`."""
    if not 40 < len(line) < 130 or not next_line[:1].isalnum():
        return False
    ends_midway = line[-1] == "," or line.rpartition(" ")[2] in _CONNECTIVES
    return next_line[0].islower() or ends_midway or (has_wrapped and len(line) > 55 and line[-1].isalnum())

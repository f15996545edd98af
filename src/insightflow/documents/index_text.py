"""Builds the text that is indexed for a passage."""

import re
from collections.abc import Sequence

_NUMERIC_CELL = re.compile(r" \|[^|\n\w]*(?:\d[^|\n\w]*)*(?= \||$)", re.MULTILINE)


def build_context_text(title: str, headings: Sequence[str], table_header: str | None, text: str = "") -> str:
    """The title, headings and table header, without any that `text` starts with."""
    lines = dict.fromkeys(line for line in (title, *headings, table_header) if line)
    return "\n".join(line for line in lines if not text.startswith(line))


def build_keyword_text(title: str, headings: Sequence[str], table_header: str | None, text: str) -> str:
    return f"{build_context_text(title, headings, table_header, text)}\n{text}".lstrip()


def build_dense_text(title: str, headings: Sequence[str], table_header: str | None, text: str) -> str:
    """Omits a table's numbers: they are most of its tokens, and keyword search matches them."""
    if table_header is not None:
        text = _NUMERIC_CELL.sub("", text)
    return build_keyword_text(title, headings, table_header, text)

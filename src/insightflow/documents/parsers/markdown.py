"""Parses Markdown by rendering it to HTML."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from insightflow.db.text import decode_with_note
from insightflow.documents.parsers.blocks import Paragraph, ParseRequest, Part, find_title, normalize_text
from insightflow.documents.parsers.html import parse_html, read_page

_FRONT_MATTER = re.compile(r"---\s*\n(\w+:.*?)\n---\s*\n", re.DOTALL)


def parse_file(request: ParseRequest) -> Iterator[Part]:
    text, note = decode_with_note(request.path.read_bytes(), request.encoding)
    text = "\n".join(text.splitlines())
    front = _FRONT_MATTER.match(text)
    html = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render(text[front.end() :] if front else text)
    )
    blocks = read_page(parse_html(html))
    fields = [Paragraph(normalize_text(line)) for line in front[1].splitlines()] if front else []
    yield Part([*fields, *blocks], title=find_title(blocks), warning=note)

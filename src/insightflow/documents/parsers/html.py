"""Reads HTML as a browser would show it. Nothing that the page refers to is fetched."""

import re
import warnings
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from bs4 import BeautifulSoup, XMLParsedAsHTMLWarning
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PageElement, Tag

from insightflow.db.text import decode_with_note
from insightflow.documents.parsers.blocks import (
    STRUCK_OUT,
    Block,
    EmbeddedFile,
    Heading,
    Notice,
    Paragraph,
    ParseRequest,
    Part,
    find_title,
    normalize_text,
    to_superscript,
)
from insightflow.documents.parsers.grids import build_table_blocks
from insightflow.documents.parsers.html_rendering import LoadResource, remove_struck_text, replace_with_text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
HIDDEN_TAGS = frozenset({"title", "script", "style", "template", "noscript", "nav"})
BLOCK_TAGS = frozenset(
    {"address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div", "dl"}
    | {"dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p"}
    | {"section", "summary", "table", "td", "th", "tr", "ul"}
)
MAX_SPAN = 100
ICON_PIXELS = 64

_INLINE_PICTURE = re.compile(r"data:image/[\w.-]+;base64,")
_EXPONENT = re.compile(r"\s*[-−–+]?\d[\d,. ]*")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def parse_file(request: ParseRequest) -> Iterator[Part]:
    markup, note = decode_html(request.path.read_bytes(), request.encoding)
    page = parse_html(markup)
    blocks = read_page(page)
    title = normalize_text(page.title.get_text()) if page.title else find_title(blocks)
    yield Part(blocks, title=title, warning=note)


def decode_html(data: bytes, encoding: str | None = None) -> tuple[str | bytes, str | None]:
    """As `decode_with_note`. The parser itself decodes a page that declares its encoding."""
    is_declared = not encoding and EncodingDetector.find_declared_encoding(data, is_html=True)
    return (data, None) if is_declared else decode_with_note(data, encoding)


def parse_html(html: str | bytes) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore", category=XMLParsedAsHTMLWarning):
        return BeautifulSoup(html, "lxml")


def read_page(page: Tag, load_resource: LoadResource = lambda _: None) -> list[Block]:
    has_struck_text = remove_struck_text(page, load_resource)
    replace_with_text(page)
    blocks = extract_blocks(page)
    for tag in page.find_all(["img", "image", "iframe", "object", "embed"]):
        if not any(map(_is_hidden, [tag, *tag.parents])):
            blocks += _read_embedded(tag, load_resource)
    return [*blocks, STRUCK_OUT] if has_struck_text else blocks


def _read_embedded(tag: Tag, load_resource: LoadResource) -> list[Block]:
    if tag.name not in ("img", "image"):
        return [Notice("An embedded frame or object was not read.")]
    source = str(tag.get("src") or tag.get("xlink:href") or tag.get("href") or "")
    if inline := _INLINE_PICTURE.match(source):
        with suppress(ValueError):
            return [EmbeddedFile(b64decode(source[inline.end() :]))]
    if data := load_resource(source):
        return [EmbeddedFile(data)]
    is_icon = any(
        str(tag.get(side, "")).isdecimal() and _get_int_attribute(tag, side) < ICON_PIXELS
        for side in ("width", "height")
    )
    if is_icon or tag.has_attr("alt") or source.startswith("cid:"):  # `cid:` is an email's attachment
        return []
    return [Notice("A picture that is linked from another file was not read.")]


def extract_blocks(root: Tag) -> list[Block]:
    blocks: list[Block] = []
    line: list[str] = []
    marker = ""

    def end_line() -> None:
        nonlocal marker
        if text := normalize_text("".join(line)):
            blocks.append(Paragraph(marker + text))
            marker = ""
        line.clear()

    # A stack, since old pages nest unclosed tags deeper than Python recurses. None ends a line.
    stack: list[PageElement | None] = [None, *reversed(root.contents)]
    while stack:
        node = stack.pop()
        if node is None:
            end_line()
        elif type(node) is NavigableString:
            line.append(node)
        elif not isinstance(node, Tag) or _is_hidden(node):
            continue
        elif node.name in HEADINGS:
            end_line()
            blocks.append(Heading(_get_text(node), int(node.name[1])))
        elif node.name == "table" and not node.find(["table", *HEADINGS]):  # otherwise a layout table
            end_line()
            blocks += _parse_table(node)
        elif node.name == "pre":
            end_line()
            blocks += [Paragraph(normalize_text(each)) for each in node.get_text().splitlines()]
        elif node.name == "sup" and _EXPONENT.fullmatch(node.get_text()):
            line.append(to_superscript(node.get_text()))
        elif node.name == "img":
            line.append(f" {node['alt']} " if node.get("alt") else "")
        else:
            if node.name in BLOCK_TAGS:
                end_line()
                stack.append(None)
            if node.name == "ol":
                for number, item in enumerate(
                    node.find_all("li", recursive=False), _get_int_attribute(node, "start")
                ):
                    item["value"] = str(number)
            elif node.name == "li":
                marker = f"{node['value']}. " if node.has_attr("value") else ""
            stack += reversed(node.contents)
    return blocks


def _is_hidden(tag: Tag) -> bool:
    return (
        tag.name in HIDDEN_TAGS or tag.has_attr("hidden") or bool(_HIDDEN.search(str(tag.get("style", ""))))
    )


def _get_text(tag: Tag) -> str:
    return " ".join(block.text for block in extract_blocks(tag) if isinstance(block, Paragraph | Heading))


def _get_int_attribute(tag: Tag, attribute: str) -> int:
    value = str(tag.get(attribute, ""))
    return int(value) if value.isdecimal() else 1


def _parse_table(table: Tag) -> list[Block]:
    rows = [row for row in table.find_all("tr") if not _is_hidden(row)]
    grid: list[dict[int, str]] = [{} for _ in rows]
    marked_row_count = 0
    for index, row in enumerate(rows):
        cells = [cell for cell in row.find_all(["td", "th"]) if not _is_hidden(cell)]
        if marked_row_count == index and (
            row.find_parent("thead") or all(cell.name == "th" for cell in cells)
        ):
            marked_row_count += 1
        column = 0
        for cell in cells:
            while column in grid[index]:
                column += 1
            width = min(_get_int_attribute(cell, "colspan"), MAX_SPAN) or 1
            spanned = dict.fromkeys(range(column, column + width), _get_text(cell))
            for below in grid[index : index + (_get_int_attribute(cell, "rowspan") or 1)]:
                below.update(spanned)
    caption = [Paragraph(_get_text(table.caption))] if table.caption else []
    cells_by_row = [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]
    return [*caption, *build_table_blocks(cells_by_row, marked_row_count)]

"""Reads a PowerPoint presentation. A slide is a page."""

from collections.abc import Iterable, Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from insightflow.documents.parsers.blocks import Block, Heading, Paragraph, ParseRequest, Part, normalize_text
from insightflow.documents.parsers.drawings import (
    GRAPHICS,
    MEDIA,
    get_paragraph_text,
    read_graphic,
    report_struck_text,
)
from insightflow.documents.parsers.equations import Element, get_local_name
from insightflow.documents.parsers.grids import build_table_blocks
from insightflow.documents.parsers.numbering import format_number
from insightflow.documents.parsers.office import open_package, parse_xml
from insightflow.documents.parsers.symbols import CHECK_MARKS, decode_symbols

Shape = Any  # the library tells shapes apart by attributes, not by types

_OMITTED_PLACEHOLDERS = {"SLIDE_NUMBER", "FOOTER", "DATE"}


def parse_file(request: ParseRequest) -> Iterator[Part]:
    slides = pptx.Presentation(open_package(request, "a PowerPoint presentation")).slides
    request.check_pages(len(slides))
    for number, slide in enumerate(slides, 1):
        _unwrap_alternatives(slide.element)
        title = slide.shapes.title
        heading = _get_text(title.element) if title is not None else ""
        shapes = [shape for shape in _iter_in_reading_order(slide.shapes) if shape != title]
        blocks = [block for shape in shapes for block in _read_shape(shape)]
        for element in slide.element.iter("{*}contentPart", "{*}control"):
            blocks += read_graphic(element, slide.part)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            blocks += _read_paragraphs(notes.element)
        blocks += [*_read_comments(slide), *report_struck_text(slide.element)]
        # The deck's title is the parent of every slide. An untitled slide still ends the previous section.
        is_cover = number == 1 and title is not None and title.placeholder_format.type.name == "CENTER_TITLE"
        title_block = Heading(heading, 0 if is_cover else 1)
        yield Part([title_block, *blocks], number, number / len(slides), heading if is_cover else "")


def _unwrap_alternatives(slide: Element) -> None:
    """python-pptx skips shapes in `mc:AlternateContent`, such as those with equations or newer charts."""
    for wrapper in list(slide.iter("{*}AlternateContent")):
        for child in list(wrapper.iterfind("{*}Choice[1]/*")):
            wrapper.addprevious(child)
        wrapper.clear()


def _iter_in_reading_order(shapes: Iterable[Shape]) -> Iterator[Shape]:
    shapes = (shape for shape in shapes if get_local_name(shape.element) != "contentPart")
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _iter_in_reading_order(shape.shapes)
        elif not (shape.is_placeholder and shape.placeholder_format.type.name in _OMITTED_PLACEHOLDERS):
            yield shape


def _get_text(element: Element) -> str:
    return normalize_text(" ".join(map(get_paragraph_text, element.iter("{*}p"))))


def _read_paragraphs(element: Element) -> Iterator[Block]:
    counts: dict[int, int] = {}  # by indent level
    for paragraph in element.iter("{*}p"):
        if not (text := get_paragraph_text(paragraph)):
            continue
        level = int(paragraph.xpath("string(*[local-name()='pPr']/@lvl)") or 0)
        numbering, bullet = paragraph.find("{*}pPr/{*}buAutoNum"), paragraph.find("{*}pPr/{*}buChar")
        counts = {depth: count for depth, count in counts.items() if depth < level + (numbering is not None)}
        if numbering is not None:
            counts[level] = counts.get(level, int(numbering.get("startAt", 1)) - 1) + 1
            text = f"{format_number(counts[level], numbering.get('type', ''))}. {text}"
        elif bullet is not None:
            font = paragraph.xpath("string(*/*[local-name()='buFont']/@typeface)")
            if (mark := decode_symbols(bullet.get("char", ""), font)) in CHECK_MARKS:
                text = f"{mark} {text}"
        yield Paragraph(text)


def _read_shape(shape: Shape) -> Iterator[Block]:
    if getattr(shape, "has_table", False):
        yield from _read_table(shape.table)
        return
    yield from _read_paragraphs(shape.element)
    # An embedded object's picture is only its preview.
    objects = list(shape.element.iter("{*}oleObj"))
    for element in objects or shape.element.iter(*(f"{{*}}{name}" for name in GRAPHICS | MEDIA)):
        yield from read_graphic(element, shape.part)


def _read_table(table: Shape) -> list[Block]:
    grid = [[_get_text(cell._tc) for cell in row.cells] for row in table.rows]
    for r, row in enumerate(table.rows):
        for c, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                for below in grid[r : r + cell.span_height]:
                    below[c : c + cell.span_width] = [grid[r][c]] * cell.span_width
    return build_table_blocks(grid, int(table.first_row and len(set(grid[0])) == len(grid[0])))


def _read_comments(slide: Shape) -> Iterator[Block]:
    for relationship in slide.part.rels.values():
        if relationship.reltype.endswith("/comments"):
            for comment in parse_xml(relationship.target_part.blob).iter("{*}text", "{*}txBody"):
                yield Paragraph(normalize_text(f"Comment: {_get_text(comment) or comment.text or ''}"))

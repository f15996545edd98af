"""Writes a layout as a Word document, with native headings and tables."""

from io import BytesIO

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.parser import OxmlElement
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from insightflow.reports.rendering.layout import FONT_POINTS, TEXT_WIDTH, Block, Layout, is_right_to_left
from insightflow.reports.rendering.tables import Table

# Style name: font size and space before, in multiples of the body's size, and colour.
_STYLES = {
    "Normal": (1, 0, "000000"),
    "Title": (1.8, 0, "000000"),
    "Heading 1": (1.2, 0.9, "2B3F8F"),
    "Caption": (0.78, 0.2, "5C636A"),
    "No Spacing": (0.85, 0, "000000"),
}


def render_word(layout: Layout) -> bytes:
    document = _create_document(layout)
    _set_text(document.add_paragraph(style="Title"), layout.title)
    document.add_paragraph(layout.subtitle, "Caption")
    if layout.summary:
        _set_text(document.add_paragraph(), layout.summary)
    for block in layout.blocks:
        _add_block(document, block, layout)
    queries = [f"{caption}\n{sql}" for caption, sql in layout.queries]
    for heading, entries in (("Sources", layout.references), ("Queries", queries)):
        if entries:
            document.add_heading(heading)
        for entry in entries:
            document.add_paragraph(entry, "Caption")
    output = BytesIO()
    document.save(output)
    return output.getvalue()


def _create_document(layout: Layout) -> Document:
    document = docx.Document()
    properties, page = document.core_properties, document.sections[0]
    properties.title, properties.author, properties.comments = layout.title[:255], "", ""
    page.page_width, page.page_height = Mm(210), Mm(297)
    margin = Inches((Mm(210).inches - TEXT_WIDTH) / 2)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = margin
    points = FONT_POINTS * layout.scale
    for name, (size, space_before, color) in _STYLES.items():
        style = document.styles[name]
        for element in style.element.xpath("w:rPr/w:rFonts | w:rPr/w:szCs"):  # these would override `font`
            element.getparent().remove(element)
        style.font.name, style.font.size = "Arial", Pt(points * size)
        style.font.bold, style.font.color.rgb = size > 1, RGBColor.from_string(color)
        spacing = style.paragraph_format
        spacing.space_before, spacing.line_spacing = Pt(points * space_before), 1.1
        spacing.space_after = Pt(0 if name == "No Spacing" else points * 0.4)
    return document


def _set_text(paragraph: Paragraph, text: str) -> None:
    run = paragraph.add_run(text)
    if is_right_to_left(text):
        paragraph.paragraph_format.element.get_or_add_pPr().insert_element_before(
            OxmlElement("w:bidi"), "w:jc"
        )
        run.font.rtl = True


def _add_block(document: Document, block: Block, layout: Layout) -> None:
    _set_text(document.add_paragraph(style="Heading 1"), block.heading)
    if block.image and layout.has_side_charts:
        grid = document.add_table(rows=1, cols=2)
        grid.autofit = False
        chart_width = layout.chart_width + 0.2  # with the cell's margins
        for column, width in zip(grid.columns, (TEXT_WIDTH - chart_width, chart_width), strict=True):
            column.width = column.cells[0].width = Inches(width)
        text_cell, chart_cell = grid.rows[0].cells
        _set_text(text_cell.paragraphs[0], block.text)
        text_cell.add_paragraph(block.notes, "Caption")
        chart_cell.paragraphs[0].add_run().add_picture(BytesIO(block.image), Inches(layout.chart_width))
        return
    _set_text(document.add_paragraph(), block.text)
    if block.image:
        document.add_picture(BytesIO(block.image), Inches(layout.chart_width))
    elif block.table:
        _add_table(document, block.table)
    if block.notes:
        document.add_paragraph(block.notes, "Caption")


def _add_table(document: Document, table: Table) -> None:
    grid = document.add_table(rows=0, cols=len(table.columns), style="Light List Accent 1")
    lengths = [min(max(map(len, cells)) + 4, 60) for cells in zip(table.columns, *table.rows, strict=True)]
    for column, length in zip(grid.columns, lengths, strict=True):
        column.width = Inches(TEXT_WIDTH * length / sum(lengths))
    for values in (table.columns, *table.rows):
        for cell, value, is_numeric in zip(grid.add_row().cells, values, table.is_numeric, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph.style = document.styles["No Spacing"]
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_numeric else None
            run = paragraph.add_run(value)
            if values is table.columns:
                run.bold, run.font.color.rgb = True, RGBColor(255, 255, 255)

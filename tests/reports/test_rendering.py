import re
from base64 import b64decode
from io import BytesIO

import docx
import pypdfium2
import pytest
from markdown_it import MarkdownIt

from insightflow.reports.rendering import render_report
from insightflow.reports.rendering.layout import build_layout
from insightflow.reports.rendering.tables import format_table
from insightflow.schemas.answers import Chart
from tests.support.reports import build_query, build_report, build_section

MARKUP = '#read("x") <b>bold</b> *a* $x^$ [link](http://example.com) | &amp;'
SALES = build_query(["country", "revenue"], [["France", 1200.5], ["Spain", 80]])


def read_pdf_pages(report):
    document = pypdfium2.PdfDocument(render_report(report, "pdf"))
    return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def test_markup_stays_text_in_every_format():
    query = build_query(["name", "amount"], [[MARKUP, 1], ["null\0byte", 2]])
    report = build_report(
        build_section(text=MARKUP, query=query, display="table"), build_section(query=query), title=MARKUP
    )
    assert " ".join(read_pdf_pages(report)).count("<b>bold</b> *a* $x^$") == 3

    word = docx.Document(BytesIO(render_report(report, "docx")))
    assert word.paragraphs[0].text == MARKUP
    assert [cell.text for cell in word.tables[0].columns[0].cells] == ["Name", MARKUP, "nullbyte"]

    html = MarkdownIt("commonmark").enable("table").render(render_report(report, "md").decode())
    assert "<b>" not in html
    assert "<a " not in html
    assert html.count("<img ") == 1


def test_non_latin_text_is_in_the_pdf_and_the_chart():
    names = ["北京", "서울", "Москва", "กรุงเทพ", "القاهرة", "दिल्ली"]
    report = build_report(
        build_section(text=" ".join(names[:3]), query=build_query(["city", "n"], [[n, 1] for n in names]))
    )
    assert "北京 서울 Москва" in read_pdf_pages(report)[0]
    assert build_layout(report).blocks[0].image


def test_word_and_markdown_hold_the_same_chart_image():
    report = build_report(build_section(query=SALES))
    word = docx.Document(BytesIO(render_report(report, "docx")))
    [image] = word.part.package.image_parts
    assert b64decode(re.search(r"base64,(.+)", render_report(report, "md").decode())[1]) == image.blob


def test_a_page_limit_is_met_without_losing_prose():
    table = build_query(["name", "kind", "amount"], [[f"Name {n}", "Kind", n] for n in range(40)])
    report = build_report(*(build_section(text=f"Finding {n}.", query=table) for n in range(4)))
    assert len(read_pdf_pages(report)) > 1

    [page] = read_pdf_pages(report.model_copy(update={"max_pages": 1}))
    assert "Finding 3." in page
    assert "The table is omitted for length." in page


@pytest.mark.parametrize("kind", ["line", "pie", "scatter", "stacked_bar", "waterfall"])
def test_each_chart_kind_is_drawn(kind):
    query = build_query(["x", "y"], [[1, 5], [2, None], [3, -2]], chart=Chart(kind=kind, x=0, y=[1]))
    assert build_layout(build_report(build_section(query=query))).blocks[0].image.startswith(b"\x89PNG")


def test_a_chart_whose_labels_have_no_font_becomes_a_table():
    [block] = build_layout(
        build_report(build_section(query=build_query(["city", "n"], [["ঢাকা", 1], ["B", 2]])))
    ).blocks
    assert block.image is None
    assert block.table.rows == [["ঢাকা", "1"], ["B", "2"]]


def test_amounts_are_grouped_but_years_are_not():
    table = format_table(build_query(["year", "total"], [[2024, 1234.25], [2025, 7]]))
    assert table.rows == [["2024", "1,234.25"], ["2025", "7.00"]]

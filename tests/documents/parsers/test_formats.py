from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from insightflow.errors import InvalidInput, TooLarge
from tests.support.documents import build_pdf, save_to_bytes

REGIONS = [
    (("North",), "Item | Cost", "Tyres | 410"),
    (("South",), "Item | Cost", "Tyres | 385"),
]


def get_outline(chunks):
    return [(chunk.headings, chunk.table_header, chunk.text) for chunk in chunks]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Müller", "cp1252"),
        ("Herr Müller paid £20 at the café – “twice”.", "cp1252"),
        ("Müller", "utf-8-sig"),
        ("Müller", "utf-16"),
        ("请核对三码信息", "gb18030"),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_text_is_read_as_it_was_saved(read_chunks, name, text, encoding):
    assert [chunk.text for chunk in read_chunks(name, f"{text}\r\n".encode(encoding))] == [text]


def test_invisible_characters_do_not_split_a_word(read_chunks):
    assert read_chunks("a.txt", "\x1b[32mThe of\xadﬁce\u200b\xa0safe\x1b[0m")[0].text == "The office safe"


def test_wrapped_lines_are_joined_and_a_list_is_not(read_chunks):
    text = "Keys\n====\n\nThe spare key to the northern depot is kept in the\nOffice safe.\n\nA: 1\nB: 2"
    assert get_outline(read_chunks("a.txt", text)) == [
        (
            ("Keys",),
            None,
            "Keys\nThe spare key to the northern depot is kept in the Office safe.\nA: 1\nB: 2",
        )
    ]


def test_markdown_rows_keep_their_heading_and_column_names(read_chunks):
    text = "## North\n\n| Item | Cost |\n|--|--|\n| Tyres | 410 |\n\n"
    text += "## South\n\nItem | Cost\n--|--\n**Tyres** | 385\n"
    assert get_outline(read_chunks("a.md", text)) == REGIONS


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown_keeps_numbers_code_and_front_matter(read_chunks, newline):
    text = "---\nowner: Ada\n---\n3. Lock up\n4. Leave\n\n```\nmake  all\n```\n"
    text = text.replace("\n", newline)
    assert [chunk.text for chunk in read_chunks("a.md", text)] == [
        "owner: Ada\n3. Lock up\n4. Leave\nmake all"
    ]


def test_html_gives_what_a_browser_shows(read_chunks):
    html = (
        "<title>Depot</title><style>p {}</style><script>alert(1)</script><nav>Home</nav><!-- note -->"
        "<p>Gate <b>44</b>17<br>Area 5 m<sup>2</sup></p><p hidden>one</p><div style='display: none'>two</div>"
    )
    assert [chunk.text for chunk in read_chunks("a.html", html)] == ["Gate 4417\nArea 5 m²"]


def test_a_filing_table_in_html_loses_its_spacer_columns(read_chunks):
    html = """<p>Results (in millions):</p><table>
      <tr><td></td><td colspan=7>Year ended</td></tr>
      <tr><td></td><td colspan=3>2023</td><td></td><td colspan=3>2022</td></tr>
      <tr><td>Sales</td><td>$</td><td>1,204</td><td></td><td></td><td>$</td><td>998</td><td></td></tr>
      <tr><td>Loss</td><td></td><td>(35</td><td>)</td><td></td><td></td><td>(9</td><td>)</td></tr></table>"""
    assert get_outline(read_chunks("a.html", html))[-1] == (
        (),
        "Results (in millions): Year ended\n| 2023 | 2022",
        "Sales | $1,204 | $998\nLoss | (35) | (9)",
    )


def test_word_rows_keep_their_heading_and_column_names(read_chunks):
    document = docx.Document()
    for region, cost in (("North", "410"), ("South", "385")):
        document.add_heading(region)
        cells = [cell for row in document.add_table(2, 2).rows for cell in row.cells]
        for cell, text in zip(cells, ("Item", "Cost", "Tyres", cost), strict=True):
            cell.text = text
    assert get_outline(read_chunks("a.docx", save_to_bytes(document))) == REGIONS


def test_word_is_read_with_changes_accepted_and_clauses_numbered(read_chunks):
    document = docx.Document()
    document.add_paragraph("Lock up.", "List Number")
    changed = document.add_paragraph("The code is ", "List Number")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>1111</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>4417</w:t></w:r></w:ins>"))
    document.sections[0].footer.paragraphs[0].text = "Call 555 0100"
    assert [chunk.text for chunk in read_chunks("a.docx", save_to_bytes(document))] == [
        "1. Lock up.\n2. The code is 4417",
        "Call 555 0100",
    ]


def test_slides_are_pages_with_their_notes_and_chart_figures(read_chunks):
    deck = pptx.Presentation()
    first = deck.slides.add_slide(deck.slide_layouts[1])
    first.shapes.title.text, first.placeholders[1].text = "Fleet", "Twelve vans"
    first.notes_slide.notes_text_frame.text = "Two are leased."
    data = CategoryChartData()
    data.categories = ["North", "South"]
    data.add_series("Vans", (7, 5))
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9999, 9999, data)
    chunks = read_chunks("a.pptx", save_to_bytes(deck))
    assert [chunk.page for chunk in chunks] == [1, 2]
    assert get_outline(chunks) == [
        (("Fleet",), None, "Fleet\nTwelve vans\nTwo are leased."),
        ((), "| Vans", "North | 7\nSouth | 5"),
    ]


def test_an_email_is_read_with_its_attachments_and_a_bad_one_is_named(read_chunks, parse_parts):
    message, earlier = EmailMessage(), EmailMessage()
    earlier["Subject"] = "Keys"
    earlier.set_content("They are in the safe.")
    message["Subject"], message["From"] = "Für Müller", "ada@example.com"
    message.set_content("See the files.")
    message.add_alternative("<p>See the <i>files</i>.</p>", subtype="html")
    for name, data in (
        ("gate.pdf", build_pdf("The gate code is 4417.")),
        ("locked.pdf", build_pdf("Hidden.", encrypt="secret")),
        ("costs.csv", b"Item;Cost\nTyres;410\n"),
        ("tool.exe", b"MZ"),
    ):
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(earlier)

    assert get_outline(read_chunks("a.eml", message.as_bytes())) == [
        ((), None, "Subject: Für Müller\nFrom: ada@example.com\nSee the files."),
        (("gate.pdf",), None, "gate.pdf\nThe gate code is 4417."),
        (("locked.pdf",), None, "locked.pdf"),
        (("costs.csv",), "Item | Cost", "Tyres | 410"),
        (("tool.exe",), None, "tool.exe"),
        (("Forwarded message",), None, "Forwarded message\nSubject: Keys\nThey are in the safe."),
    ]
    locked, unknown = (part.warning for part in parse_parts("a.eml", message.as_bytes()) if part.warning)
    assert locked.startswith("The attachment locked.pdf was not read. It needs a password.")
    assert "tool.exe is not a kind of file" in unknown


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", b"plain words", "not a PDF"),
        ("a.docx", b"plain words", "not a Word document"),
        ("a.pptx", b"\xd0\xcf\x11\xe0 and so on", "needs a password, or is in an old Office format"),
        ("a.png", b"plain words", "not a picture"),
        ("a.txt", b"\x00\x01\x02\x00\xff", "not text"),
    ],
)
def test_a_file_with_mismatched_content_fails_with_the_reason(parse_parts, name, content, reason):
    with pytest.raises(InvalidInput, match=reason):
        parse_parts(name, content)


def test_an_archive_that_unpacks_past_the_limit_is_refused(parse_parts):
    document = docx.Document()
    document.add_paragraph("word " * 400_000)
    with pytest.raises(TooLarge, match="unpacks to 3 MB and the limit is 1 MB"):
        parse_parts("a.docx", save_to_bytes(document), max_unpacked=1_000_000)

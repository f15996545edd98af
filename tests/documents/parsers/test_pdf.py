import textwrap

import pypdfium2 as pdfium
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.platypus import Paragraph, Table

from insightflow.documents.parsers import pdf as pdf_reader
from insightflow.errors import InvalidInput, TooLarge
from tests.support.documents import HEIGHT, WIDTH, build_pdf, draw_table, draw_text, save_to_bytes

LEFT = (
    "The northern depot opens at six in the morning and takes deliveries until noon, when the "
    "yard is cleared for the afternoon vans that serve the coast and the islands beyond it."
)
RIGHT = (
    "Drivers who arrive after the gates have closed must wait in the outer lane and ring the "
    "night porter, who keeps a list of every trailer that is expected before the next dawn."
)
STATEMENT = [
    ("", "2023", "2022"),
    ("Net sales", "$ 1,204", "$ 998"),
    ("Costs:",),
    ("Restructuring and other charges, net of",),
    ("recoveries", "(35)", "—"),
    ("Grants", "", "12"),
]


def test_a_passage_keeps_its_page_heading_and_unwrapped_text(read_chunks):
    def draw_first_page(canvas):
        draw_text(canvas, "Deliveries", y=120, size=16)
        draw_text(canvas, textwrap.fill(LEFT, 70))

    chunks = read_chunks("a.pdf", build_pdf(draw_first_page, textwrap.fill(RIGHT, 70)))
    assert [(chunk.page, chunk.headings, chunk.text) for chunk in chunks] == [
        (1, ("Deliveries",), f"Deliveries\n{LEFT}"),
        (2, ("Deliveries",), RIGHT),
    ]


@pytest.mark.parametrize("order", ["column by column", "line by line"])
def test_columns_are_read_one_after_the_other(read_chunks, order):
    lines = [
        (index, x, line)
        for x, text in ((60, LEFT), (310, RIGHT))
        for index, line in enumerate(textwrap.wrap(text, 42))
    ]

    def draw_page(canvas):
        for index, x, line in sorted(lines) if order == "line by line" else lines:
            draw_text(canvas, line, x, 150 + 12 * index)

    assert [chunk.text for chunk in read_chunks("a.pdf", build_pdf(draw_page))] == [f"{LEFT}\n{RIGHT}"]


def test_a_statement_keeps_labels_figures_columns_and_unit(read_chunks):
    def draw_page(canvas):
        draw_text(canvas, "Income", y=140, size=16)
        draw_text(canvas, "(in millions)", y=165)
        draw_text(canvas, "Year ended June 30,", 315, 186)
        draw_table(canvas, STATEMENT)

    rows = read_chunks("a.pdf", build_pdf(draw_page))[-1]
    assert rows.headings == ("Income",)
    assert rows.table_header == "(in millions) Year ended June 30,\n| 2023 | 2022"
    assert rows.text.splitlines() == [
        "Net sales | $ 1,204 | $ 998",
        "Costs:",
        "Restructuring and other charges, net of recoveries | (35) | —",
        "Grants |  | 12",
    ]


def test_tables_of_one_shape_keep_their_own_heading_and_header(read_chunks):
    def draw_page(canvas):
        for y, region, year in ((150, "North", "2023"), (230, "South", "2024")):
            draw_text(canvas, region, y=y, font="Helvetica-Bold")
            draw_table(canvas, [("Item", year), ("Tyres", f"{y}.00"), ("Service", "80.00")], y + 18)

    assert [
        (chunk.headings, chunk.table_header, chunk.text)
        for chunk in read_chunks("a.pdf", build_pdf(draw_page))
    ] == [
        (("North",), "Item | 2023", "Tyres | 150.00\nService | 80.00"),
        (("South",), "Item | 2024", "Tyres | 230.00\nService | 80.00"),
    ]


def build_table_page(rows, widths=None, align="TOP"):
    def draw_page(canvas):
        grid = Table([list(map(Paragraph, row)) for row in rows] if widths else rows, widths)
        grid.setStyle([("VALIGN", (0, 0), (-1, -1), align)])
        grid.wrapOn(canvas, WIDTH, HEIGHT)
        grid.drawOn(canvas, 60, 400)

    return draw_page


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_cells_that_wrap_stay_whole_and_in_their_row(read_chunks, align):
    rows = [
        ("Role", "Limit", "Notes"),
        (
            "Regional sales manager for the islands",
            "$5,000",
            "Needs a receipt and the approval of the Finance Director.",
        ),
        ("Driver", "$200", "Fuel only."),
        ("Director", "No limit", "Reviewed by the board every quarter, with all supporting papers."),
    ]
    [chunk] = read_chunks("a.pdf", build_pdf(build_table_page(rows, [100, 70, 220], align)))
    assert [chunk.table_header, *chunk.text.splitlines()] == [" | ".join(row) for row in rows]


@pytest.mark.parametrize(
    ("rows", "has_header"),
    [
        ([("Van", "Driver", "Depot"), ("A", "Ada", "Leeds"), ("B", "Bo", "York")], True),
        ([("Item", "Price"), ("Tyres", "410 EUR"), ("Service", "95 EUR")], True),
        ([("Owner", "Ada Quill"), ("Phone", "555 0100"), ("Opened", "2019")], False),
    ],
)
def test_a_narrow_table_has_a_header_unless_it_is_labels_and_values(read_chunks, rows, has_header):
    [chunk] = read_chunks("a.pdf", build_pdf(build_table_page(rows)))
    lines = [" | ".join(row) for row in rows]
    assert [chunk.table_header, *chunk.text.splitlines()] == (lines if has_header else ["", *lines])


def test_a_table_drawn_column_by_column_keeps_its_rows(read_chunks):
    def draw_page(canvas):
        for x, column in ((60, "Part\nlong bolt\nwing nut"), (200, "Bin\nEast\nWest"), (300, "Count\n4\n9")):
            draw_text(canvas, column, x)

    [chunk] = read_chunks("a.pdf", build_pdf(draw_page))
    assert chunk.table_header == "Part | Bin | Count"
    assert chunk.text == "long bolt | East | 4\nwing nut | West | 9"


@pytest.mark.parametrize("repeated", [True, False])
def test_a_table_keeps_its_header_on_later_pages(read_chunks, repeated):
    def draw_page(index):
        header = [("Part", "Count", "Price")] if repeated or index == 0 else []
        return lambda canvas: draw_table(
            canvas, [*header, (f"Bolt {index}", "4", "1.50"), (f"Nut {index}", "9", "0.20")], 40
        )

    chunks = read_chunks("a.pdf", build_pdf(*map(draw_page, range(4))))
    assert [(chunk.table_header, chunk.text) for chunk in chunks] == [
        ("Part | Count | Price", f"Bolt {index} | 4 | 1.50\nNut {index} | 9 | 0.20") for index in range(4)
    ]


@pytest.mark.parametrize("drawn", [0, 90, 180, 270])
@pytest.mark.parametrize("shown", [0, 90, 180, 270])
def test_a_rotated_page_reads_the_same_and_has_correct_spans(read_chunks, drawn, shown):
    def draw_page(canvas):
        canvas.translate(WIDTH / 2, HEIGHT / 2)
        canvas.rotate(drawn)
        canvas.translate(-WIDTH / 2, -HEIGHT / 2)
        draw_table(canvas, [("Net sales", "1,204", "998"), ("Costs", "(35)", "12")])

    with pdfium.PdfDocument(build_pdf(draw_page)) as document:
        document[0].set_rotation(shown)
        image = document[0].render().to_pil().convert("L").point(lambda grey: 255 * (grey < 128))
        [chunk] = read_chunks("a.pdf", save_to_bytes(document))
    assert chunk.text == "Net sales | 1,204 | 998\nCosts | (35) | 12"
    _, _, lefts, tops, rights, bottoms = zip(*chunk.spans, strict=True)
    ink = [edge / size for edge, size in zip(image.getbbox(), image.size * 2, strict=True)]
    assert [min(lefts), min(tops), max(rights), max(bottoms)] == pytest.approx(ink, abs=0.01)


def test_running_headers_are_kept_once_and_page_numbers_are_removed(read_chunks, monkeypatch):
    monkeypatch.setattr(pdf_reader, "PAGES_PER_OPENING", 5)

    def draw_page(index):
        def draw(canvas):
            draw_text(canvas, "Harbour Freight, call 555 0100", y=30)
            draw_text(canvas, f"Rule {index} applies.")
            draw_text(canvas, f"Page {index} of 12", 270, 770)

        return draw

    get_texts = [chunk.text for chunk in read_chunks("a.pdf", build_pdf(*map(draw_page, range(1, 13))))]
    assert get_texts == ["Harbour Freight, call 555 0100\nRule 1 applies."] + [
        f"Rule {index} applies." for index in range(2, 13)
    ]


def test_a_number_that_counts_up_in_the_margin_is_not_always_a_page_number(read_chunks):
    def draw_page(index):
        return lambda canvas: (
            draw_text(canvas, f"Invoice {index}", y=30),
            draw_text(canvas, "Payment is due."),
        )

    get_texts = [chunk.text for chunk in read_chunks("a.pdf", build_pdf(*map(draw_page, range(17, 21))))]
    assert get_texts == [f"Invoice {index}\nPayment is due." for index in range(17, 21)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Staff may claim the reim-\nbursement of fares.", "Staff may claim the reimbursement of fares."),
        ("A long-term loan is not a long-\nterm lease.", "A long-term loan is not a long-term lease."),
        ("We treat all the short-\nand long leases alike.", "We treat all the short- and long leases alike."),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_is_removed_only_if_it_split_a_word(read_chunks, text, expected):
    assert [chunk.text for chunk in read_chunks("a.pdf", build_pdf(text))] == [expected]


def test_a_footnote_mark_does_not_become_a_digit_of_the_figure(read_chunks):
    def draw_page(canvas):
        text = canvas.beginText(60, 600)
        text.setFont("Helvetica", 10)
        text.textOut("The fleet has 240")
        text.setFont("Helvetica", 6)
        text.setRise(4)
        text.textOut("1")
        canvas.drawText(text)

    assert read_chunks("a.pdf", build_pdf(draw_page))[0].text.replace(" ", "") == "Thefleethas240¹"


def test_what_was_typed_into_a_form_is_read(read_chunks):
    def draw_page(canvas):
        draw_text(canvas, "Name of the driver:")
        canvas.acroForm.textfield(
            name="driver", value="Ada Quill", x=160, y=HEIGHT - 155, height=16, fontSize=10
        )

    assert "Name of the driver: Ada Quill" in read_chunks("a.pdf", build_pdf(draw_page))[0].text


def test_encryption_matters_only_when_a_password_is_needed(read_chunks):
    without_password = StandardEncryption("", ownerPassword="owner", canCopy=0)
    assert read_chunks("a.pdf", build_pdf("Open to all.", encrypt=without_password))[0].text == "Open to all."
    with pytest.raises(InvalidInput, match="needs a password"):
        read_chunks("a.pdf", build_pdf("Locked.", encrypt="secret"))


def test_too_many_pages_are_refused_with_the_limit(parse_parts):
    with pytest.raises(TooLarge, match="3 pages and the limit is 2"):
        parse_parts("a.pdf", build_pdf("a", "b", "c"), max_pages=2)


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_merged_cell_is_repeated_in_each_row_and_column_that_it_spans(read_chunks, align):
    rows = [
        ("Region", "Depot", "Weekday", "Weekend"),
        ("North", "Leeds", "40", "55"),
        ("", "York", "Closed", ""),
        ("South", "Dover", "35", ""),
    ]

    def draw_page(canvas):
        spans = [("SPAN", (0, 1), (0, 2)), ("SPAN", (2, 2), (3, 2))]
        style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), align), *spans]
        grid = Table(rows, 80, style=style)
        grid.wrapOn(canvas, WIDTH, HEIGHT)
        grid.drawOn(canvas, 60, 400)

    [chunk] = read_chunks("a.pdf", build_pdf(draw_page))
    assert chunk.table_header == "Region | Depot | Weekday | Weekend"
    assert chunk.text.splitlines() == [
        "North | Leeds | 40 | 55",
        "North | York | Closed | Closed",
        "South | Dover | 35 |",
    ]

from functools import partial

import pypdfium2 as pdfium
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from insightflow.documents.parsers import formats, ocr
from tests.support.documents import (
    build_pdf,
    build_scanned_page,
    draw_table,
    render_text_image,
    save_to_bytes,
)

WORDS = "The gate code is 4417"


def get_texts(parse_parts):
    return [[block.text for block in part.blocks if block.text] for part in parse_parts]


def test_only_the_scanned_page_goes_to_ocr_and_only_once(create_request, monkeypatch):
    request = create_request(
        "a.pdf", build_pdf("Typed on page one.", build_scanned_page(render_text_image(WORDS)), "")
    )
    expected = [["Typed on page one."], [WORDS], []]
    assert get_texts(formats.parse_file(request)) == expected
    monkeypatch.setattr(ocr, "_load_engine", None)
    assert get_texts(formats.parse_file(request)) == expected


@pytest.mark.parametrize(("angle", "corner"), [(90, (0, 1)), (180, (1, 1))])
def test_a_picture_is_read_in_any_orientation(read_chunks, angle, corner):
    [chunk] = read_chunks("a.png", save_to_bytes(render_text_image(WORDS).rotate(angle, expand=True), "PNG"))
    [span] = chunk.spans
    assert chunk.page == 1
    assert chunk.text == WORDS
    assert (round((span.left + span.right) / 2), round((span.top + span.bottom) / 2)) == corner


def test_a_table_scanned_askew_keeps_its_rows_and_columns(read_chunks):
    rows = [("Item", "2023", "2022"), ("Net sales", "1,204", "998"), ("Other costs", "(35)", "12")]
    with pdfium.PdfDocument(build_pdf(lambda canvas: draw_table(canvas, rows, 40, (220, 290)))) as document:
        image = document[0].render(scale=2.5, crop=(30, 640, 280, 0)).to_pil().rotate(2, fillcolor="white")
    [chunk] = read_chunks("a.png", save_to_bytes(image, "PNG"))
    assert chunk.table_header == "Item | 2023 | 2022"
    assert chunk.text == "Net sales | 1,204 | 998\nOther costs | (35) | 12"


def test_a_page_that_cannot_be_read_is_named(parse_parts):
    parsed_parts = parse_parts(
        "a.pdf", build_pdf("Typed on page one.", build_scanned_page(Image.new("RGB", (200, 200), "grey")))
    )
    assert [part.warning for part in parsed_parts] == [
        None,
        "Page 2 is a picture in which no text could be read.",
    ]


STRUCK_WARNING = "Page 1: Struck-out text was left out."
FONT = ("Helvetica", 12)
# The text, its baseline, and the words that a stroke crosses.
LEASE = [
    ("The tenant may not keep a pet.", 130, "not"),
    ("The deposit is £500 £750 in cash.", 105, "£500"),
    ("Smoking is allowed.", 80, "Smoking is allowed."),
    ("Rent is due every month.", 55, ""),
]
LEASE_WORDS = "The tenant may keep a pet. The deposit is £750 in cash. Rent is due every month."


def draw_lease(canvas, render_mode=0):
    canvas.setPageSize((260, 160))
    for text, y, _ in LEASE:
        canvas.setFont(*FONT)
        canvas.drawString(20, y, text, mode=render_mode)


def render_lease(draw_lines):
    def draw_page(canvas):
        draw_lease(canvas)
        canvas.setLineWidth(0.7)
        draw_lines(canvas)

    with pdfium.PdfDocument(build_pdf(draw_page)) as document:
        return document[0].render(scale=2.5).to_pil().copy()


def draw_strokes(canvas, rise=0):
    for text, y, words in filter(lambda line: line[2], LEASE):
        left = 20 + canvas.stringWidth(text[: text.index(words)], *FONT)
        canvas.line(left, y + 3.3 - rise, left + canvas.stringWidth(words, *FONT), y + 3.3 + rise)


def join_words(parts):
    return " ".join(text for texts in get_texts(parts) for text in texts)


@pytest.mark.parametrize(("rise", "angle"), [(0, 0), (0.7, 1.5)], ids=["printed", "by pen, scanned askew"])
def test_struck_words_in_a_scan_are_left_out(parse_parts, rise, angle):
    image = render_lease(partial(draw_strokes, rise=rise)).rotate(angle, Image.BICUBIC, fillcolor="white")
    parts = parse_parts("a.pdf", build_pdf(build_scanned_page(image)))
    assert join_words(parts) == LEASE_WORDS
    assert parts[0].warning == STRUCK_WARNING


def test_struck_words_are_removed_from_the_text_layer_of_a_scan(parse_parts):
    def draw_page(canvas):
        canvas.drawImage(ImageReader(render_lease(draw_strokes)), 0, 0, 260, 160)
        draw_lease(canvas, render_mode=3)
        canvas.setFont("Helvetica", 4)
        for y in (10, 20, 30):  # enough text that OCR does not run
            canvas.drawString(20, y, "filler " * 12, mode=3)

    parts = parse_parts("a.pdf", build_pdf(draw_page))
    assert join_words(parts).startswith(LEASE_WORDS)
    assert parts[0].warning == STRUCK_WARNING


def test_underlines_and_table_rules_strike_nothing(parse_parts):
    def draw_lines(canvas):
        for text, y, _ in LEASE[:2]:
            canvas.line(20, y - 1.2, 20 + canvas.stringWidth(text, *FONT), y - 1.2)
        canvas.grid([18, 240], [90, 77, 65, 53])

    parts = parse_parts("a.png", save_to_bytes(render_lease(draw_lines), "PNG"))
    assert join_words(parts) == " ".join(text for text, _, _ in LEASE)
    assert parts[0].warning is None


def test_text_under_a_line_across_the_page_is_kept_and_named(parse_parts):
    image = render_lease(lambda canvas: canvas.line(0, 83.3, 260, 83.3))
    parts = parse_parts("a.png", save_to_bytes(image, "PNG"))
    assert "Smoking is allowed" in join_words(parts)
    assert "A line runs through “Smoking is allowed" in parts[0].warning


@pytest.mark.parametrize("font_name", ["Helvetica", "Helvetica-Bold", "Times-Roman"])
def test_small_print_whose_letters_touch_is_not_struck(parse_parts, font_name):
    lines = [f"Nevada Hawaii between receivers {number} 7,095 1,944 4,048 486" for number in range(440, 450)]

    def draw_lines(canvas, render_mode=0):
        canvas.setPageSize((260, 160))
        canvas.setFont(font_name, 4.5)
        for index, text in enumerate(lines):
            canvas.drawString(20 + index / 7, 140 - 12 * index, text, mode=render_mode)

    def draw_page(canvas):
        with pdfium.PdfDocument(build_pdf(draw_lines)) as document:
            canvas.drawImage(ImageReader(document[0].render(scale=200 / 72).to_pil().copy()), 0, 0, 260, 160)
        draw_lines(canvas, render_mode=3)

    parts = parse_parts("a.pdf", build_pdf(draw_page))
    assert join_words(parts) == " ".join(lines)
    assert parts[0].warning is None

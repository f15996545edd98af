"""Form fields, annotations, strike-through, pictures and right-to-left text in PDFs."""

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFString

from tests.support.documents import HEIGHT, build_pdf, draw_table, draw_text, render_text_image, save_to_bytes

BASELINE = HEIGHT - 150
PROSE = "The depot opens at seven and closes at five on each working day of the week.\n" * 4


def add_annotation(canvas, subtype, rectangle, contents=""):
    fields = {"Type": PDFName("Annot"), "Subtype": PDFName(subtype), "Rect": PDFArray(rectangle)}
    canvas._addAnnotation(PDFDictionary(fields | {"Contents": PDFString(contents)}))


def test_form_fields_show_their_values_beside_their_labels(read_text):
    def draw_page(canvas):
        form = canvas.acroForm
        draw_text(canvas, "Approved:")
        form.checkbox(name="yes", x=120, y=BASELINE - 2, size=12)
        draw_text(canvas, "Yes", x=136)
        form.radio(name="no", value="no", selected=True, x=180, y=BASELINE - 2, size=12)
        form.radio(name="no", value="other", x=500, y=10, size=12, annotationFlags="hidden")
        draw_text(canvas, "No", x=196)
        draw_text(canvas, "Name: ______________ Risk: ______________", y=300)
        form.textfield(name="name", value="Müller", x=90, y=HEIGHT - 304, width=78, height=14)
        options = [("Low", "1"), ("High", "2")]
        form.choice(name="risk", value="2", options=options, x=196, y=HEIGHT - 304, width=80, height=14)

    assert read_text("a.pdf", build_pdf(draw_page)) == "Approved: ☐ Yes ☒ No\nName: Müller Risk: High"


@pytest.mark.parametrize("method", ["line", "rectangle", "annotation"])
def test_struck_out_text_is_left_out_with_a_warning(read_text, read_warnings, method):
    def draw_page(canvas):
        draw_text(canvas, "The deposit is £500750 and you may not keep a pet.")
        for prefix, struck in (("The deposit is £", "500"), ("The deposit is £500750 and you may ", "not ")):
            left, width = 60 + canvas.stringWidth(prefix), canvas.stringWidth(struck)
            if method == "line":
                canvas.line(left, BASELINE + 3, left + width, BASELINE + 3)
            elif method == "rectangle":
                canvas.rect(left, BASELINE + 2.5, width, 0.5, stroke=0, fill=1)
            else:
                add_annotation(canvas, "StrikeOut", [left, BASELINE - 2, left + width, BASELINE + 9])

    assert read_text("a.pdf", build_pdf(draw_page)) == "The deposit is £750 and you may keep a pet."
    assert read_warnings("a.pdf", build_pdf(draw_page)) == ["Page 1: Struck-out text was left out."]


def test_underlines_and_grid_lines_strike_nothing(read_text):
    def draw_page(canvas):
        draw_text(canvas, "Underlined")
        canvas.line(60, BASELINE - 1, 60 + canvas.stringWidth("Underlined"), BASELINE - 1)
        draw_text(canvas, "On a grid line", x=100, y=300)
        canvas.line(60, HEIGHT - 297, 400, HEIGHT - 297)

    assert read_text("a.pdf", build_pdf(draw_page)) == "Underlined\nOn a grid line"


def test_comments_and_typed_in_text_are_read_and_ink_is_named(read_text, read_warnings):
    def draw_page(canvas):
        draw_text(canvas, "Fee:")
        add_annotation(canvas, "FreeText", [90, BASELINE - 3, 150, BASELINE + 10], "240")
        add_annotation(canvas, "Text", [300, 300, 320, 320], "Net of VAT")
        add_annotation(canvas, "Ink", [300, 100, 400, 120])

    assert read_text("a.pdf", build_pdf(draw_page)) == "Fee: 240\nComment: Net of VAT"
    assert read_warnings("a.pdf", build_pdf(draw_page)) == ["Page 1: Handwritten marks were not read."]


def test_a_picture_among_plenty_of_text_is_read_once(read_chunks):
    def draw_page(canvas):
        draw_text(canvas, PROSE)
        canvas.drawImage(ImageReader(render_text_image("The gate code is 4417")), 60, 200, 280, 240)

    first, second = read_chunks("a.pdf", build_pdf(draw_page, draw_page))
    assert first.text.endswith("week.\nThe gate code is 4417")
    assert "4417" not in second.text


def test_digits_of_neighbouring_cells_stay_apart(read_chunks):
    def draw_page(canvas):
        draw_table(canvas, [("State", "Long", "Other"), ("Idaho", "52", "19")])
        draw_text(canvas, "Hawaii", y=228)
        canvas.drawString(324, HEIGHT - 228, "00", charSpace=74)

    assert read_chunks("a.pdf", build_pdf(draw_page))[0].text == "Idaho | 52 | 19\nHawaii | 0 | 0"


def build_visual_pdf(glyphs):
    """`glyphs` are drawn from left to right, each mapped to its text by a ToUnicode CMap."""
    codes = {glyph: 32 if glyph == " " else 65 + index for index, glyph in enumerate(dict.fromkeys(glyphs))}
    entries = "".join(f"<{code:02x}> <{glyph.encode('utf-16-be').hex()}>\n" for glyph, code in codes.items())
    cmap = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar\n"
    streams = (
        f"BT /F 12 Tf 60 600 Td <{bytes(map(codes.get, glyphs)).hex()}> Tj ET",
        f"{cmap}{entries}endbfchar endcmap",
    )
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 4 0 R>>>>/Contents 5 0 R>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/ToUnicode 6 0 R>>",
        *(f"<</Length {len(stream)}>>stream\n{stream}\nendstream" for stream in streams),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>"


@pytest.mark.parametrize(
    ("glyphs", "expected"),
    [
        (["ل", "لا", "خ", " ", "ن", "م"], "من خلال"),
        (["ل", "\ufefc", "خ", " ", "ن", "م"], "من خلال"),
        ([*"םולש", " ", *"SQL", " ", *"Server", " ", *"דומע"], "עמוד SQL Server שלום"),
        ([*".לקש", " ", *"1,250.50", " ", *"ריחמ"], "מחיר 1,250.50 שקל."),
        ([*"The", " ", *"greeting", " ", *"םלוע", " ", *"םולש", " ", *"is"], "The greeting שלום עולם is"),
    ],
)
def test_right_to_left_text_is_in_logical_order(read_text, glyphs, expected):
    assert read_text("a.pdf", build_visual_pdf(glyphs)) == expected


@pytest.mark.parametrize(
    "line", ["Склад закрыт в пятницу до 14 часов", "המחסן סגור ביום שישי", "Η αποθήκη κλείνει"]
)
def test_a_scanned_line_in_another_script_is_read_or_named(parse_parts, line):
    image = Image.new("RGB", (900, 260), "white")
    text = f"Notice to all staff\n{line}\nThank you for your patience"
    ImageDraw.Draw(image).text((30, 30), text, "black", ImageFont.truetype("DejaVuSans.ttf", 36), spacing=36)
    [part] = parse_parts("a.png", save_to_bytes(image, "PNG"))
    is_read = any(line in block.text for block in part.blocks)
    assert part.warning == (
        None if is_read else "Page 1 has text that OCR could not read reliably: line 2 of 3."
    )

"""Every supported extension, and the formats that hold other files."""

from email.message import EmailMessage
from io import BytesIO

import docx
import msgforge
import pptx
import pypdfium2 as pdfium
import pytest
import xlsxwriter
from PIL import Image

from insightflow.documents.parsers import blocks
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.documents import FORMATS
from tests.support.documents import build_pdf, render_text_image, save_to_bytes
from tests.support.formats import build_docx, build_epub, build_odt, build_rtf, build_zip, extract_zip

CODE = "The gate code is 4417"


def build_pptx():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = CODE
    return save_to_bytes(deck)


def build_file(extension):
    builders = {
        "pdf": lambda: build_pdf(CODE),
        "word": lambda: build_docx(f"<w:r><w:t>{CODE}</w:t></w:r>"),
        "slides": build_pptx,
        "opendocument": lambda: build_odt(f"<text:p>{CODE}</text:p>"),
        "rtf": lambda: build_rtf(CODE),
        "epub": lambda: build_epub(f"<p>{CODE}</p>"),
        "html": lambda: f"<p>{CODE}</p>",
        "markdown": lambda: CODE,
        "text": lambda: CODE,
        "email": lambda: f"Subject: Gate\n\n{CODE}",
        "outlook": lambda: msgforge.Message(subject="Gate", text_body=CODE).as_bytes(),
        "archive": lambda: build_zip({"gate.txt": CODE}),
        "image": lambda: save_to_bytes(render_text_image(CODE), Image.registered_extensions()[extension]),
    }
    return builders[FORMATS[extension]]()


@pytest.mark.parametrize("extension", [each for each, kind in FORMATS.items() if kind != "spreadsheet"])
def test_every_document_extension_is_read(read_text, extension):
    assert read_text(f"a{extension}", build_file(extension)).splitlines()[-1] == CODE


@pytest.mark.parametrize("extension", [".odt", ".rtf", ".epub", ".msg", ".zip"])
def test_a_file_with_the_wrong_extension_fails_with_the_reason(parse_parts, extension):
    with pytest.raises(InvalidInput, match="It is damaged, or is not a"):
        parse_parts(f"a{extension}", "plain words")


@pytest.mark.parametrize("extension", [".docx", ".pptx"])
def test_strict_office_files_are_read(read_text, extension):
    members = extract_zip(build_file(extension))
    for family in (b"officeDocument", b"wordprocessingml", b"presentationml", b"drawingml"):
        old, new = b"schemas.openxmlformats.org/%s/2006" % family, b"purl.oclc.org/ooxml/%s" % family
        members = {name: data.replace(old, new) for name, data in members.items()}
    assert read_text(f"a{extension}", build_zip(members)) == CODE


def test_an_archive_has_a_section_for_each_file_and_names_the_unread_ones(read_chunks, read_warnings):
    archive = build_zip(
        {
            "Handbook/Leave.md": "# Leave\n\nStaff get 27 days.",
            "__MACOSX/Handbook/._Leave.md": b"\0",
            "../old.zip": build_zip({"gate.txt": CODE}),
            "locked.pdf": build_pdf("Hidden.", encrypt="secret"),
            "tool.exe": b"MZ",
        }
    )
    leave, gate, *_ = read_chunks("a.zip", archive)
    assert leave.headings == ("Handbook/Leave.md", "Leave")
    assert gate.headings == ("../old.zip", "gate.txt")
    assert gate.text.endswith(CODE)
    locked, unknown = read_warnings("a.zip", archive)
    assert locked.startswith("The file locked.pdf was not read. It needs a password.")
    assert unknown == "The file tool.exe is not a kind of file that InsightFlow reads."


def test_archive_limits_count_nested_archives(parse_parts, read_warnings, monkeypatch):
    inner = build_zip({"a.txt": "word " * 120_000})
    [warning] = read_warnings("a.zip", build_zip({"1.zip": inner, "2.zip": inner}), max_unpacked=10**6)
    assert warning.startswith("The file 2.zip was not read. It unpacks to 1 MB")

    nested = build_zip({"gate.txt": CODE})
    for _ in range(blocks.MAX_DEPTH):
        nested = build_zip({"inner.zip": nested})
    assert "nested inside more than 5" in read_warnings("a.zip", nested)[0]

    monkeypatch.setattr(blocks, "MAX_MEMBERS", 2)
    with pytest.raises(TooLarge, match="3 files and the limit is 2"):
        parse_parts("a.zip", build_zip(dict.fromkeys(["a.txt", "b.txt", "c.txt"], CODE)))


def test_an_archive_without_a_supported_file_fails(parse_parts):
    with pytest.raises(InvalidInput, match="holds no file"):
        parse_parts("a.zip", build_zip({"tool.exe": b"MZ"}))


def test_an_epub_is_read_in_spine_order_with_its_stylesheet(read_text):
    first = '<link rel="stylesheet" href="../a.css"/><p>Müller pays £<i class="old">500</i>750</p>'
    book = build_epub(first, "<p>Second</p>", members={"book/a.css": ".old {text-decoration: line-through}"})
    assert read_text("a.epub", book) == "Müller pays £750\nSecond"


def test_an_epub_with_drm_is_refused(parse_parts):
    encryption = '<encryption><CipherReference URI="book/text/chapter%200.xhtml"/></encryption>'
    with pytest.raises(InvalidInput, match="DRM"):
        parse_parts("a.epub", build_epub("x", members={"META-INF/encryption.xml": encryption}))


def test_an_outlook_message_is_read_with_its_recipients_and_attachments(read_text):
    message = msgforge.Message(
        subject="Für Müller",
        html_body="<p>The deposit is £<s>500</s>750.</p>",
        to=[("sales@example.com", "Sales")],
        cc=[("depot@example.com", "Depot")],
    )
    message.attach_bytes("gate.pdf", build_pdf(CODE))
    assert read_text("a.msg", message.as_bytes()).splitlines() == [
        "Subject: Für Müller",
        "To: Sales <sales@example.com>",
        "Cc: Depot <depot@example.com>",
        "The deposit is £750.",
        "gate.pdf",
        CODE,
    ]


def test_a_file_attached_to_a_pdf_is_read(read_text):
    with pdfium.PdfDocument(build_pdf("See the attachment.")) as document:
        document.new_attachment("gate.txt").set_data(CODE.encode())
        assert read_text("a.pdf", save_to_bytes(document)) == f"See the attachment.\ngate.txt\n{CODE}"


def build_illustrated_file(extension, png):
    if extension == ".docx":
        document = docx.Document()
        document.add_paragraph("Typed.")
        document.add_picture(BytesIO(png))
        return save_to_bytes(document)
    if extension == ".pptx":
        deck = pptx.Presentation()
        shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
        shapes.add_textbox(0, 0, 9, 9).text = "Typed."
        shapes.add_picture(BytesIO(png), 0, 99)
        return save_to_bytes(deck)
    if extension == ".odt":
        body = '<text:p>Typed.<draw:frame><draw:image xlink:href="Pictures/a.png"/></draw:frame></text:p>'
        return build_odt(body, members={"Pictures/a.png": png})
    if extension == ".epub":
        return build_epub('<p>Typed.<img src="a.png"/></p>', members={"book/text/a.png": png})
    if extension == ".rtf":
        return build_rtf(rf"Typed.{{\pict\pngblip {png.hex()}}}")
    message = EmailMessage()
    message.set_content('<p>Typed.<img src="cid:a"></p>', subtype="html")
    message.add_related(png, "image", "png", cid="<a>")
    return message.as_bytes()


@pytest.mark.parametrize("extension", [".docx", ".pptx", ".odt", ".epub", ".rtf", ".eml"])
def test_the_text_of_an_embedded_picture_is_read(read_text, extension):
    file = build_illustrated_file(extension, save_to_bytes(render_text_image(CODE), "PNG"))
    assert read_text(f"a{extension}", file) == f"Typed.\n{CODE}"


def test_a_picture_without_text_has_no_warning_and_an_undecodable_one_has(read_warnings):
    blank = save_to_bytes(Image.new("RGB", (200, 200), "grey"), "PNG")
    assert read_warnings("a.odt", build_illustrated_file(".odt", blank)) == []
    [warning] = read_warnings("a.odt", build_illustrated_file(".odt", b"<svg/>"))
    assert warning.startswith("A picture was not read")


def test_a_workbook_in_an_archive_names_its_hidden_sheet_and_unread_formats(read_text, read_warnings):
    file = BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Rates").write_column("A1", ["rate", 0.075])
        hidden_sheet = book.add_worksheet("Salaries")
        hidden_sheet.write_column("A1", ["salary", 91000])
        hidden_sheet.hide()
    archive = build_zip({"rates.xlsx": file.getvalue()})
    assert "91000" not in read_text("a.zip", archive)
    formats_warning, hidden_warning = read_warnings("a.zip", archive)
    assert "Cell formats were not read" in formats_warning
    assert "Salaries is hidden" in hidden_warning

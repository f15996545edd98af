"""Reads a PDF one page at a time, by OCR where a page has no usable text."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from operator import ge

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from insightflow.documents.parsers.attachments import read_attachment
from insightflow.documents.parsers.blocks import STRUCK_OUT, Notice, ParseRequest, Part, normalize_text
from insightflow.documents.parsers.layout.pages import analyze_layout
from insightflow.documents.parsers.layout.runs import Frame, Page
from insightflow.documents.parsers.pdf_annotations import Annotations, read_annotations
from insightflow.documents.parsers.pdf_objects import PageObjects, find_objects, hash_picture
from insightflow.documents.parsers.pdf_text import extract_text_frames
from insightflow.errors import InvalidInput

# PDFium keeps every object that it has parsed until the file is closed.
PAGES_PER_OPENING = 200
# A scan may carry this much real text: a stamp, a page number, a line from a fax machine.
MAX_SCAN_TEXT_LENGTH = 200
MIN_PICTURE_SIZE = (14, 72)  # the shorter and the longer side in points, below which it is an icon

_XFA = Notice("The fields of this XFA form were not read. Print it to PDF, and add that.")
_MACHINE_TITLE = re.compile(r"^\S*$|\.\w{3,4}$|^(microsoft|untitled|powerpoint)\b", re.IGNORECASE)


def parse_file(request: ParseRequest) -> Iterator[Part]:
    with _open_document(request) as document:
        page_count, title = len(document), normalize_text(document.get_metadata_value("Title"))
        is_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    request.check_pages(page_count)
    for part in analyze_layout(
        _iter_pages(request, page_count), page_count, "" if _MACHINE_TITLE.search(title) else title
    ):
        yield replace(part, blocks=[*part.blocks, _XFA]) if is_xfa else part
    with _open_document(request) as document:
        for index in range(document.count_attachments()):
            attachment = document.get_attachment(index)
            name = normalize_text(attachment.get_name())
            kind = request.get_kind(name)
            yield from read_attachment(request, str(index), name, kind, _get_attachment_data(attachment))


def _get_attachment_data(attachment: pdfium.PdfAttachment) -> bytes:
    try:
        return bytes(attachment.get_data())
    except pdfium.PdfiumError:  # a reference to an external file
        return b""


def _open_document(request: ParseRequest) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(request.path)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InvalidInput("It needs a password. Save a copy without one, and add that.") from error
        raise InvalidInput("It is damaged, or is not a PDF.") from error


def _iter_pages(request: ParseRequest, page_count: int) -> Iterator[Page]:
    seen_pictures: set[int] = set()  # a logo on every page is read once
    for start in range(0, page_count, PAGES_PER_OPENING):
        with _open_document(request) as document:
            document.init_forms()
            for number in range(start + 1, min(start + PAGES_PER_OPENING, page_count) + 1):
                try:
                    page, annotations = _load_page(document, number)
                    result = _parse_page(request, page, number, annotations, seen_pictures)
                    page.close()
                except pdfium.PdfiumError:
                    result = Page(number, [], f"Page {number} is damaged and was not read.")
                yield result


def _load_page(document: pdfium.PdfDocument, number: int) -> tuple[pdfium.PdfPage, Annotations]:
    page = document[number - 1]
    annotations = read_annotations(page)
    # An appearance stream is not part of the page's text until it is flattened into it.
    if (
        annotations.needs_flattening
        and raw.FPDFPage_Flatten(page.raw, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS
    ):
        page.close()
        page = document[number - 1]
    return page, annotations


def _parse_page(
    request: ParseRequest,
    page: pdfium.PdfPage,
    number: int,
    annotations: Annotations,
    seen_pictures: set[int],
) -> Page:
    objects = find_objects(page)
    frames, has_struck_text = extract_text_frames(page, objects.lines, annotations)
    notices: list[Notice] = []
    if frames and _is_scan_with_text_layer(page, objects):
        from insightflow.documents.parsers.pdf_scans import find_scanned_strikeouts

        strikeouts, notices = find_scanned_strikeouts(page, frames, _get_render_scale(page))
        if strikeouts:
            annotations.strikeouts += strikeouts
            frames, has_struck_text = extract_text_frames(page, objects.lines, annotations)
    appended = [*annotations.comments, *notices, *[STRUCK_OUT] * has_struck_text]
    character_count = sum(len(run.text) for frame in frames or () for run in frame.runs)
    is_scan = frames is None or (
        character_count <= MAX_SCAN_TEXT_LENGTH and _is_mostly_images(page, objects, character_count > 0)
    )
    if not is_scan:
        new_pictures = _hash_figures(page, objects) - seen_pictures
        if not new_pictures:
            return Page(number, frames or [], appended=appended)
        seen_pictures |= new_pictures
    if frames is not None:  # OCR has no need to read the text layer again, or what is struck out in it
        for text in objects.texts:
            raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    from insightflow.documents.parsers import ocr

    scale = _get_render_scale(page)
    figure = None if is_scan else f"A picture on page {number}"
    recognized = ocr.read_page(request, number, lambda: page.render(scale=scale).to_pil(), figure)
    for frame in recognized.frames:
        _remove_duplicate_runs(frame, frames or [])
    frames = [*(frames or ()), *recognized.frames]
    if is_scan:
        frames.sort(key=lambda frame: -len(frame.runs))
    return Page(number, frames, recognized.warning, [*appended, *recognized.appended])


def _get_render_scale(page: pdfium.PdfPage) -> float:
    from insightflow.documents.parsers import ocr

    return float(min(ocr.DOTS_PER_INCH / 72, ocr.MAX_SIDE_PIXELS / max(page.get_size())))


def _is_scan_with_text_layer(page: pdfium.PdfPage, objects: PageObjects) -> bool:
    if not _is_mostly_images(page, objects, has_text=True):
        return False
    render_modes = list(map(raw.FPDFTextObj_GetTextRenderMode, objects.texts))
    return render_modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(render_modes) / 2


def _is_mostly_images(page: pdfium.PdfPage, objects: PageObjects, has_text: bool) -> bool:
    """Whether most of the text may be in pictures, or in letters drawn as outlines."""
    if not has_text:
        return bool(objects.pictures) or objects.path_segment_count > 100
    width, height = page.get_size()
    covered = sum((right - left) * (top - bottom) for (left, bottom, right, top), _ in objects.pictures)
    return bool(covered > 0.25 * width * height)


def _hash_figures(page: pdfium.PdfPage, objects: PageObjects) -> set[int]:
    """Leaves out icons, and pictures under plenty of text: backgrounds, and scans that were already OCRed."""
    large = [
        (bounds, handle)
        for bounds, handle in objects.pictures
        if all(map(ge, sorted((bounds[2] - bounds[0], bounds[3] - bounds[1])), MIN_PICTURE_SIZE, strict=True))
    ]
    if not large:
        return set()
    with closing(page.get_textpage()) as text_page:
        return {
            hash_picture(handle)
            for bounds, handle in large
            if len(text_page.get_text_bounded(*bounds)) <= MAX_SCAN_TEXT_LENGTH
        }


def _remove_duplicate_runs(recognized: Frame, text_frames: list[Frame]) -> None:
    """Removes OCR runs that overlap the text layer, which is more accurate."""
    boxes = [frame.get_span(run, 0, 0) for frame in text_frames for run in frame.runs]
    retained_runs = []
    for run in recognized.runs:
        span = recognized.get_span(run, 0, 0)
        x, y = (span.left + span.right) / 2, (span.top + span.bottom) / 2
        if not any(box.left <= x <= box.right and box.top <= y <= box.bottom for box in boxes):
            retained_runs.append(run)
    recognized.runs = retained_runs

"""Reads the form fields, comments and markup that lie over a PDF page."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from insightflow.documents.parsers.blocks import Block, Notice, Paragraph, normalize_text
from insightflow.documents.parsers.pdf_objects import Bounds, Handle
from insightflow.documents.parsers.symbols import format_checkbox

_CHECKBOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_INVISIBLE = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NOTICES = {
    raw.FPDF_ANNOT_INK: Notice("Handwritten marks were not read."),
    raw.FPDF_ANNOT_FILEATTACHMENT: Notice("A file attached to a comment was not read."),
}


@dataclass
class Annotations:
    values: list[tuple[Bounds, str]] = field(default_factory=list)  # form fields and typed-in text
    strikeouts: list[Bounds] = field(default_factory=list)
    comments: list[Block] = field(default_factory=list)
    needs_flattening: bool = False  # some have text only in their appearance stream


def read_annotations(page: pdfium.PdfPage) -> Annotations:
    """Hides each annotation that it has read, so that flattening or OCR does not repeat it."""
    annotations = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        handle = raw.FPDFPage_GetAnnot(page.raw, index)
        flags = raw.FPDFAnnot_GetFlags(handle)
        if not flags & _INVISIBLE:
            if _read_annotation(page, handle, annotations):
                raw.FPDFAnnot_SetFlags(handle, flags | raw.FPDF_ANNOT_FLAG_HIDDEN)
            else:
                annotations.needs_flattening = True
        raw.FPDFPage_CloseAnnot(handle)
    return annotations


def _read_annotation(page: pdfium.PdfPage, handle: Handle, annotations: Annotations) -> bool:
    subtype, rectangle = raw.FPDFAnnot_GetSubtype(handle), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(handle, rectangle)
    bounds = _get_bounds([rectangle.left, rectangle.right], [rectangle.bottom, rectangle.top])
    contents = _get_string(partial(raw.FPDFAnnot_GetStringValue, handle, b"Contents"))
    if subtype == raw.FPDF_ANNOT_WIDGET:
        if not page.formenv or (value := _get_field_value(page.formenv.raw, handle)) is None:
            return False
        annotations.values.append((bounds, value))
    elif subtype == raw.FPDF_ANNOT_FREETEXT and contents:
        annotations.values.append((bounds, contents))
    elif contents and subtype not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
        annotations.comments.append(Paragraph(f"Comment: {contents}"))
    if subtype == raw.FPDF_ANNOT_STRIKEOUT:
        count = raw.FPDFAnnot_CountAttachmentPoints(handle)
        annotations.strikeouts += [_get_quadrilateral(handle, index) for index in range(count)] or [bounds]
    elif subtype in _NOTICES:
        annotations.comments.append(_NOTICES[subtype])
    return bool(subtype != raw.FPDF_ANNOT_STAMP)


def _get_field_value(form: Handle, widget: Handle) -> str | None:
    """None if only its appearance has the text: a signature, or a value that a script formats."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _CHECKBOXES:
        return format_checkbox(raw.FPDFAnnot_IsChecked(form, widget))
    if kind in _CHOICES and (
        labels := [
            _get_string(partial(raw.FPDFAnnot_GetOptionLabel, form, widget, index))
            for index in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, index)
        ]
    ):
        return ", ".join(labels)
    is_formatted = raw.FPDFAnnot_HasKey(widget, b"AA") and raw.FPDFAnnot_HasKey(widget, b"AP")
    if is_formatted or kind not in (raw.FPDF_FORMFIELD_TEXTFIELD, *_CHOICES):
        return None
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _get_string(partial(raw.FPDFAnnot_GetFormFieldValue, form, widget))


def _get_quadrilateral(handle: Handle, index: int) -> Bounds:
    points = raw.FS_QUADPOINTSF()
    raw.FPDFAnnot_GetAttachmentPoints(handle, index, points)
    return _get_bounds(
        [points.x1, points.x2, points.x3, points.x4], [points.y1, points.y2, points.y3, points.y4]
    )


def _get_bounds(xs: list[float], ys: list[float]) -> Bounds:
    return min(xs), min(ys), max(xs), max(ys)


def _get_string(fill_buffer: Callable[[Handle, int], int]) -> str:
    buffer = ctypes.create_string_buffer(fill_buffer(None, 0))
    fill_buffer(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return normalize_text(buffer.raw.decode("utf-16-le", "replace"))

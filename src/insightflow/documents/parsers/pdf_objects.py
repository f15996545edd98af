"""Finds the pictures and the thin lines on a PDF page."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

Bounds = tuple[float, float, float, float]  # left, bottom, right and top, in the page's coordinates
Handle = Any  # a pointer into PDFium

MAX_LINE_THICKNESS = 4  # in points


@dataclass
class PageObjects:
    pictures: list[tuple[Bounds, Handle]] = field(default_factory=list)
    lines: list[Bounds] = field(default_factory=list)
    texts: list[Handle] = field(default_factory=list)
    path_segment_count: int = 0


def find_objects(page: pdfium.PdfPage) -> PageObjects:
    objects = PageObjects()
    handles = (
        raw.FPDFPage_GetObject(page.raw, index) for index in range(raw.FPDFPage_CountObjects(page.raw))
    )
    _collect_objects(handles, None, objects)
    return objects


def _collect_objects(
    handles: Iterator[Handle], matrix: pdfium.PdfMatrix | None, objects: PageObjects
) -> None:
    edges = [ctypes.c_float() for _ in range(4)]
    for handle in handles:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            objects.texts.append(handle)
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            form_matrix = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(handle, form_matrix)
            children = [
                raw.FPDFFormObj_GetObject(handle, index)
                for index in range(raw.FPDFFormObj_CountObjects(handle))
            ]
            _collect_objects(
                iter(children),
                pdfium.PdfMatrix.from_raw(form_matrix).multiply(matrix or pdfium.PdfMatrix()),
                objects,
            )
        elif raw.FPDFPageObj_GetBounds(handle, *edges):
            left, bottom, right, top = (edge.value for edge in edges)
            bounds = matrix.on_rect(left, bottom, right, top) if matrix else (left, bottom, right, top)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                objects.pictures.append((bounds, handle))
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                objects.path_segment_count += raw.FPDFPath_CountSegments(handle)
                thickness, length = sorted((bounds[2] - bounds[0], bounds[3] - bounds[1]))
                if thickness <= MAX_LINE_THICKNESS and length > 2 * thickness:
                    objects.lines.append(bounds)


def hash_picture(handle: Handle) -> int:
    buffer = ctypes.create_string_buffer(raw.FPDFImageObj_GetImageDataRaw(handle, None, 0))
    raw.FPDFImageObj_GetImageDataRaw(handle, buffer, len(buffer))
    return hash(buffer.raw)

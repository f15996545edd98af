"""Finds struck-out words in a scan that already has a text layer, which holds them as ordinary text."""

import numpy as np
import pypdfium2 as pdfium

from insightflow.documents.parsers.blocks import Notice
from insightflow.documents.parsers.layout.runs import Frame
from insightflow.documents.parsers.pdf_objects import Bounds
from insightflow.documents.parsers.strikethrough import describe_uncertain_stroke, find_strokes

_PADDING_RATIO = 0.15  # of a run's height, since a text layer is only roughly aligned


def find_scanned_strikeouts(
    page: pdfium.PdfPage, frames: list[Frame], scale: float
) -> tuple[list[Bounds], list[Notice]]:
    """Returns the struck areas of the page, and a notice for each line that may be a rule instead."""
    bitmap = page.render(scale=scale)
    pixels, converter = np.asarray(bitmap.to_pil().convert("L")), bitmap.get_posconv(page)
    strikeouts: list[Bounds] = []
    notices = []
    for frame in frames:
        for run in frame.runs:
            span = frame.get_span(run, 0, 0)
            left, right = span.left * bitmap.width, span.right * bitmap.width
            top, bottom = span.top * bitmap.height, span.bottom * bitmap.height
            padding = _PADDING_RATIO * (bottom - top)
            upper, lower = top - padding, bottom + padding
            corners = np.array([[left, upper], [right, upper], [right, lower], [left, lower]])
            for stroke in find_strokes(pixels, corners, run.text):
                if stroke.is_uncertain:
                    notices.append(describe_uncertain_stroke(run.text))
                    continue
                x0, y0 = converter.to_page(round(left + stroke.left), round(top))
                x1, y1 = converter.to_page(round(left + stroke.right), round(bottom))
                strikeouts.append((min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))
    return strikeouts, notices

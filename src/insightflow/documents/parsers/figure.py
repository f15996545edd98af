"""Runs OCR on an image embedded in a document. An image without text is not an error."""

from collections.abc import Iterator

from PIL import Image

from insightflow.documents.parsers import ocr
from insightflow.documents.parsers.blocks import ParseRequest, Part
from insightflow.documents.parsers.image import load_frame
from insightflow.documents.parsers.layout.pages import analyze_layout

MIN_WIDTH, MIN_HEIGHT = 64, 16  # in pixels: anything smaller is an icon or a rule


def parse_file(request: ParseRequest) -> Iterator[Part]:
    try:
        with Image.open(request.path) as file:
            picture = load_frame(file, 0)
    except OSError, Image.DecompressionBombError:
        yield Part([], warning="A picture was not read: it is a vector drawing, damaged or too large.")
        return
    if picture.width >= MIN_WIDTH and picture.height >= MIN_HEIGHT:
        yield from analyze_layout([ocr.read_page(request, 1, lambda: picture, figure="A picture")], 1)

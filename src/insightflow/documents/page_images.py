"""Renders a page of an image document as JPEG, because browsers cannot display TIFF."""

from io import BytesIO
from pathlib import Path
from threading import Lock

from PIL import Image

from insightflow.documents.parsers.image import load_frame
from insightflow.errors import Conflict, NotFound, TooLarge

MAX_SIDE = 2400
MAX_PIXELS = 40_000_000
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_decode_lock = Lock()  # bounds the memory in use to that of one image


def render_page(path: Path, page: int) -> bytes:
    """`page` counts from 1. The orientation matches that of the citation's boxes."""
    output = BytesIO()
    try:
        with _decode_lock, Image.open(path, formats=_FORMATS) as image:
            image.seek(page - 1)
            image.draft(None, (MAX_SIDE, MAX_SIDE))
            if image.width * image.height > MAX_PIXELS:
                raise TooLarge("The image is too large to show here. Download it instead.")
            frame = load_frame(image, page - 1)
            frame.thumbnail((MAX_SIDE, MAX_SIDE))
            frame.convert("RGB").save(output, "JPEG", quality=90)
    except EOFError as error:
        raise NotFound(f"The image has no page {page}.") from error
    except (OSError, Image.DecompressionBombError) as error:
        raise Conflict("The document is not an image that can be shown.") from error
    return output.getvalue()

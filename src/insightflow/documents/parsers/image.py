"""Reads a picture, or each page of a TIFF, by OCR."""

from collections.abc import Iterator
from functools import partial

from PIL import Image, ImageOps, UnidentifiedImageError

from insightflow.documents.parsers import ocr
from insightflow.documents.parsers.blocks import ParseRequest, Part
from insightflow.documents.parsers.layout.pages import analyze_layout
from insightflow.errors import InvalidInput, TooLarge


def parse_file(request: ParseRequest) -> Iterator[Part]:
    try:
        image = Image.open(request.path)
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 1_000_000
        raise TooLarge(f"It has more than the limit of {limit} megapixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise InvalidInput("It is damaged, or is not a picture.") from error
    with image:
        page_count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        request.check_pages(page_count)
        pages = (
            ocr.read_page(request, index + 1, partial(load_frame, image, index))
            for index in range(page_count)
        )
        yield from analyze_layout(pages, page_count)


def load_frame(image: Image.Image, index: int) -> Image.Image:
    image.seek(index)
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        upright = upright.point(lambda value: value / 256).convert("L")
    # Without a white background, dark text on transparency would be black on black.
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))

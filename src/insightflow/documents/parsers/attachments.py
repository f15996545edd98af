"""Reads a file inside an email, an archive or a PDF as a section of its own."""

from collections.abc import Iterator

from insightflow.documents.parsers import formats
from insightflow.documents.parsers.blocks import Block, Heading, ParseRequest, Part, nest_block

ATTACHMENT_LEVEL = -(10**9)  # above any heading inside an attachment


def read_attachment(
    request: ParseRequest, key: str, name: str, kind: str | None, data: bytes, noun: str = "attachment"
) -> Iterator[Part]:
    """A file that cannot be read becomes a warning, and does not fail its container."""
    pending_heading: list[Block] = [Heading(name, ATTACHMENT_LEVEL)]
    if kind is None:
        yield Part(
            pending_heading, warning=f"The {noun} {name} is not a kind of file that InsightFlow reads."
        )
        return
    try:
        for inner_part in formats.read_inner(request, key, kind, data):
            blocks = [*pending_heading, *map(nest_block, inner_part.blocks)] if inner_part.blocks else []
            pending_heading = [] if blocks else pending_heading
            warning = inner_part.warning and f"In the {noun} {name}: {inner_part.warning}"
            yield Part(blocks, progress=inner_part.progress, warning=warning)
    except Exception as error:  # the libraries raise many types for a damaged file
        yield Part(
            pending_heading, warning=f"The {noun} {name} was not read. {formats.describe_error(error)}"
        )

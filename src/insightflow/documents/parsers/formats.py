"""Chooses the parser for a file, and for each file embedded in it."""

from collections.abc import Iterator
from dataclasses import replace
from errno import EDQUOT, EFBIG, ENOSPC
from hashlib import sha256
from importlib import import_module

from insightflow.documents.parsers.blocks import (
    UNREADABLE,
    Block,
    EmbeddedFile,
    Heading,
    Notice,
    Paragraph,
    ParseRequest,
    Part,
    Table,
    join_warnings,
    nest_block,
)
from insightflow.errors import InsightFlowError

BLOCKS_PER_PART = 500


def parse_file(request: ParseRequest) -> Iterator[Part]:
    """Yields only headings, paragraphs and tables. Each kind has a module of its name, imported lazily."""
    seen_digests: set[str] = set()  # a logo on every slide is read once
    progress = 0.0
    for part in import_module(f"{__package__}.{request.kind}").parse_file(request):
        blocks: list[Block] = []
        warnings, prefix = [part.warning], f"Page {part.page}: " if part.page else ""
        for block in part.blocks:
            if isinstance(block, Notice):
                warnings.append(prefix + block.text)
            elif not isinstance(block, EmbeddedFile):
                blocks.append(block)
            elif (digest := sha256(block.data).hexdigest()) not in seen_digests:
                seen_digests.add(digest)
                for inner_part in _read_embedded(request, digest, block):
                    blocks += [
                        Paragraph(b.text) if isinstance(b, Heading) else nest_block(b)
                        for b in inner_part.blocks
                    ]
                    warnings.append(inner_part.warning and prefix + inner_part.warning)
                    # An empty part resets the parent's no-progress timeout.
                    yield Part([], progress=progress, title=part.title)
        if _has_unreadable(blocks) and UNREADABLE not in (part.warning or ""):
            warnings.append(f"{prefix}Some characters could not be decoded, and appear as {UNREADABLE}.")
        warning = join_warnings(warnings)
        # A long file without pages is split into parts, so that it reports progress.
        for start in range(0, max(len(blocks), 1), BLOCKS_PER_PART):
            end = start + BLOCKS_PER_PART
            progress = part.progress * (min(end / len(blocks), 1) if blocks and part.page is None else 1)
            yield replace(part, blocks=blocks[start:end], progress=progress, warning=warning)


def read_inner(request: ParseRequest, key: str, kind: str, data: bytes) -> Iterator[Part]:
    """Parses `data`, a file inside `request.path`. `key` names its scratch directory."""
    inner = request.create_inner(key, kind)
    inner.path.write_bytes(data)
    try:
        yield from parse_file(inner)
    finally:
        inner.path.unlink()


def _read_embedded(request: ParseRequest, key: str, file: EmbeddedFile) -> Iterator[Part]:
    kind = "figure" if file.suffix is None else request.formats.get(file.suffix.lower())
    if kind is None:
        yield Part([], warning="An embedded object was not read.")
        return
    try:
        yield from read_inner(request, key[:16], kind, file.data)
    except Exception as error:  # the libraries raise many types for a damaged file
        yield Part([], warning=f"An embedded object was not read. {describe_error(error)}")


def _has_unreadable(blocks: list[Block]) -> bool:
    lines = (line for block in blocks for line in (block.rows if isinstance(block, Table) else [block]))
    return any(isinstance(line, Paragraph | Heading) and UNREADABLE in line.text for line in lines)


def describe_error(error: Exception) -> str:
    if isinstance(error, InsightFlowError):
        return error.message
    if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT, EFBIG):
        return f"InsightFlow cannot use its home directory: {error.strerror}."
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return f"It is damaged, or is not the kind of file that its name says ({detail})."

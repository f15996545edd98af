"""The format-independent input and output types of the parsers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple
from zipfile import ZipFile

from insightflow.errors import TooLarge

CELL_BREAK = " | "
MEGABYTE = 1_000_000
MAX_MEMBERS = 5000
MAX_DEPTH = 5  # of files inside files
UNREADABLE = "\ufffd"

_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUPERSCRIPT_SIGNS = str.maketrans("+-−–", "⁺⁻⁻⁻")
_REPLACEMENTS = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"} | {
    # Text labelled Latin-1 uses these codes for Windows-1252 characters, such as the euro sign.
    chr(code): bytes([code]).decode("cp1252", "ignore")
    for code in range(0x80, 0xA0)
}
_ANSI_COLOR_CODE = r"\x1b\[[\d;]*m"
_INVALID_CHARACTERS = re.compile(
    _ANSI_COLOR_CODE + "|[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\ufeff\ud800-\udfffﬀ-ﬆ]"
)


class Span(NamedTuple):
    """The bounding box of characters `start` to `end`, in fractions of the displayed page."""

    start: int
    end: int
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Paragraph:
    text: str
    spans: Sequence[Span] = ()


@dataclass(frozen=True)
class Heading:
    text: str
    level: int  # a heading ends the sections of its own level and above
    spans: Sequence[Span] = ()


@dataclass(frozen=True)
class Table:
    header: str  # the column names, under a caption line if there is one; empty when it has none
    rows: Sequence[Paragraph]


@dataclass(frozen=True)
class EmbeddedFile:
    """`formats.parse_file` replaces it with its content."""

    data: bytes = field(repr=False)
    suffix: str | None = None  # None for a picture


@dataclass(frozen=True)
class Notice:
    """Describes omitted content. `formats.parse_file` moves it to its part's `warning`."""

    text: str


Block = Paragraph | Heading | Table | EmbeddedFile | Notice

STRUCK_OUT = Notice("Struck-out text was left out.")


@dataclass(frozen=True)
class Part:
    """A page, or the whole of a file that has no pages."""

    blocks: Sequence[Block]
    page: int | None = None
    progress: float = 1
    title: str = ""
    warning: str | None = None


@dataclass(frozen=True)
class ParseRequest:
    path: Path
    kind: str
    scratch: Path  # kept until the content is removed, so that OCR is never repeated
    formats: Mapping[str, str] = field(repr=False)
    max_pages: int
    max_unpacked: float
    encoding: str | None = None  # of a text file; None to detect it
    depth: int = 0
    # Shared with inner requests, so that nested archives count against one limit.
    totals: Counter[str] = field(default_factory=Counter, repr=False)

    def create_inner(self, name: str, kind: str) -> ParseRequest:
        """The request for a file found inside this one."""
        if self.depth >= MAX_DEPTH:
            raise TooLarge(f"It is nested inside more than {MAX_DEPTH} other files.")
        scratch = self.scratch / name
        scratch.mkdir(exist_ok=True)
        return replace(self, path=scratch / "original", kind=kind, scratch=scratch, depth=self.depth + 1)

    def get_kind(self, file_name: str) -> str | None:
        return self.formats.get(PurePath(file_name).suffix.lower())

    def check_pages(self, page_count: int) -> None:
        if page_count > self.max_pages:
            raise TooLarge(
                f"It has {page_count:,} pages and the limit is {self.max_pages:,}. "
                "Split it, or raise INSIGHTFLOW_DOCUMENT_PAGES."
            )

    def check_members(self, member_count: int) -> None:
        self.totals["members"] += member_count
        if self.totals["members"] > MAX_MEMBERS:
            raise TooLarge(
                f"It holds {self.totals['members']:,} files and the limit is {MAX_MEMBERS:,}. Split it."
            )

    def check_unpacked(self) -> None:
        # zipfile never yields more than a member declares, so the declared sizes can be trusted.
        with ZipFile(self.path) as archive:
            self.totals["bytes"] += sum(member.file_size for member in archive.infolist())
        if (size := self.totals["bytes"]) > self.max_unpacked:
            raise TooLarge(
                f"It unpacks to {size / MEGABYTE:,.0f} MB and the limit is {self.max_unpacked / MEGABYTE:,g} "
                "MB. Split it, or raise INSIGHTFLOW_DOCUMENT_UNPACKED_MEGABYTES."
            )


def normalize_text(text: str) -> str:
    """One line, without the invisible characters and ligatures that would hide a word from search."""
    return " ".join(_INVALID_CHARACTERS.sub(lambda match: _REPLACEMENTS.get(match[0], ""), text).split())


def to_superscript(mark: str) -> str:
    """Converts a footnote mark or exponent, so that it is not read as a digit of the preceding number."""
    if re.fullmatch(r"[-−–+]\d*", mark.strip()):
        mark = mark.translate(_SUPERSCRIPT_SIGNS)
    return mark.translate(_SUPERSCRIPT_DIGITS)


def join_warnings(warnings: Iterable[str | None]) -> str | None:
    return " ".join(dict.fromkeys(filter(None, warnings))) or None


def format_row(cells: Iterable[str]) -> str:
    return CELL_BREAK.join(normalize_text(cell).replace("|", "¦") for cell in cells).strip()


def join_paragraphs(blocks: Iterable[Paragraph | Heading], separator: str) -> Paragraph:
    texts: list[str] = []
    spans: list[Span] = []
    offset = 0
    for block in blocks:
        texts.append(block.text)
        spans += [Span(span.start + offset, span.end + offset, *span[2:]) for span in block.spans]
        offset += len(block.text) + len(separator)
    return Paragraph(separator.join(texts), spans)


def slice_paragraph(paragraph: Paragraph, start: int, end: int) -> Paragraph:
    """Characters `start` to `end`. Within a line, positions are estimated from the share of characters."""
    spans = []
    for span in paragraph.spans:
        first, last = max(start, span.start), min(end, span.end)
        if first >= last:
            continue
        left, right = span.left, span.right
        step = (right - left) / (span.end - span.start)
        # Text that runs up the page, or a row of several lines, keeps its whole box.
        if step > 0.15 * (span.bottom - span.top):
            left, right = left + step * (first - span.start), left + step * (last - span.start)
        spans.append(
            Span(first - start, last - start, round(left, 4), span.top, round(right, 4), span.bottom)
        )
    return Paragraph(paragraph.text[start:end], spans)


def find_title(blocks: Sequence[Block]) -> str:
    """The opening heading, unless it is only the first of several sections."""
    headings = [block for block in blocks if isinstance(block, Heading) and block.text]
    if headings and headings[0] in blocks[:3] and all(h.level > headings[0].level for h in headings[1:]):
        return headings[0].text
    return ""


def nest_block(block: Block) -> Block:
    """Adapts a block of an embedded file: headings move down one level, and spans are dropped."""
    match block:
        case Table():
            return Table(block.header, [Paragraph(row.text) for row in block.rows])
        case Heading():
            return Heading(block.text, block.level + 1)
        case Paragraph():
            return Paragraph(block.text)
    return block

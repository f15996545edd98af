"""Splits headings, paragraphs and tables into chunks that fit the embedder's window."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from insightflow.documents.index_text import build_context_text
from insightflow.documents.parsers.blocks import (
    Heading,
    Paragraph,
    Part,
    Span,
    Table,
    join_paragraphs,
    slice_paragraph,
)

MAX_HEADINGS = 4
MAX_CAPTION_LENGTH = 200

# Split points for a long text, in order of preference.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (r"(?<=[a-z0-9)%]{2}[.!?]) (?=[^a-z\d])|(?<=[。！？])", r"(?<=[.;:|]) ", " ")
]
_SCALE = re.compile(
    r"\([^()]*\b(?:thousands|millions|billions|000s)\b[^()]*\)|\bin (?:thousands|millions|billions)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Chunk:
    page: int | None
    headings: tuple[str, ...]
    table_header: str | None
    text: str
    spans: Sequence[Span]


class Chunker:
    """Chunks the parts of one file in order, and keeps the heading stack across pages."""

    def __init__(self, count_tokens: Callable[[str], int], limit: int) -> None:
        self._count_tokens = count_tokens
        self._max_tokens = limit
        self._heading_stack: list[Heading] = []
        self._is_first_part = True
        self.title = ""

    def split_part(self, part: Part) -> Iterator[Chunk]:
        if self._is_first_part:
            self.title, self._is_first_part = part.title[:MAX_CAPTION_LENGTH], False
        new_headings: list[Heading] = []  # headings with no content yet
        paragraphs: list[Paragraph] = []
        for block in part.blocks:
            match block:
                case Heading():
                    if paragraphs:
                        yield from self._chunk_paragraphs(part, new_headings, paragraphs)
                        new_headings, paragraphs = [], []
                    self._pop_headings(block.level)
                    if block.text:
                        self._heading_stack.append(block)
                        new_headings.append(block)
                case Paragraph() if block.text:
                    paragraphs.append(block)
                case Table():
                    if paragraphs or any(
                        heading.text not in self._get_headings() for heading in new_headings
                    ):
                        yield from self._chunk_paragraphs(part, new_headings, paragraphs)
                    header = _add_caption(block.header, paragraphs)
                    yield from self._pack_lines(part, block.rows, header)
                    new_headings, paragraphs = [], []
        yield from self._chunk_paragraphs(part, new_headings, paragraphs)

    def _pop_headings(self, level: int) -> None:
        while self._heading_stack and self._heading_stack[-1].level >= level:
            if self._heading_stack.pop().text == self.title:  # the title was only the first section's heading
                self.title = ""

    def _get_headings(self) -> tuple[str, ...]:
        return tuple(heading.text[:MAX_CAPTION_LENGTH] for heading in self._heading_stack[-MAX_HEADINGS:])

    def _chunk_paragraphs(
        self, part: Part, new_headings: list[Heading], paragraphs: list[Paragraph]
    ) -> Iterator[Chunk]:
        # Headings are included in the text, because an answer may quote one.
        return self._pack_lines(
            part, [*(Paragraph(heading.text, heading.spans) for heading in new_headings), *paragraphs], None
        )

    def _pack_lines(self, part: Part, lines: Sequence[Paragraph], header: str | None) -> Iterator[Chunk]:
        if not lines:
            return
        headings = self._get_headings()
        context_tokens = self._count_tokens(build_context_text(self.title, headings, header))
        token_budget = max(self._max_tokens - context_tokens, self._max_tokens // 2)
        fragments = [fragment for line in lines for fragment in self._split_line(line, token_budget)]
        for group in _group_fragments(fragments, token_budget):
            merged = join_paragraphs(group, "\n")
            yield Chunk(part.page, headings, header, merged.text, merged.spans)

    def _split_line(self, line: Paragraph, token_budget: int) -> Iterator[tuple[Paragraph, int]]:
        """`line` and its token count if it fits `token_budget`, else pieces of about equal size."""
        text = line.text
        # A text this long exceeds the budget, so tokenizing it is unnecessary.
        tokens = self._count_tokens(text) if len(text) < 40 * token_budget else len(text)
        if tokens <= token_budget or len(text) < 2:
            yield line, tokens
            return
        piece_count = ceil(tokens / token_budget)
        start, end = _find_boundary(text, len(text) * (piece_count // 2) // piece_count)
        yield from self._split_line(slice_paragraph(line, 0, start), token_budget)
        yield from self._split_line(slice_paragraph(line, end, len(text)), token_budget)


def _find_boundary(text: str, target_offset: int) -> tuple[int, int]:
    for pattern in _BOUNDARIES:
        matches = pattern.finditer(
            text,
            max(target_offset // 3, target_offset - 2000, 1),
            min(target_offset * 5 // 3, target_offset + 2000),
        )
        if best := min(matches, key=lambda match: abs(match.start() - target_offset), default=None):
            return best.span()
    return max(target_offset, 1), max(target_offset, 1)


def _group_fragments(
    fragments: Sequence[tuple[Paragraph, int]], token_budget: int
) -> Iterator[list[Paragraph]]:
    """Groups of about equal size, so that a table's total row is not alone in the last group."""
    remaining_tokens = sum(tokens for _, tokens in fragments)
    group: list[tuple[Paragraph, int]] = []
    group_tokens = 0
    for fragment, tokens in fragments:
        if group and (
            group_tokens + tokens > token_budget
            or (
                remaining_tokens > token_budget
                and group_tokens >= remaining_tokens / ceil(remaining_tokens / token_budget)
            )
        ):
            # A line that introduces the next one moves to the next group.
            last, last_tokens = group[-1]
            is_lead_in = last.text.endswith(":") or (
                last_tokens < 12 and last.text[-1].isalpha() and "|" not in last.text
            )
            deferred_lines = (
                [group.pop()]
                if is_lead_in and len(group) > 1 and last_tokens + tokens <= token_budget
                else []
            )
            yield [line for line, _ in group]
            remaining_tokens -= group_tokens - last_tokens * len(deferred_lines)
            group, group_tokens = deferred_lines, last_tokens * len(deferred_lines)
        group.append((fragment, tokens))
        group_tokens += tokens
    yield [line for line, _ in group]


def _add_caption(header: str, preceding: Sequence[Paragraph]) -> str:
    """Prepends the table's caption and unit to `header`, which every chunk of the table repeats."""
    caption: list[str] = []
    if preceding and len(text := preceding[-1].text) <= MAX_CAPTION_LENGTH and not text.endswith("."):
        caption = [text]
    elif preceding and text.endswith(":") and len(last := text.rsplit(". ", 1)[-1]) <= MAX_CAPTION_LENGTH:
        caption = [last]
    if not _SCALE.search(" ".join([*caption, header])):
        caption += [
            scale for line in preceding[-3:] for scale in _SCALE.findall(line.text[-MAX_CAPTION_LENGTH:])
        ][-1:]
    own_caption, _, column_names = header.rpartition("\n")
    line = " ".join(filter(None, [*caption, own_caption]))
    return f"{line}\n{column_names}" if line else column_names

"""Selects passages within a token budget and renders them with a label on each sentence or table row."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from insightflow.rag.sentences import find_sentence_spans
from insightflow.schemas.answers import Citation
from insightflow.search.keywords import extract_terms

PARTIAL_TABLE_NOTICE = "(Only some rows of a longer table. Do not count, total or rank from them.)"
_LABEL_TOKENS = 3
_MAX_SKIPPED_GROUPS = 3
_BRACKETED_NUMBER = re.compile(r"\[(\d[\d,– -]*)\]")


@dataclass(frozen=True, eq=False)
class Source:
    """A passage of a document or a web page."""

    origin: Citation  # template for the citations of this passage
    text: str
    document_label: str  # unique among the documents of one context
    position: int = 0  # index within its document
    headings: tuple[str, ...] = ()
    table_header: str | None = None  # set if `text` is table rows
    is_partial_table: bool = False  # the table has rows that are not in the context

    @property
    def document_key(self) -> str:
        return self.origin.document_id or self.origin.url or self.document_label

    @property
    def key(self) -> tuple[str, int]:
        return self.document_key, self.position

    @cached_property
    def heading(self) -> str:
        path = " > ".join(dict.fromkeys([self.document_label, *self.headings]))
        page = f", page {self.origin.page}" if self.origin.page else ""
        return path + page + (f", published {self.origin.date}" if self.origin.date else "")

    @cached_property
    def full_text(self) -> str:
        return "\n".join(filter(None, [self.heading, self.table_header, self.text]))

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        if self.table_header is None:
            return find_sentence_spans(self.text)
        return [row.span() for row in re.finditer(r"\S(?:.*\S)?", self.text)]


@dataclass(frozen=True, eq=False)
class Segment:
    """A sentence or table row: the unit that the model cites."""

    label: int
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @cached_property
    def terms(self) -> frozenset[int]:
        return extract_terms(self.text)


class SourceSelector:
    """Tracks the tokens that selected sources use. No source is selected twice."""

    def __init__(self, count_tokens: Callable[[str], int], total_budget: int) -> None:
        self.remaining_budget = total_budget
        self.selected_keys: set[tuple[str, int]] = set()
        self._count_tokens = count_tokens
        self._token_counts: dict[tuple[str, int], int] = {}

    def fits_budget(self, sources: Iterable[Source], budget: int) -> bool:
        return all(total <= budget for total in accumulate(map(self._get_cost, sources)))

    def select_sources(self, groups: Iterable[Sequence[Source]], budget: int) -> list[Source]:
        """Select each group whole, in order, if it fits `budget`. The very first source always fits."""
        selected: list[Source] = []
        budget, skipped_count = min(budget, self.remaining_budget), 0
        for group in groups:
            is_first = not self.selected_keys and len(group) == 1
            if not is_first and not self.fits_budget(group, budget):
                if (skipped_count := skipped_count + 1) >= _MAX_SKIPPED_GROUPS:
                    break
                continue
            for source in group:
                if cost := self._get_cost(source):
                    budget -= cost
                    self.remaining_budget -= cost
                    self.selected_keys.add(source.key)
                    selected.append(source)
        return selected

    def _get_cost(self, source: Source) -> int:
        if source.key in self.selected_keys:
            return 0
        if source.key not in self._token_counts:
            label_tokens = _LABEL_TOKENS * len(source.spans)
            self._token_counts[source.key] = self._count_tokens(source.full_text) + label_tokens
        return self._token_counts[source.key]


class Context:
    """Everything that the model has been shown for one answer."""

    def __init__(self) -> None:
        self.segments: dict[int, Segment] = {}
        self.background: list[str] = []  # evidence that has no citation: memories, earlier results
        self.is_citation_optional = False  # `background` alone may answer the question

    def add_sources(self, sources: Sequence[Source]) -> str:
        """Label `sources` and return their prompt text, grouped by document and sorted by position."""
        document_keys = list(dict.fromkeys(source.document_key for source in sources))
        ordered = sorted(
            sources, key=lambda source: (document_keys.index(source.document_key), source.position)
        )
        blocks = []
        for _, group in groupby(ordered, key=lambda source: (source.heading, source.table_header)):
            section = list(group)
            lines = [
                f"## {_escape_labels(section[0].heading)}",
                _escape_labels(section[0].table_header or ""),
            ]
            lines += map(self._label_segments, section)
            if any(source.is_partial_table for source in section):
                lines.append(PARTIAL_TABLE_NOTICE)
            blocks.append("\n".join(filter(None, lines)))
        return "\n\n".join(blocks)

    def _label_segments(self, source: Source) -> str:
        parts, previous_end = [], 0
        for start, end in source.spans:
            segment = Segment(len(self.segments) + 1, source, start, end)
            self.segments[segment.label] = segment
            separator = "\n" if "\n" in source.text[previous_end:start] else " "
            parts.append(f"{separator}[{segment.label}] {_escape_labels(segment.text)}")
            previous_end = end
        return "".join(parts).lstrip()


def _escape_labels(text: str) -> str:
    """A document's own reference, such as [3], must not read as a label."""
    return _BRACKETED_NUMBER.sub(r"(ref. \1)", text)

"""Chooses the passages that the model reads."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest

from insightflow.auth.callers import Caller
from insightflow.documents.name_matching import label_documents
from insightflow.documents.passages import Passage, SearchableDocument
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.rag.context import Source, SourceSelector
from insightflow.schemas.answers import Citation

_HIT_COUNT = 24
_LEADING_HIT_COUNT = 4  # selected before any hit is expanded
_EXPANDED_HIT_COUNT = 8
_MAX_SHORT_DOCUMENT_PASSAGES = 80
_SECTION_RADIUS = 8  # passages on each side of a hit


class Retriever:
    """Reads the documents that one task may use."""

    def __init__(
        self,
        search: SearchService,
        documents: DocumentService,
        caller: Caller,
        visible: Sequence[SearchableDocument],
    ) -> None:
        self.visible = visible
        self.labels = {document.id: label for label, document in label_documents(visible).items()}
        self._search, self._documents, self._caller = search, documents, caller
        self._passage_counts = {document.id: document.passage_count for document in visible}

    def search_passages(
        self,
        query: str,
        *,
        among: Sequence[SearchableDocument] | None = None,
        preferred_ids: Collection[str] = (),
    ) -> list[Source]:
        hits = self._search.search_documents(
            among or self.visible, query, limit=_HIT_COUNT, preferred_ids=preferred_ids
        )
        return [self._convert_passage(hit.passage) for hit in hits]

    def load_passages(self, document_id: str, positions: Sequence[int] | None = None) -> list[Source]:
        return [
            *map(self._convert_passage, self._documents.list_passages(self._caller, document_id, positions))
        ]

    def select_hits(self, hits: Sequence[Source], selector: SourceSelector, budget: int) -> list[Source]:
        """The best of `hits` within `budget`, with the short document or the section around the first few."""

        def iter_groups() -> Iterator[Sequence[Source]]:
            yield from ([hit] for hit in hits[:_LEADING_HIT_COUNT])
            for hit in hits[:_EXPANDED_HIT_COUNT]:
                yield self._expand_hit(hit, selector, budget)
            yield from ([hit] for hit in hits)

        return self.flag_partial_tables(selector.select_sources(iter_groups(), budget), selector)

    def select_documents(
        self, documents: Sequence[SearchableDocument], query: str, selector: SourceSelector
    ) -> tuple[list[Source], list[SearchableDocument]]:
        """Return the passages of `documents`, and the documents that did not fit whole.

        The shortest goes first, so that the longer ones get the budget that it does not use.
        """
        selected: list[Source] = []
        truncated = []
        for index, document in enumerate(sorted(documents, key=lambda document: document.passage_count)):
            budget = selector.remaining_budget // (len(documents) - index)
            sources = self.load_passages(document.id)
            if not selector.fits_budget(sources, budget):
                truncated.append(document)
                sources = interleave_rankings(
                    [self.search_passages(query, among=[document]), _spread_sections(sources)]
                )
            selected += selector.select_sources(([source] for source in sources), budget)
        return self.flag_partial_tables(selected, selector), truncated

    def flag_partial_tables(self, sources: Sequence[Source], selector: SourceSelector) -> list[Source]:
        """Flag the passages whose table continues in a passage that is not selected."""

        def is_partial(source: Source) -> bool:
            adjacent = (source.position - 1, source.position + 1)
            missing = [n for n in adjacent if (source.document_key, n) not in selector.selected_keys]
            return any(
                (other.table_header, other.headings) == (source.table_header, source.headings)
                for other in self.load_passages(source.document_key, missing)
            )

        return [
            replace(source, is_partial_table=True)
            if source.table_header is not None and is_partial(source)
            else source
            for source in sources
        ]

    def _expand_hit(self, hit: Source, selector: SourceSelector, budget: int) -> list[Source]:
        if self._passage_counts[hit.document_key] <= _MAX_SHORT_DOCUMENT_PASSAGES:
            sources = self.load_passages(hit.document_key)
            if selector.fits_budget(sources, budget // 3):
                return sources
        positions = range(hit.position - _SECTION_RADIUS, hit.position + _SECTION_RADIUS + 1)
        for _, group in groupby(self.load_passages(hit.document_key, positions), key=lambda s: s.heading):
            section = list(group)
            if any(source.key == hit.key for source in section) and selector.fits_budget(
                section, budget // 5
            ):
                return section
        return []

    def _convert_passage(self, passage: Passage) -> Source:
        origin = Citation(
            n=0,
            document=passage.document,
            page=passage.page,
            quote="",
            url=passage.url,
            document_id=passage.document_id,
            passage_id=passage.id,
        )
        label = self.labels[passage.document_id]
        return Source(origin, passage.text, label, passage.position, passage.headings, passage.table_header)


def interleave_rankings(rankings: Iterable[Sequence[Source]]) -> list[Source]:
    """The first of each ranking, then the second of each, without duplicates."""
    merged = filter(None, chain.from_iterable(zip_longest(*rankings)))
    return list({source.key: source for source in merged}.values())


def _spread_sections(sources: Sequence[Source]) -> list[Source]:
    """The first passage of every section, then the second, ordered so that any prefix spans the document."""
    sections = [list(group) for _, group in groupby(sources, key=lambda source: source.heading)]
    return interleave_rankings(_reverse_bits(sections)) if len(sections) > 1 else _reverse_bits(sources)


def _reverse_bits[Item](items: Sequence[Item]) -> list[Item]:
    """The bit-reversal permutation: first, middle, quarters, eighths."""
    return [items[index] for index in sorted(range(len(items)), key=lambda index: f"{index:032b}"[::-1])]

"""Splits web pages into passages and ranks them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from insightflow.llm.reranking.reranker import Reranker
from insightflow.rag.context import Source
from insightflow.rag.sentences import find_sentence_spans
from insightflow.research.providers import Page
from insightflow.schemas.answers import Citation
from insightflow.search.keywords import extract_terms

_CANDIDATE_COUNT = 24
_PASSAGE_CHARACTERS = 700
_PAGE_CHARACTERS = 200_000
_TITLE_CHARACTERS = 150
_TABLE_RULE = re.compile(r"[|:\- ]+")


def split_page(page: Page) -> list[Source]:
    title = page.title[:_TITLE_CHARACTERS]
    published = page.published.isoformat() if page.published else None
    origin = Citation(n=0, document=title, page=None, quote="", url=page.url, date=published)
    lines = [line.strip() for line in page.text[:_PAGE_CHARACTERS].splitlines()]
    sources: list[Source] = []
    for is_table, group in groupby(filter(None, lines), key=lambda line: line.startswith("|")):
        block, header = list(group), None
        if is_table:
            has_header = len(block) > 2 and _TABLE_RULE.fullmatch(block[1])
            block = [row[1:].removesuffix("|").strip() for row in block if not _TABLE_RULE.fullmatch(row)]
            header = block.pop(0) if has_header and block else ""
        for text in _pack_text("\n".join(block), is_table):
            sources.append(Source(origin, text, title, len(sources), table_header=header))
    # A table that spans passages may reach the model only in part.
    table_sizes = Counter(source.table_header for source in sources if source.table_header is not None)
    return [
        replace(s, is_partial_table=table_sizes[s.table_header or ""] > 1 and s.table_header is not None)
        for s in sources
    ]


def rank_passages(query: str, pages: Sequence[Page], reranker: Reranker) -> list[Source]:
    """Reranking is slow and pages are long, so the rarer terms of `query` choose the candidates."""
    query_terms = extract_terms(query)
    matches = {
        source: extract_terms(source.text) & query_terms for page in pages for source in split_page(page)
    }
    frequencies = Counter(term for matched in matches.values() for term in matched)
    ranked = sorted(matches, key=lambda source: -sum(frequencies[term] ** -0.5 for term in matches[source]))
    candidates = ranked[:_CANDIDATE_COUNT]
    if scores := reranker.score_texts(query, [source.full_text for source in candidates]):
        candidates.sort(key=dict(zip(candidates, scores, strict=True)).__getitem__, reverse=True)
    return candidates


def _pack_text(text: str, is_table: bool) -> Iterator[str]:
    """Yield runs of whole sentences or rows. A sentence over twice the passage length is truncated."""
    spans = [row.span() for row in re.finditer(".+", text)] if is_table else find_sentence_spans(text)
    first = 0
    for index, (_, end) in enumerate(spans):
        start = spans[first][0]
        if index + 1 == len(spans) or spans[index + 1][1] - start > _PASSAGE_CHARACTERS:
            passage = text[start:end]
            is_long = len(passage) > 2 * _PASSAGE_CHARACTERS
            yield passage[: 2 * _PASSAGE_CHARACTERS].rsplit(" ", 1)[0] if is_long else passage
            first = index + 1

"""Quotes the passages that name a contributor. Code copies each quotation from its passage."""

import re
from collections.abc import Sequence

from insightflow.documents.passages import Passage
from insightflow.rag.sentences import find_sentence_spans
from insightflow.schemas.answers import Citation

MAX_CITATIONS = 2

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def cite_mentions(passages: Sequence[Passage], member: str, period_labels: str) -> list[Citation]:
    """Quote the sentence that names `member`, and the next. `passages` are in order of relevance.

    A passage that has a year of `period_labels` comes first, and one that has only other years is left out.
    """
    mention = re.compile(rf"(?<![^\W\u3040-\u9fff]){re.escape(member)}(?![^\W\u3040-\u9fff])")
    years = set(_YEAR.findall(period_labels))
    dated: list[tuple[Passage, str]] = []
    undated: list[tuple[Passage, str]] = []
    for passage in passages:
        spans = [] if passage.table_header else find_sentence_spans(passage.text)
        index = next((n for n, span in enumerate(spans) if mention.search(passage.text, *span)), None)
        if index is None:
            continue
        quote = passage.text[spans[index][0] : spans[min(index + 1, len(spans) - 1)][1]]
        passage_years = set(_YEAR.findall(" ".join([passage.title, *passage.headings, passage.text])))
        if passage_years & years:
            dated.append((passage, quote))
        elif not (passage_years and years):
            undated.append((passage, quote))
    return [
        Citation(
            n=number,
            document=passage.document,
            page=passage.page,
            quote=quote,
            url=passage.url,
            document_id=passage.document_id,
            passage_id=passage.id,
        )
        for number, (passage, quote) in enumerate((dated or undated)[:MAX_CITATIONS], 1)
    ]

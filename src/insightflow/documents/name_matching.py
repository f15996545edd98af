"""Document names as labels for a model, and as a field that search matches."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import log
from pathlib import PurePath

from insightflow.documents.passages import SearchableDocument
from insightflow.search.keywords import extract_terms


def label_documents(documents: Sequence[SearchableDocument]) -> dict[str, SearchableDocument]:
    """A unique label for each document: its name, qualified by its collection where that is needed."""
    name_counts = Counter(document.name for document in documents)
    labels: dict[str, SearchableDocument] = {}
    for document in documents:
        is_shared = name_counts[document.name] > 1 and document.collection
        label = f"{document.collection}/{document.name}" if is_shared else document.name
        labels[f"{label} ({document.id[:6]})" if label in labels else label] = document
    return labels


def score_names(query: str, documents: Sequence[SearchableDocument]) -> dict[str, float]:
    """By document id, the IDF-weighted share of the file name's terms that `query` has. Zeros are omitted."""
    # File names often join words: "Blue River" matches BLUERIVER_2023.pdf.
    joined_words = " ".join(map("".join, pairwise(re.findall(r"[^\W\d_]+", query))))
    query_terms = extract_terms(f"{query} {joined_words}")
    frequencies = Counter(term for document in documents for term in _get_name_terms(document.name))
    weights = {term: log(1 + len(documents) / count) for term, count in frequencies.items()}
    scores = {}
    for document in documents:
        name_terms = _get_name_terms(document.name)
        if matched := name_terms & query_terms:
            scores[document.id] = sum(weights[t] for t in matched) / sum(weights[t] for t in name_terms)
    return scores


@lru_cache(maxsize=20_000)
def _get_name_terms(name: str) -> frozenset[int]:
    return extract_terms(re.sub(r"[\W_]+", " ", PurePath(name).stem))

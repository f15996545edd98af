"""Ranks the tables of a schema that is too large for one prompt."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock

import numpy as np

from insightflow.datasources.value_index import fold_text
from insightflow.errors import Unavailable
from insightflow.llm.embedders import Embedder, Vectors
from insightflow.sql.catalog import Catalog, Table, ValueMatch
from insightflow.sql.identifiers import split_words
from insightflow.text2sql.join_graph import get_join_graph

logger = logging.getLogger(__name__)

MAX_RANKED_TABLES = 200
SEED_TABLE_COUNT = 5  # top tables whose neighbors and connecting paths are promoted
COLUMN_WEIGHT = 0.6  # relative to a match in the table's name
DENSE_WEIGHT = 1.0  # this and the following are relative to the best trigram score
VALUE_WEIGHT = 0.5
NEIGHBOR_WEIGHT = 0.3

_embedding_lock = Lock()  # a question waits for the warm-up's vectors instead of computing them again


def rank_tables(
    catalog: Catalog,
    question: str,
    value_matches: Sequence[ValueMatch],
    get_embedder: Callable[[], Embedder],
) -> list[Table]:
    """Return tables by relevance. A table that joins two top-ranked tables is ranked with them."""
    scores = _normalize_scores(_build_trigram_index(catalog).score_tables(question))
    try:
        embedder = get_embedder()
        scores += DENSE_WEIGHT * _normalize_scores(
            embed_tables(catalog, embedder) @ embedder.embed_query(question)
        )
    except Unavailable as error:
        logger.warning("Tables are ranked without embeddings: %s", error.message)
    score_by_key = dict(zip(catalog.by_key, scores.tolist(), strict=True))
    for key, score in {match.table: match.score for match in reversed(value_matches)}.items():
        score_by_key[key] += VALUE_WEIGHT * score

    def sort_keys() -> list[str]:
        return sorted(score_by_key, key=lambda key: -score_by_key[key])[:MAX_RANKED_TABLES]

    graph = get_join_graph(catalog)
    seeds = sort_keys()[:SEED_TABLE_COUNT]
    for key in {neighbor for seed in seeds for neighbor in graph.get_neighbors(seed)}:
        score_by_key[key] += NEIGHBOR_WEIGHT
    ranked: dict[str, None] = {}
    for index, key in enumerate(sort_keys()):
        path = graph.find_shortest_path(ranked, key) if index < 2 * SEED_TABLE_COUNT else None
        ranked |= dict.fromkeys([key, *(end for join in path or () for end in (join.table, join.target))])
    return [catalog.by_key[key] for key in ranked]


def embed_tables(catalog: Catalog, embedder: Embedder) -> Vectors:
    """Return one vector per table. The cache is keyed by names and descriptions, so it survives inserts."""
    with _embedding_lock:
        return _embed_texts(_build_table_texts(catalog), embedder)


class _TrigramIndex:
    """Character trigrams match inflections and abbreviations without a stemmer."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._table_count = len(tables)
        weights: dict[str, dict[int, float]] = defaultdict(dict)
        for index, table in enumerate(tables):
            for text, weight in ((_describe_columns(table), COLUMN_WEIGHT), (_describe_table(table), 1.0)):
                for trigram in _extract_trigrams(text):
                    weights[trigram][index] = weight
        self._postings = {
            trigram: (
                np.array(list(posting)),
                np.array(list(posting.values())) * np.log1p(len(tables) / len(posting)),
            )
            for trigram, posting in weights.items()
        }

    def score_tables(self, question: str) -> Vectors:
        scores = np.zeros(self._table_count, np.float32)
        for trigram in _extract_trigrams(question) & self._postings.keys():
            indices, weights = self._postings[trigram]
            scores[indices] += weights
        return scores


@lru_cache(maxsize=8)
def _build_trigram_index(catalog: Catalog) -> _TrigramIndex:
    return _TrigramIndex(catalog.tables)


@lru_cache(maxsize=8)
def _build_table_texts(catalog: Catalog) -> tuple[str, ...]:
    return tuple(f"{_describe_table(table)}: {_describe_columns(table)}" for table in catalog.tables)


@lru_cache(maxsize=8)
def _embed_texts(texts: tuple[str, ...], embedder: Embedder) -> Vectors:
    return embedder.embed_passages(texts)


def _describe_table(table: Table) -> str:
    return " ".join([*split_words(table.key), table.description]).strip()


def _describe_columns(table: Table) -> str:
    return ", ".join(
        " ".join([*split_words(column.name), column.description]).strip() for column in table.columns
    )


def _extract_trigrams(text: str) -> set[str]:
    padded_words = (f" {fold_text(word)} " for word in set(split_words(text)))
    return {word[start : start + 3] for word in padded_words for start in range(len(word) - 2)}


def _normalize_scores(scores: Vectors) -> Vectors:
    normalized: Vectors = (scores - scores.min()) / (np.ptp(scores) or 1)
    return normalized

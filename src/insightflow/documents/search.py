"""Hybrid passage search: keyword and vector scores are fused, then reranked."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from insightflow.auth.callers import Caller
from insightflow.documents.index_text import build_keyword_text
from insightflow.documents.name_matching import score_names
from insightflow.documents.passages import CONTENT_LABEL, Hit, SearchableDocument
from insightflow.documents.ranking import blend_scores, fuse_scores, merge_rankings
from insightflow.documents.service import DocumentService
from insightflow.errors import InvalidInput, Unavailable
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.reranking.reranker import Reranker
from insightflow.search.base import Index, Matches
from insightflow.settings import Settings

_CANDIDATE_COUNT = 100  # from each ranking
_RERANK_COUNT = 24
# Scores run from 0 to 1, so a preferred document is outranked only by a far better match.
_PREFERENCE_BONUS = 0.4


class SearchService:
    def __init__(
        self, settings: Settings, models: LLMGateway, index: Index, documents: DocumentService
    ) -> None:
        self.reranker = Reranker(settings)
        self._models = models
        self._index = index
        self._documents = documents

    def search(
        self,
        caller: Caller,
        text: str,
        *,
        limit: int,
        sources: Sequence[str] = (),
        conversation_id: str | None = None,
    ) -> list[Hit]:
        if not text.strip():
            raise InvalidInput("There is nothing to search for. Give a word or a question.")
        return self.search_documents(
            self._documents.list_searchable(caller, sources, conversation_id), text, limit=limit
        )

    def search_documents(
        self,
        documents: Sequence[SearchableDocument],
        text: str,
        *,
        limit: int,
        preferred_ids: Collection[str] = (),
    ) -> list[Hit]:
        """Searches `documents`, which must already be authorized for the caller.

        Documents in `preferred_ids` get a bonus. By default, those whose file name best matches `text`.
        """
        count = max(limit, _RERANK_COUNT)
        weights = dict.fromkeys(preferred_ids, 1.0) or score_names(text, documents)
        best_weight = max(weights.values(), default=0)
        preferred = [document for document in documents if weights.get(document.id, -1) >= 0.8 * best_weight]
        if len(preferred) in (0, len(documents)):
            return merge_rankings(self._rank_passages(documents, text, count))[:limit]
        boosted = [
            replace(hit, score=hit.score + _PREFERENCE_BONUS * weights[hit.passage.document_id])
            for hit in self._rank_passages(preferred, text, count)
        ]
        return merge_rankings(self._rank_passages(documents, text, limit), boosted)[:limit]

    def _rank_passages(self, documents: Sequence[SearchableDocument], text: str, count: int) -> list[Hit]:
        if not documents:
            return []
        matches = self._query_index(documents, text, max(count, _CANDIDATE_COUNT))
        fused = fuse_scores(matches)
        passages = self._documents.get_passages(list(fused)[:count], documents)
        reranker_scores = self.reranker.score_texts(
            text, [build_keyword_text(p.title, p.headings, p.table_header, p.text) for p in passages]
        )
        scores = blend_scores([fused[passage.id] for passage in passages], reranker_scores)
        hits = [Hit(p, score, matches.dense.get(p.id)) for p, score in zip(passages, scores, strict=True)]
        return sorted(hits, key=lambda hit: -hit.score)

    def _query_index(self, documents: Sequence[SearchableDocument], text: str, limit: int) -> Matches:
        collection = self._documents.get_index_collection()
        if collection is None:
            return Matches({}, {})
        vector = None
        with suppress(Unavailable):  # keywords need no embedder
            embedder = self._models.get_embedder()
            # During a rebuild the live vectors belong to another model, so only keywords are used.
            vector = embedder.embed_query(text) if embedder.name == collection.embedder else None
        where = {CONTENT_LABEL: [document.content_id for document in documents]}
        try:
            return self._index.search(collection.name, text, vector, limit=limit, where=where)
        except Unavailable:
            if self._documents.get_index_collection() == collection:
                raise
            return self._query_index(documents, text, limit)  # a rebuilt collection has just become live

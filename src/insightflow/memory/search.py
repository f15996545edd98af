"""Ranks one user's memories against a query, through the search index."""

from collections.abc import Sequence
from hashlib import sha256

from insightflow.db.store import Store
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.memory import Memory
from insightflow.search.base import Index, Point

COLLECTION_PREFIX = "memories-"
RANK_FUSION_CONSTANT = 60


class MemorySearch:
    def __init__(self, store: Store, models: LLMGateway, index: Index) -> None:
        self._locks, self._models, self._index = store.locks, models, index

    def rank_memories(self, owner: str, memories: Sequence[Memory], query: str) -> list[Memory]:
        """All of `memories`, best first, by reciprocal rank fusion of keyword and vector search."""
        collection = self._ensure_collection()
        self._add_missing(collection, owner, memories)
        vector = self._models.get_embedder().embed_query(query)
        matches = self._index.search(collection, query, vector, limit=len(memories), where={"owner": [owner]})
        scores: dict[str, float] = {}
        for ranking in (matches.keyword, matches.dense):
            for rank, memory_id in enumerate(ranking):
                scores[memory_id] = scores.get(memory_id, 0) + 1 / (RANK_FUSION_CONSTANT + rank)
        return sorted(memories, key=lambda memory: -scores.get(memory.id, 0))

    def remove_memories(self, memory_ids: Sequence[str]) -> None:
        for collection in self._list_collections() if memory_ids else ():
            self._index.delete(collection, {"memory": memory_ids})

    def _list_collections(self) -> list[str]:
        return [name for name in self._index.list_collections() if name.startswith(COLLECTION_PREFIX)]

    def _ensure_collection(self) -> str:
        """Each embedding model has its own collection, so that vectors never mix."""
        embedder = self._models.get_embedder()
        collection = COLLECTION_PREFIX + sha256(embedder.name.encode()).hexdigest()[:12]
        if self._list_collections() != [collection]:
            with self._locks.acquire("memories"):
                for stale in set(self._list_collections()) - {collection}:
                    self._index.drop(stale)
                self._index.create(collection, embedder.dimensions, ["owner", "memory"])
        return collection

    def _add_missing(self, collection: str, owner: str, memories: Sequence[Memory]) -> None:
        if self._index.count(collection, {"owner": [owner]}) >= len(memories):
            return
        missing = [each for each in memories if not self._index.count(collection, {"memory": [each.id]})]
        vectors = self._models.get_embedder().embed_passages([memory.text for memory in missing])
        points = [
            Point(memory.id, memory.text, {"owner": owner, "memory": memory.id}, vector)
            for memory, vector in zip(missing, vectors, strict=True)
        ]
        self._index.add(collection, points)

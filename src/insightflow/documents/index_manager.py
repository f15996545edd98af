"""Keeps the search index consistent with the store, also after its loss or a change of embedding model."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from threading import Lock

from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.documents.index_text import build_keyword_text
from insightflow.documents.passages import CONTENT_LABEL, IndexCollection
from insightflow.documents.repository.contents import ContentRepository, StoredPassage
from insightflow.documents.repository.index_collections import (
    NO_EMBEDDER,
    IndexCollectionRepository,
    IndexCollectionRow,
)
from insightflow.errors import Unavailable
from insightflow.llm.embedders import Embedder
from insightflow.llm.gateway import LLMGateway
from insightflow.search.base import Index, Point, Vectors

_BATCH_SIZE = 256


class IndexManager:
    """Search uses the live collection. New vectors go to the target collection, and keywords go to both.

    The two differ while a new embedding model catches up. If processes have different models, the one that
    started last chooses the target.
    """

    def __init__(
        self, store: Store, index: Index, lock: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._collections = IndexCollectionRepository(store)
        self._contents = ContentRepository(store)
        self._index = index
        self._lock = lock
        self._open_lock = Lock()
        self._embedder_name = ""
        self._target: IndexCollection | None = None

    def get_live(self) -> IndexCollection | None:
        rows = self._collections.list_all()
        return next((IndexCollection(row.name, row.embedder) for row in rows if row.live), None)

    def open_target(self, embedder: Embedder, check_cancelled: Callable[[], None]) -> IndexCollection | None:
        """`embedder`'s collection, with every passage's keywords. None if this process is overruled."""
        with self._open_lock:
            self._embedder_name = embedder.name
            if self._target and self._target.embedder == embedder.name and self.is_target(self._target):
                return self._target
            with self._lock():
                if self.is_overruled():
                    return None
                collection = self._create_target(embedder.name, embedder.dimensions)
            self._repair_collection(collection, check_cancelled)
            self._target = collection
            return collection

    def open_for_keywords(self, models: LLMGateway, check_cancelled: Callable[[], None]) -> Embedder | None:
        """Ensures a collection for keywords. Returns the embedder, or None if it is unavailable."""
        try:
            embedder = models.get_embedder()
            self.open_target(embedder, check_cancelled)
        except Unavailable:
            with self._open_lock:
                with self._lock():
                    collection = None if self._list_existing() else self._create_target(NO_EMBEDDER, 1)
                if collection:
                    self._repair_collection(collection, check_cancelled)
            return None
        return embedder

    def is_overruled(self) -> bool:
        """Whether a live process that started after this one has chosen another embedding model."""
        return bool(self._embedder_name) and self._collections.has_newer_target(self._embedder_name)

    def is_target(self, collection: IndexCollection) -> bool:
        return self._collections.is_target(collection.name)

    def add_points(self, title: str, passages: Sequence[StoredPassage]) -> None:
        points = _build_points(title, passages)
        for name in self._list_existing():
            self._index.add(name, points)

    def set_vectors(self, collection: IndexCollection, passage_ids: Sequence[str], vectors: Vectors) -> None:
        self._index.set_vectors(collection.name, passage_ids, vectors)

    def delete_points(self, content_id: str) -> None:
        for name in self._list_existing():
            self._index.delete(name, {CONTENT_LABEL: [content_id]})

    def count_vectors(self, collection: IndexCollection, *content_ids: str) -> int:
        return self._index.count(collection.name, {CONTENT_LABEL: [*content_ids]}, with_vectors=True)

    def make_live(self, collection: IndexCollection) -> None:
        """Switches search to `collection`, if it is still the target, and drops the others."""
        with self._lock():
            others = [row.name for row in self._collections.list_all() if row.name != collection.name]
            if others and self.is_target(collection):
                self._collections.set_live(collection.name)
                for name in others:
                    self._drop_collection(name)

    def repair_content(self, collection: IndexCollection, content_id: str) -> bool:
        """Restores missing points and queues missing vectors. Returns whether it added any points."""
        with self._lock():
            content = self._contents.get_content(content_id)
            if not (content and content.readable and self.is_target(collection)):
                return False
            if self.count_vectors(collection, content_id) == content.passages:
                return False
            self._contents.restart_embedding(content_id)
            if self._index.count(collection.name, {CONTENT_LABEL: [content_id]}) == content.passages:
                return False
            for start in range(0, content.passages, _BATCH_SIZE):
                passages = self._contents.list_passages(content_id, start, _BATCH_SIZE)
                self._index.add(collection.name, _build_points(content.title, passages))
            return True

    def _repair_collection(self, collection: IndexCollection, check_cancelled: Callable[[], None]) -> None:
        contents = self._contents.list_readable()
        complete = {content.id: content.passages for content in contents if content.status == "complete"}
        if self.count_vectors(collection, *complete) == sum(complete.values()):
            contents = [content for content in contents if content.id not in complete]
        for content in contents:
            check_cancelled()
            self.repair_content(collection, content.id)

    def _list_existing(self) -> list[str]:
        """The names of the collections that are in both the store and the index."""
        indexed_names = self._index.list_collections()
        return [row.name for row in self._collections.list_all() if row.name in indexed_names]

    def _drop_collection(self, name: str) -> None:
        self._index.drop(name)
        self._collections.delete_collection(name)

    def _create_target(self, embedder: str, dimensions: int) -> IndexCollection:
        """Reuses a matching collection, and drops any other unless search still depends on it."""
        existing_names = self._list_existing()
        name, is_other_live = f"passages_{new_id()}", False
        for row in self._collections.list_all():
            if (row.embedder, row.dimensions) == (embedder, dimensions):
                name = row.name
            elif row.live and row.name in existing_names and row.embedder != embedder:
                is_other_live = True
            else:
                self._drop_collection(row.name)
        self._collections.set_target(IndexCollectionRow(name, embedder, dimensions, live=not is_other_live))
        self._index.create(name, dimensions, [CONTENT_LABEL])
        return IndexCollection(name, embedder)


def _build_points(title: str, passages: Sequence[StoredPassage]) -> list[Point]:
    return [
        Point(
            p.id, build_keyword_text(title, p.headings, p.table_header, p.text), {CONTENT_LABEL: p.content_id}
        )
        for p in passages
    ]

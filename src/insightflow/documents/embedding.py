"""The second indexing job: embeds passages while no question needs the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from time import monotonic

import numpy as np

from insightflow.db.tables.base import now
from insightflow.documents.content_store import EMBED_JOB, Superseded
from insightflow.documents.index_text import build_dense_text
from insightflow.documents.passages import IndexCollection
from insightflow.documents.reparsing import advance_reparse
from insightflow.documents.repository.contents import UNPARSED, Content
from insightflow.documents.worker import ContentWorker
from insightflow.errors import Unavailable

_SAVE_BATCH_SIZE = 64
# Each call embeds passages of similar length, because padding costs as much as text.
# A question waits for one call at most.
_EMBED_BATCH_SIZE = 8
_MAX_PASSAGES_PER_CLAIM = 512  # a longer file then moves to the back of the queue
_PARSER_WAIT_SECONDS = 10


class EmbeddingWorker(ContentWorker):
    job_kind = EMBED_JOB
    concurrency = 1
    _wait_timed_out_at = float("-inf")

    def _drain_queue(self) -> None:
        collection = None
        if self._contents.has_status("searchable", "complete"):
            # Queues the vectors that a lost index or a new model needs. Search reports a missing embedder.
            with suppress(Unavailable):
                collection = self._open_target()
        # Checked before each claim, which would block a process that can embed the file.
        while not self._index.is_overruled() and self._embed_next():
            pass
        # The last file that a new model had to embed may have been deleted.
        if collection and not self._contents.has_missing_vectors():
            self._index.make_live(collection)
        advance_reparse(self._content_store)

    def _embed_next(self) -> bool:
        """Returns whether a content was waiting."""
        self._wait_for_parser()
        with self._content_store.claim_next("embed:", "searchable") as content:
            if content is None:
                return False
            with self._record_failure(content):
                if collection := self._open_target():
                    self._embed_content(content, collection)
        return True

    def _open_target(self) -> IndexCollection | None:
        return self._index.open_target(self._models.get_embedder(), self._jobs.raise_if_stopping)

    def _wait_for_parser(self) -> None:
        """Parsing has priority over embedding, with a timeout so that a long scan cannot starve it."""
        self._jobs.raise_if_stopping()
        if monotonic() < self._wait_timed_out_at + _PARSER_WAIT_SECONDS:
            return
        deadline = monotonic() + _PARSER_WAIT_SECONDS
        while self._contents.has_status(*UNPARSED) and self._contents.has_status("searchable"):
            if monotonic() > deadline:
                self._wait_timed_out_at = monotonic()
                return
            self._jobs.sleep(0.1)

    def _embed_content(self, content: Content, collection: IndexCollection) -> None:
        # Vectors are saved in passage order, so their count is the position to resume from.
        start = self._index.count_vectors(collection, content.id)
        end = min(start + _MAX_PASSAGES_PER_CLAIM, content.passages)
        for batch_start in range(start, end, _SAVE_BATCH_SIZE):
            self._embed_batch(content, collection, batch_start)
        with self._lock_current(content, collection):
            vector_count = self._index.count_vectors(collection, content.id)
            if vector_count < end:
                # The collection may have been created while another process was parsing the file.
                if self._index.repair_content(collection, content.id):
                    return
                raise Unavailable("The index lost some of its passages. Restart InsightFlow to rebuild it.")
            if vector_count < content.passages:
                self._contents.update_content(content, queued_at=now())
                return
            if not self._contents.has_status("searchable", excluded_id=content.id):
                self._index.make_live(collection)
            self._contents.update_content(content, status="complete", progress=1, error=None)

    @contextmanager
    def _lock_current(self, content: Content, collection: IndexCollection) -> Iterator[None]:
        with self._content_store.lock_current(content):
            if not self._index.is_target(collection):
                raise Superseded
            yield

    def _embed_batch(self, content: Content, collection: IndexCollection, start: int) -> None:
        passages = self._contents.list_passages(content.id, start, _SAVE_BATCH_SIZE)
        texts = {p.id: build_dense_text(content.title, p.headings, p.table_header, p.text) for p in passages}
        passage_ids = sorted(texts, key=lambda passage_id: len(texts[passage_id]))
        vectors = []
        for batch in batched(passage_ids, _EMBED_BATCH_SIZE, strict=False):
            self._models.priority.wait_until_idle()
            self._jobs.raise_if_stopping()
            vectors.append(self._models.get_embedder().embed_passages([texts[id] for id in batch]))
        with self._lock_current(content, collection):
            self._index.set_vectors(collection, passage_ids, np.concatenate(vectors))
            self._contents.update_content(
                content, progress=(start + len(passages)) / content.passages, error=None
            )

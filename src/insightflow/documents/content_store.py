"""Keeps each content consistent across the store, the search index and the file store."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from insightflow.db.store import Store
from insightflow.documents.files import FileStore
from insightflow.documents.index_manager import IndexManager
from insightflow.documents.repository.contents import Content, ContentRepository
from insightflow.schemas.documents import DocumentStatus
from insightflow.search.base import Index
from insightflow.settings import Settings

# Each is both a job kind and the store signal that starts the job.
PARSE_JOB = "read_documents"
EMBED_JOB = "embed_documents"
_MAX_CLAIM_CANDIDATES = 20  # a worker that claims one of these goes on to the rest of the queue


class Superseded(Exception):
    """The content was deleted or requeued while a job was working on it."""


class ContentStore:
    def __init__(self, settings: Settings, store: Store, index: Index) -> None:
        self.store = store
        # Held across each change to the store, the index and the files, so that a job cannot write
        # a passage back just after its deletion.
        self.lock = partial(store.locks.acquire, "documents")
        self.repository = ContentRepository(store)
        self.files = FileStore(store, settings.document_megabytes)
        self.index = IndexManager(store, index, self.lock)

    def wake_workers(self, *job_kinds: str) -> None:
        """Starts each job in every process."""
        for job_kind in job_kinds:
            with self.store.write(signal=job_kind):
                pass

    @contextmanager
    def claim_next(self, lock_prefix: str, *statuses: DocumentStatus) -> Iterator[Content | None]:
        """Locks the oldest content in one of `statuses` that no live process holds under `lock_prefix`."""
        locks = self.store.locks
        claimed_ids = [name.removeprefix(lock_prefix) for name in locks.list_held_locks(lock_prefix)]
        for content_id in self.repository.list_queued_ids(
            statuses, excluded_ids=claimed_ids, limit=_MAX_CLAIM_CANDIDATES
        ):
            with locks.try_acquire(lock_prefix + content_id) as is_acquired:
                if (
                    is_acquired
                    and (content := self.repository.get_content(content_id))
                    and content.status in statuses
                ):
                    yield content
                    return
        yield None

    def require_current(self, content: Content) -> None:
        if not self.repository.is_current(content):
            raise Superseded

    @contextmanager
    def lock_current(self, content: Content) -> Iterator[None]:
        """Holds `lock`. Raises `Superseded` if `content.run` is no longer current."""
        with self.lock():
            self.require_current(content)
            yield

    def delete_unreferenced(self, content_ids: Iterable[str | None] | None = None) -> None:
        """Deletes the contents that no document refers to, among `content_ids` or, by default, among all.

        The row is deleted last: after a crash, it tells the next sweep what remains to be deleted.
        """
        with self.lock():
            if not (unreferenced_ids := self.repository.list_unreferenced_ids(content_ids)):
                return
            self.repository.mark_deleting(unreferenced_ids)
            for content_id in unreferenced_ids:
                self.index.delete_points(content_id)
                self.files.delete_file(content_id)
                self.repository.delete_content(content_id)
        self.repository.truncate_wal()

    @contextmanager
    def withdraw_passages(self, document_id: str) -> Iterator[None]:
        """Removes a spreadsheet's passages from search. They are rebuilt from its tables after the block.

        They are removed first, so that a crash can never leave a hidden column searchable.
        """
        with self.lock():
            content_ids = self.repository.list_version_ids(document_id)
            for content_id in content_ids:
                self.index.delete_points(content_id)
            self.repository.reset_to_unparsed(content_ids)
            self.wake_workers(PARSE_JOB)  # the job waits for the lock before it parses
            yield

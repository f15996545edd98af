"""The base of the jobs that drain the queue of contents, in every process."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock, Semaphore
from typing import ClassVar

from sqlalchemy.exc import OperationalError

from insightflow.db.tables.base import new_id
from insightflow.documents.content_store import ContentStore, Superseded
from insightflow.documents.repository.contents import Content
from insightflow.errors import InsightFlowError, Unavailable
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway

log = logging.getLogger(__name__)


class ContentWorker(ABC):
    """The `contents` table is the queue, because a job per file would cost more than parsing a small one."""

    job_kind: ClassVar[str]
    concurrency: ClassVar[int]

    def __init__(self, content_store: ContentStore, jobs: JobQueue, models: LLMGateway) -> None:
        self._content_store = content_store
        self._contents = content_store.repository
        self._index = content_store.index
        self._jobs = jobs
        self._models = models
        self._slots = Semaphore(self.concurrency)
        self._submit_lock = Lock()  # held from when a job is submitted until it has a slot
        jobs.register_handler(self.job_kind, self._run_job)

    def listen_for_jobs(self) -> AbstractContextManager[None]:
        """Submits a job on each `ContentStore.wake_workers`, unless one is already waiting."""
        return self._content_store.store.signals.listen(self.job_kind, self._submit_job)

    @abstractmethod
    def _drain_queue(self) -> None: ...

    def _submit_job(self) -> None:
        submit_lock = self._submit_lock
        if not self._jobs.stopping.is_set() and submit_lock.acquire(blocking=False):
            try:
                self._jobs.submit(self.job_kind, new_id())
            except BaseException:
                submit_lock.release()
                raise

    def _run_job(self, _: str) -> None:
        with self._slots:
            self._submit_lock = Lock()
            self._drain_queue()

    @contextmanager
    def _record_failure(self, content: Content) -> Iterator[None]:
        """Stores an exception as the content's error, so that the job continues with the next content."""
        try:
            yield
        except Superseded:
            pass
        except Exception as error:
            self._jobs.raise_if_stopping()  # an error during shutdown is not recorded against the file
            match error:
                case InsightFlowError():
                    log.warning("Indexing content %s failed: %s", content.id, error.message)
                    # `DocumentReader` shows the message of a transient failure to admins only.
                    reason = error.told(is_admin=isinstance(error, Unavailable))
                case OperationalError():
                    reason = f"InsightFlow cannot write to its database: {error.orig}. Is the disk full?"
                case OSError():
                    reason = f"InsightFlow cannot use its home directory: {error.strerror}."
                case _:
                    log.exception("Indexing content %s failed", content.id)
                    reason = (
                        f"An unexpected {type(error).__name__} stopped it. The server's log has the details."
                    )
            is_transient = isinstance(error, Unavailable | OperationalError | OSError)
            self._contents.update_content(content, status="failed", error=reason, blameless=is_transient)

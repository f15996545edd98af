"""Runs the indexing jobs, and the periodic sweep that recovers from crashes and outages."""

from contextlib import ExitStack, suppress

from insightflow.documents.content_store import EMBED_JOB, PARSE_JOB, ContentStore
from insightflow.documents.embedding import EmbeddingWorker
from insightflow.documents.ingestion import IngestionWorker
from insightflow.documents.reparsing import advance_reparse
from insightflow.documents.repository.contents import UNFINISHED
from insightflow.documents.spreadsheets import SpreadsheetStore
from insightflow.errors import Unavailable
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.settings import Settings

_SWEEP_SECONDS = 30


class IndexingTasks:
    def __init__(
        self,
        settings: Settings,
        content_store: ContentStore,
        jobs: JobQueue,
        models: LLMGateway,
        spreadsheets: SpreadsheetStore,
    ) -> None:
        self._content_store = content_store
        self._contents = content_store.repository
        self._jobs = jobs
        self._workers = (
            IngestionWorker(settings, content_store, jobs, models, spreadsheets),
            EmbeddingWorker(content_store, jobs, models),
        )
        self._listeners = ExitStack()

    def start(self) -> None:
        for worker in self._workers:
            self._listeners.enter_context(worker.listen_for_jobs())
        self._contents.requeue_transient_failures()  # the model, index or disk may be available again
        if self._contents.has_any():
            self._content_store.wake_workers(PARSE_JOB, EMBED_JOB)
        self._jobs.run_periodically("sweep documents", _SWEEP_SECONDS, self._sweep_contents)

    def close(self) -> None:
        self._listeners.close()

    def is_busy(self) -> bool:
        return self._contents.has_status(*UNFINISHED)

    def _sweep_contents(self) -> None:
        with self._content_store.lock(), suppress(Unavailable):
            self._content_store.files.delete_temporary_files()
            self._content_store.delete_unreferenced()
        self._contents.resume_interrupted_embedding()
        if self.is_busy():
            self._content_store.wake_workers(PARSE_JOB, EMBED_JOB)
        else:
            advance_reparse(self._content_store)

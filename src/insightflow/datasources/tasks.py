"""Background jobs on sources."""

from contextlib import suppress

from insightflow.datasources.catalog_cache import CatalogCache, CatalogState
from insightflow.datasources.repository import SourceRepository
from insightflow.datasources.source_registry import SourceRegistry
from insightflow.db.tables.base import new_id
from insightflow.errors import InsightFlowError
from insightflow.jobs.queue import JobQueue

_RESAMPLE = "resample-source"
_START_TRACKING = "start-schema-tracking"
_CLEANUP_INTERVAL_SECONDS = 60


class SourceTasks:
    def __init__(self, jobs: JobQueue, repository: SourceRepository, registry: SourceRegistry) -> None:
        self._jobs, self._repository, self._registry = jobs, repository, registry
        self._is_started = False
        jobs.register_handler(
            _RESAMPLE, self._resample_source
        )  # not queued: the submitting process holds the sample
        jobs.register_handler(_START_TRACKING, self._start_tracking, concurrency=1)

    def start(self) -> None:
        self._is_started = True
        for source_id in self._repository.list_untracked_ids():
            self._jobs.submit(_START_TRACKING, source_id, attempt=new_id())
        self._jobs.run_periodically(
            "sweep spreadsheets", _CLEANUP_INTERVAL_SECONDS, self._registry.delete_stale_copies
        )

    def resample_if_stale(self, source_id: str, cache: CatalogCache, state: CatalogState) -> None:
        if self._is_started and cache.claim_resampling(state):
            self._jobs.submit(_RESAMPLE, source_id, attempt=new_id())

    def _start_tracking(self, source_id: str) -> None:
        """Apply the current visibility rules to a source stored by version 0.1.0, and to its passages."""
        if record := self._repository.find_by_id(source_id):
            with suppress(InsightFlowError):  # the first query on the source does the same
                if self._registry.get_cache(record).get_state().hides_anything() and record.document_id:
                    with self._registry.withdraw_passages(record.document_id):
                        pass

    def _resample_source(self, source_id: str) -> None:
        if record := self._repository.find_by_id(source_id):
            with suppress(InsightFlowError):  # the old sample stays, and a later request resubmits the job
                self._registry.get_cache(record).resample_tables()

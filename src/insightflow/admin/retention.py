"""Deletes old logs, events and checkpoints. Messages, answers and the audit log are never touched."""

import shutil
from datetime import datetime, timedelta

from langgraph.checkpoint.base import BaseCheckpointSaver

from insightflow.admin.repository import retention
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings

_INTERVAL_SECONDS = 3600
_START_DELAY_SECONDS = 60  # leaves the first requests after startup uncontended
_BATCH_PAUSE_SECONDS = 0.01


class RetentionService:
    def __init__(
        self, settings: Settings, store: Store, jobs: JobQueue, checkpoints: BaseCheckpointSaver[str]
    ) -> None:
        self._settings, self._store, self._jobs, self._checkpoints = settings, store, jobs, checkpoints

    def start(self) -> None:
        def delete_after_delay() -> None:
            self._jobs.sleep(_START_DELAY_SECONDS)
            self.delete_expired()

        self._jobs.run_periodically("delete old records", _INTERVAL_SECONDS, delete_after_delay)

    def delete_expired(self) -> None:
        settings = self._settings
        if days := settings.keep_logs_days:
            while retention.delete_log_batch(self._store, _get_cutoff(days)):
                self._jobs.sleep(_BATCH_PAUSE_SECONDS)
        if days := settings.keep_events_days:
            self._delete_events(_get_cutoff(days))
        if days := settings.keep_checkpoints_days:
            # A turn deletes its checkpoints when it ends. These were left by a crash at that moment.
            for turn_id in retention.list_expired_checkpoint_threads(self._store, _get_cutoff(days)):
                self._checkpoints.delete_thread(turn_id)
            self._jobs.delete_finished_jobs(_get_cutoff(days))
        self._rotate_log()

    def _delete_events(self, cutoff: datetime) -> None:
        """Deletes a turn's events in one transaction, so that a trace is never partial."""
        start = None
        while batch := retention.list_turns_with_events(self._store, start, cutoff):
            self._jobs.sleep(_BATCH_PAUSE_SECONDS)
            retention.delete_events(self._store, [turn.id for turn in batch])
            start = batch[-1].created_at

    def _rotate_log(self) -> None:
        # Copy and truncate instead of renaming: it is the stderr of this process and its children.
        path = self._store.home / "server.log"
        if path.exists() and path.stat().st_size > self._settings.log_megabytes * 1e6:
            shutil.copyfile(path, path.with_suffix(".log.1"))
            path.write_bytes(b"")


def _get_cutoff(days: float) -> datetime:
    return now() - timedelta(days=days)

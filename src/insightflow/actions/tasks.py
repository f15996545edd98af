"""A background thread that expires pending actions and resumes the work that a crash interrupted."""

import logging
from threading import Event, Thread

from insightflow.actions.lifecycle import ActionLifecycle
from insightflow.actions.repository import actions
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings

log = logging.getLogger(__name__)

ACTION_JOB = "action"
NOTIFICATION_JOB = "tell-approvers"
_SWEEP_SECONDS = 30.0
_EXPIRY_BATCH_SIZE = 100


class ActionSweeper:
    def __init__(self, settings: Settings, store: Store, jobs: JobQueue, lifecycle: ActionLifecycle) -> None:
        self._store, self._jobs, self._lifecycle = store, jobs, lifecycle
        self._approval_seconds = settings.approval_hours * 3600
        self.closed = Event()
        self._thread = Thread(target=self._run_loop, name="actions", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self.closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run_loop(self) -> None:
        while True:
            try:
                delay = self._sweep_actions()
            except Exception:
                log.exception("Could not sweep expired or unfinished actions")
                delay = _SWEEP_SECONDS
            if self.closed.wait(delay):
                return

    def _sweep_actions(self) -> float:
        """Return the number of seconds until the next sweep."""
        with self._store.read() as connection:
            action_ids = actions.list_in_progress_ids(connection)
            turn_ids = actions.list_unreported_turn_ids(connection)
            expired = actions.list_expired_actions(connection, now(), _EXPIRY_BATCH_SIZE)
        for action_id in action_ids:
            self._jobs.submit(ACTION_JOB, action_id)
        for turn_id in turn_ids:
            self._lifecycle.resume_turn(turn_id)
        for action in expired:
            self._lifecycle.expire_action(action)
        self._lifecycle.withdraw_unauthorized_actions()
        with self._store.read() as connection:
            next_expiry = actions.find_next_expiry(connection)
        return min(
            _SWEEP_SECONDS, (next_expiry - now()).total_seconds() if next_expiry else self._approval_seconds
        )

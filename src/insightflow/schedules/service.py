"""Lists, pauses, resumes and deletes scheduled queries. One is created only by an approved action."""

from insightflow.actions.service import ActionService
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import NotFound
from insightflow.jobs.queue import JobQueue
from insightflow.schedules import repository
from insightflow.schedules.kind import ScheduleKind
from insightflow.schedules.tasks import ScheduleRunner
from insightflow.schemas.answers import WITHHELD
from insightflow.schemas.schedules import RunStatus, ScheduledQuery, ScheduleRun
from insightflow.settings import Settings

DEFAULT_RUN_COUNT = 50


class ScheduledQueryService:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        jobs: JobQueue,
        databases: DataSourceService,
        actions: ActionService,
    ) -> None:
        self._store = store
        self.runner = ScheduleRunner(settings, store, jobs, databases, actions)
        actions.register_kind(ScheduleKind(store, databases, actions))

    def start(self) -> None:
        self.runner.start()

    def is_busy(self) -> bool:
        with self._store.read() as connection:
            return repository.has_active_schedule(connection)

    def list_schedules(self, caller: Caller) -> list[ScheduledQuery]:
        with self._store.read() as connection:
            return repository.list_schedules(connection, caller)

    def get_schedule(self, caller: Caller, schedule_id: str) -> ScheduledQuery:
        with self._store.read() as connection:
            matches = (
                repository.list_schedules(connection, caller, schedule_id) if schedule_id.isalnum() else []
            )
        if not matches:
            raise NotFound(f"You have no schedule with the id {schedule_id!r}.")
        return matches[0]

    def list_runs(
        self,
        caller: Caller,
        schedule_id: str,
        limit: int = DEFAULT_RUN_COUNT,
        status: RunStatus | None = None,
    ) -> list[ScheduleRun]:
        is_withheld = self.get_schedule(caller, schedule_id).definition is None
        with self._store.read() as connection:
            runs = repository.list_runs(connection, schedule_id, limit, status)
        return [run.model_copy(update={"outcome": WITHHELD}) for run in runs] if is_withheld else runs

    def mark_read(self, caller: Caller, schedule_id: str) -> ScheduledQuery:
        """For an admin who is not the owner, the messages stay unread."""
        self.get_schedule(caller, schedule_id)
        with self._store.write() as connection:
            repository.mark_read(connection, schedule_id, caller.id)
        return self.get_schedule(caller, schedule_id)

    def pause_schedule(self, caller: Caller, schedule_id: str) -> ScheduledQuery:
        self.get_schedule(caller, schedule_id)
        with self._store.write() as connection:
            if repository.pause_schedules(connection, f"Paused by {caller.name}.", schedule_id):
                audit.record_event(connection, caller.id, "schedule_paused", schedule_id)
        return self.get_schedule(caller, schedule_id)

    def resume_schedule(self, caller: Caller, schedule_id: str) -> ScheduledQuery:
        """Occurrences that passed during the pause are skipped."""
        self.get_schedule(caller, schedule_id)
        with self._store.write() as connection:
            next_at = repository.get_recurrence(connection, schedule_id).get_next_time(now())
            if repository.resume_schedule(connection, schedule_id, next_at):
                audit.record_event(connection, caller.id, "schedule_resumed", schedule_id)
        return self.get_schedule(caller, schedule_id)

    def delete_schedule(self, caller: Caller, schedule_id: str) -> None:
        self.get_schedule(caller, schedule_id)
        with self._store.write() as connection:
            repository.delete_schedule(connection, schedule_id)
            audit.record_event(connection, caller.id, "schedule_deleted", schedule_id)

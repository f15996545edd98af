"""Recurring digests. Due times are stored, so schedules survive a restart."""

from datetime import datetime

from insightflow.auth.callers import Caller
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.errors import Conflict, NotFound, TooLarge
from insightflow.jobs.queue import JobQueue
from insightflow.research import repository
from insightflow.research.digests import DigestService
from insightflow.research.periods import get_next_due_time
from insightflow.schemas.research import Schedule, ScheduleRequest

_CHECK_SECONDS = 30
_MAX_SCHEDULES_PER_USER = 50


class ScheduleService:
    def __init__(self, store: Store, jobs: JobQueue, digests: DigestService) -> None:
        self._store, self._jobs, self._digests = store, jobs, digests

    def start(self) -> None:
        self._jobs.run_periodically(
            "make the digests that are due", _CHECK_SECONDS, lambda: self.run_due_schedules(now())
        )

    def is_busy(self) -> bool:
        with self._store.read() as connection:
            return repository.has_unpaused_schedule(connection)

    def add_schedule(self, caller: Caller, request: ScheduleRequest) -> Schedule:
        topic, start = self._digests.validate_topic(request.topic), request.start or now()
        if len(self.list_schedules(caller)) >= _MAX_SCHEDULES_PER_USER:
            raise TooLarge(
                f"You have {_MAX_SCHEDULES_PER_USER} schedules, which is the limit. Cancel one first."
            )
        schedule = Schedule(id=new_id(), topic=topic, period=request.period, next_at=start)
        with self._store.write() as connection:
            if not repository.insert_schedule(connection, self._store, caller, schedule):
                raise Conflict(f"You already get a digest on “{topic}” every {request.period}.")
        self.run_due_schedules(now())
        return schedule

    def cancel_schedule(self, caller: Caller, schedule_id: str) -> None:
        with self._store.write() as connection:
            if not repository.delete_schedule(connection, caller, schedule_id):
                raise NotFound(f"You have no schedule with the id {schedule_id}.")

    def list_schedules(self, caller: Caller) -> list[Schedule]:
        with self._store.read() as connection:
            return repository.list_schedules(connection, caller)

    def run_due_schedules(self, at: datetime) -> None:
        with self._store.read() as connection:
            due = repository.list_due_schedules(connection, at)
        for row in due:
            # One transaction advances the schedule and inserts the digest, so it is created exactly once.
            with self._store.write() as connection:
                if not repository.advance_schedule(
                    connection, row, get_next_due_time(row.start, row.period, at)
                ):
                    continue
                digest_id = repository.insert_digest(connection, row.owner, row.topic, row.period, row.id)
            self._digests.submit_job(digest_id)

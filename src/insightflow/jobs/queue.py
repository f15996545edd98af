"""A durable job queue that survives crashes. A job receives a subject id and must be idempotent."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass
from datetime import datetime
from threading import Condition, Event, Thread

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, SetWorkflowID

from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS, JobInterrupted, ShutdownRequested
from insightflow.db.store import Store, create_sqlite_engine
from insightflow.db.tables.base import new_id
from insightflow.jobs.recovery import LostJobDetector
from insightflow.jobs.repository import get_unlocked_jobs, list_dead_executor_ids

log = logging.getLogger(__name__)

# DBOS recovers only workflows of its own version. Jobs have no steps to replay, so any release can run them.
JOBS_VERSION = "1"
_REQUEUE_INTERVAL_SECONDS = 30


@dataclass(frozen=True)
class _Handler:
    run: Callable[[str], None]
    concurrency: int | None


def get_job_lock_name(kind: str, subject: str) -> str:
    """Returns the lock that a running job holds, which serialises the jobs for one `subject`."""
    return f"{kind}:{subject}"


class JobQueue:
    """DBOS allows one instance per process, so close one `JobQueue` before starting another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._handlers: dict[str, _Handler] = {}
        self.stopping = Event()
        self._running: Counter[str] = Counter()  # by kind
        self._changed = Condition()
        self._leader_threads: list[Thread] = []
        self._leader_stop_events: dict[str, Event] = {}  # by task name
        self._engine: sa.Engine | None = None
        self._lost_job_detector = LostJobDetector()

    def register_handler(
        self, kind: str, run: Callable[[str], None], *, concurrency: int | None = None
    ) -> None:
        """Call before `start`.

        Without `concurrency`, each job starts immediately in a new thread of this process. With it,
        jobs are queued, and each process runs at most `concurrency` at a time.
        """
        self._handlers[kind] = _Handler(run, concurrency)

    def start(self) -> None:
        store = self._store
        if store.heartbeat:
            store.heartbeat.start()
            self._engine = store.new_engine(pool_pre_ping=True, pool_size=5, max_overflow=0)
        else:
            self._engine = create_sqlite_engine(store.home / "jobs.sqlite", durable=False)
        config: DBOSConfig = {
            "name": "insightflow",
            "application_version": JOBS_VERSION,
            # A fixed id on SQLite, so that a restarted process recovers its predecessor's jobs.
            "executor_id": store.process_id if store.heartbeat else "local",
            "log_level": "WARNING",
            # Shutdown blocks for one polling interval.
            "notification_listener_polling_interval_sec": 0.1,
            "system_database_url": str(self._engine.url),
            "system_database_engine": self._engine,
        }
        DBOS(config=config)

        @DBOS.workflow(name="job")
        def run_job(kind: str, subject: str) -> None:
            with self._track_running(kind):
                self._run_with_retry(
                    get_job_lock_name(kind, subject), lambda _: self._handlers[kind].run(subject)
                )
            if self._handlers[kind].concurrency:
                Thread(target=self._wake_queue, args=(kind,), daemon=True).start()

        self._job = run_job
        with store.locks.acquire("set up jobs"):
            DBOS.launch()
            for name, kind in self._handlers.items():
                if kind.concurrency:
                    DBOS.register_queue(name, worker_concurrency=kind.concurrency)
        if store.heartbeat:
            self.run_periodically("adopt jobs", store.heartbeat.interval_seconds, self._recover_orphaned_jobs)
            self.run_periodically("revive jobs", _REQUEUE_INTERVAL_SECONDS, self._requeue_unstarted_jobs)

    def submit(self, kind: str, subject: str, *, attempt: int | str = 0) -> None:
        """Run the job for `subject`. Submitting the same kind, subject and attempt again does nothing."""
        # A fresh context, so that a job submitted by another job is not recorded as its step.
        Context().run(self._start_workflow, kind, subject, f"{get_job_lock_name(kind, subject)}:{attempt}")

    def _start_workflow(self, kind: str, subject: str, key: str) -> None:
        with SetWorkflowID(key):
            if self._handlers[kind].concurrency:
                DBOS.enqueue_workflow(kind, self._job, kind, subject)
                DBOS.wake_queue(kind)
            else:
                DBOS.start_workflow(self._job, kind, subject)

    def run_as_leader(self, name: str, run: Callable[[Event], None]) -> None:
        """Run `run` continuously in a thread of exactly one process. It must return once its event is set."""

        def run_term(stop_event: Event) -> None:
            self._leader_stop_events[name] = stop_event
            self.raise_if_stopping()
            run(stop_event)

        def run_leader_loop() -> None:
            with suppress(ShutdownRequested):
                while True:
                    try:
                        self._run_with_retry(f"lead:{name}", run_term)
                    except Exception:
                        log.exception("Leader task %r failed; restarting it", name)
                    self.sleep(1)

        self._leader_threads.append(thread := Thread(target=run_leader_loop, name=name, daemon=True))
        thread.start()

    def run_periodically(self, name: str, seconds: float, run: Callable[[], object]) -> None:
        """Call `run` immediately and then every `seconds`, in exactly one process."""

        def run_repeatedly(stop_event: Event) -> None:
            while not stop_event.is_set():
                try:
                    run()
                except Exception:
                    log.exception("Periodic task %r failed", name)
                stop_event.wait(seconds)

        self.run_as_leader(name, run_repeatedly)

    def recover_lost_jobs(
        self,
        name: str,
        kind: str,
        list_unfinished: Callable[[], Iterable[str]],
        interval_seconds: float,
        *,
        new_attempt: bool = False,
    ) -> None:
        """Periodically resubmit the subjects from `list_unfinished` for which no process is running a job.

        By default this only affects a subject that was never submitted, because its process crashed after
        recording it. With `new_attempt`, a subject whose earlier job has ended also runs again. `name` is the
        name of the periodic task.
        """
        detector = LostJobDetector(trust_first_scan=True)

        def resubmit_lost_jobs() -> None:
            subjects = list(list_unfinished())
            held = self._store.locks.list_held_locks(get_job_lock_name(kind, ""))
            for subject in detector.find_lost_jobs(
                each for each in subjects if get_job_lock_name(kind, each) not in held
            ):
                self.submit(kind, subject, attempt=new_id() if new_attempt else 0)

        self.run_periodically(name, interval_seconds, resubmit_lost_jobs)

    def delete_finished_jobs(self, before: datetime) -> None:
        while finished := DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            completed_before=before.isoformat(),
            limit=500,
            load_input=False,
            load_output=False,
        ):
            DBOS.delete_workflows([job.workflow_id for job in finished])
            self.raise_if_stopping()

    def raise_if_stopping(self) -> None:
        """Raises `ShutdownRequested` during shutdown. Long jobs call it between steps."""
        if self.stopping.is_set():
            raise ShutdownRequested

    def sleep(self, seconds: float) -> None:
        self.stopping.wait(seconds)
        self.raise_if_stopping()

    def is_busy(self, *kinds: str) -> bool:
        """Whether this process is running a job of one of `kinds` (default: any kind)."""
        return any(self._running[kind] for kind in kinds or self._handlers)

    def close(self) -> None:
        self.stopping.set()
        for stop_event in self._leader_stop_events.copy().values():
            stop_event.set()
        for thread in self._leader_threads:
            thread.join(5)
        with self._changed:
            self._changed.wait_for(lambda: not self.is_busy(), timeout=5)
        DBOS.destroy(destroy_registry=True)
        if self._engine:
            self._engine.dispose()

    def _run_with_retry(self, lock: str, run: Callable[[Event], None]) -> None:
        """Call `run` while holding `lock`, and retry after a store outage or a lost lock."""
        while True:
            try:
                with self._store.enter_job_context(self.stopping), self._store.locks.acquire(lock) as lost:
                    return run(lost)
            except JobInterrupted:
                log.warning("Job %s was interrupted; restarting it", lock)
                self.sleep(0.2)
            except STORE_UNAVAILABLE_ERRORS as error:
                log.warning("Job %s cannot reach the store; retrying: %s", lock, error)
                self.sleep(2)

    def _wake_queue(self, kind: str) -> None:
        """DBOS polls a queue once a second. This wakes it earlier, once the job's completion is recorded."""
        if not self.stopping.wait(0.05):
            DBOS.wake_queue(kind)

    def _recover_orphaned_jobs(self) -> None:
        """Requeue the jobs of processes that have exited or were evicted."""
        with self._store.read() as connection:
            executor_ids = list_dead_executor_ids(connection)
        if executor_ids:
            DBOS.recover_workflows(executor_ids)

    def _requeue_unstarted_jobs(self) -> None:
        """Requeue jobs that were claimed but never started, because the store failed during the claim."""
        with self._store.read() as connection:
            queues = get_unlocked_jobs(connection)
        for key in self._lost_job_detector.find_lost_jobs(queues):
            DBOS.resume_workflows([key], queue_name=queues[key])

    @contextmanager
    def _track_running(self, kind: str) -> Iterator[None]:
        with self._changed:
            self._running[kind] += 1
        try:
            self.raise_if_stopping()
            yield
        finally:
            with self._changed:
                self._running[kind] -= 1
                self._changed.notify_all()

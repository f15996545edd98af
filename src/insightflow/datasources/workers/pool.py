"""A pool that starts worker processes on demand and reuses them."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Event, Lock
from typing import Self

from insightflow.datasources.engines.base import CONNECT_TIMEOUT_SECONDS, Engine, Row
from insightflow.datasources.engines.session import Session
from insightflow.datasources.workers.encoders import encode_rows
from insightflow.datasources.workers.limiter import ConcurrencyLimiter
from insightflow.datasources.workers.process import LockedDirectory, Worker, remove_orphaned_directories
from insightflow.datasources.workers.protocol import FileTask, Task
from insightflow.errors import InsightFlowError, Unavailable
from insightflow.settings import Settings

MIN_IDLE_WORKER_LIMIT = 4


class WorkerPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.home / "query-tmp"
        self._limiter = ConcurrencyLimiter("The server")
        self._idle: list[Worker] = []
        self._lock = Lock()
        remove_orphaned_directories(self._root)

    def run_task[Item](
        self, task: Task[Item], cancelled: Event, *, is_burst: bool = False
    ) -> Generator[Item]:
        """Closing the generator early stops the query.

        A task in a burst slot does not count against `query_workers`, so it never delays another source.
        """
        settings = self._settings
        with (
            nullcontext()
            if is_burst
            else self._limiter.acquire("", settings.query_workers, settings.query_seconds, cancelled)
        ):
            worker = self.acquire_worker()
            try:
                yield from worker.run_task(
                    task, settings.query_memory_megabytes, settings.query_disk_megabytes, cancelled
                )
            finally:
                self.release_worker(worker)

    def run_file_task[Item](self, task: FileTask[Item]) -> Item:
        """The worker does not count against `query_workers`."""
        settings, worker = self._settings, self.acquire_worker()
        try:
            (item,) = worker.run_task(
                task, settings.reading_megabytes, settings.query_disk_megabytes, Event()
            )
        finally:
            worker.set_memory_limit(settings.query_memory_megabytes)  # decides whether it is reusable
            self.release_worker(worker)
        return item

    def open_session(self, engine: Engine) -> Session | WorkerSession:
        """Return a session for internal queries that read rows, such as sampling.

        An embedded engine runs in a worker, since evaluating a view can take any amount of memory. That
        worker does not count against `query_workers`, so running exports cannot block a catalog refresh.
        """
        return WorkerSession(self, engine, self._settings) if engine.is_embedded else Session(engine)

    @contextmanager
    def create_shared_directory(self) -> Iterator[Path]:
        """A temporary directory through which one task passes files to another."""
        with closing(LockedDirectory(self._root)) as directory:
            yield directory.path

    def close(self) -> None:
        while worker := self._pop_idle_worker():
            worker.stop()

    def _pop_idle_worker(self) -> Worker | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def acquire_worker(self) -> Worker:
        while worker := self._pop_idle_worker():
            if worker.is_reusable():
                return worker
            worker.stop()
        try:
            return Worker(self._root)
        except OSError as error:
            raise Unavailable(f"Cannot start a worker process for the query: {error.strerror}.") from error

    def release_worker(self, worker: Worker) -> None:
        if worker.is_reusable():
            with self._lock:
                # Enough for a source's concurrent queries, so that a dashboard reuses its workers.
                idle_limit = self._settings.source_concurrency + self._settings.server_burst
                if len(self._idle) < max(MIN_IDLE_WORKER_LIMIT, idle_limit):
                    self._idle.append(worker)
                    return
        worker.stop()


class WorkerSession:
    """Runs a series of queries on one connection in a worker, which is replaced if it exceeds a limit."""

    def __init__(self, pool: WorkerPool, engine: Engine, settings: Settings) -> None:
        self.engine = engine
        self._pool, self._settings = pool, settings

    def __enter__(self) -> Self:
        self._worker = self._pool.acquire_worker()
        try:
            # Connects now, so that the worker's start-up time does not count as query time.
            self._run_query("SELECT 1", CONNECT_TIMEOUT_SECONDS, keep_connection=True)
        except BaseException:
            self._worker.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if not self._worker.is_reusable():
            self._worker.stop()
            return
        with suppress(InsightFlowError):
            self._run_query("SELECT 1", CONNECT_TIMEOUT_SECONDS, keep_connection=False)
        self._pool.release_worker(self._worker)

    def fetch_all(self, sql: str, timeout_seconds: float) -> list[Row]:
        if not self._worker.is_reusable():
            self._worker.stop()
            self._worker = self._pool.acquire_worker()
        return self._run_query(sql, timeout_seconds, keep_connection=True)

    def _run_query(self, sql: str, timeout_seconds: float, *, keep_connection: bool) -> list[Row]:
        task, settings = Task(self.engine, sql, timeout_seconds, encode_rows, keep_connection), self._settings
        (rows,) = self._worker.run_task(
            task, settings.query_memory_megabytes, settings.query_disk_megabytes, Event()
        )
        return rows

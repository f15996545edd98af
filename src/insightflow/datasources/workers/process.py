"""The server's handle on one worker process."""

import os
import pickle
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue, ShutDown
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from threading import Event, Thread
from time import monotonic
from typing import IO, cast

import psutil
from filelock import FileLock, Timeout

from insightflow.datasources.engines.base import (
    CONNECT_TIMEOUT_SECONDS,
    MEGABYTE,
    ResourceLimits,
)
from insightflow.datasources.workers.protocol import (
    IDLE_TIMEOUT_SECONDS,
    SHUTDOWN_TIMEOUT_SECONDS,
    FileTask,
    Reply,
    Request,
    Task,
    send_message,
)
from insightflow.db.tables.base import new_id
from insightflow.errors import Cancelled

POLL_SECONDS = 0.02
_TEMPORARY_DIRECTORY_VARIABLES = ("SQLITE_TMPDIR", "TMPDIR", "TMP", "TEMP")


def remove_orphaned_directories(root: Path) -> None:
    """Removes the temporary files of workers whose server was killed. A live server holds their locks."""
    for lock_path in root.glob("*.lock"):
        with suppress(Timeout), FileLock(lock_path, timeout=0):
            shutil.rmtree(lock_path.with_suffix(""), ignore_errors=True)
            with suppress(OSError):
                lock_path.unlink()


class LockedDirectory:
    """A new directory under `root`, locked so that `remove_orphaned_directories` leaves it alone."""

    def __init__(self, root: Path) -> None:
        self.path = root / new_id()
        root.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self._lock.acquire()
        self.path.mkdir()

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._lock.release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()


class _Child:
    """Owns the process and its temporary directory, and releases both when the process exits."""

    def __init__(self, root: Path) -> None:
        self._locked_directory = LockedDirectory(root)
        self.directory = self._locked_directory.path
        self.process = Popen(
            [sys.executable, "-P", "-m", f"{__package__}.main", str(self.directory)],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | dict.fromkeys(_TEMPORARY_DIRECTORY_VARIABLES, str(self.directory)),
            start_new_session=True,
        )
        self.pid = self.process.pid
        # Bounded, so that a slow consumer blocks the worker and does not fill the server's memory.
        self.replies: Queue[Reply] = Queue(maxsize=4)
        self.reader = Thread(target=self._read_replies, name="query-worker", daemon=True)
        self.reader.start()

    def close_input(self) -> None:
        with suppress(OSError):
            cast(IO[bytes], self.process.stdin).close()

    def _read_replies(self) -> None:
        with cast(IO[bytes], self.process.stdout) as output, suppress(ShutDown):
            with suppress(EOFError, pickle.UnpicklingError):
                self.pid = pickle.load(output)  # on Windows, `process` is the virtual environment's launcher
                while True:
                    self.replies.put(pickle.load(output))
            self.replies.put(("exited", None))
        self.process.wait()
        self._locked_directory.close()


class Worker:
    """Runs one task at a time."""

    def __init__(self, root: Path) -> None:
        self._child = _Child(root)
        self._close_input = weakref.finalize(self, self._child.close_input)
        self._idle_since: float | None = monotonic()  # None during a task, and after an unfinished one
        self._memory_limit_bytes = 0.0

    def is_reusable(self) -> bool:
        """False well before the process's own idle timeout, so that no request races its exit."""
        return (
            self._idle_since is not None
            and monotonic() - self._idle_since < IDLE_TIMEOUT_SECONDS * 0.9
            and self._child.process.poll() is None
            and self._measure_memory() <= self._memory_limit_bytes / 4
        )

    def run_task[Item](
        self,
        task: Task[Item] | FileTask[Item],
        memory_megabytes: float,
        disk_megabytes: float,
        cancelled: Event,
    ) -> Iterator[Item]:
        child, self._idle_since = self._child, None
        self.set_memory_limit(memory_megabytes)
        limits = ResourceLimits(memory_megabytes, disk_megabytes, child.directory)
        with suppress(OSError):  # the reader thread reports a dead process
            send_message(
                cast(IO[bytes], child.process.stdin),
                Request(cast(Task[object] | FileTask[object], task), limits),
            )
        # The worker enforces a query's timeout itself. This deadline is for a call that ignores interrupts.
        deadline = monotonic() + task.timeout_seconds + CONNECT_TIMEOUT_SECONDS + SHUTDOWN_TIMEOUT_SECONDS
        while not cancelled.is_set():
            # Measured here because a driver can hold the worker's GIL while it allocates.
            if self._measure_memory() > self._memory_limit_bytes:
                raise task.build_memory_error(memory_megabytes)
            if monotonic() > deadline:
                raise task.build_timeout_error()
            try:
                kind, value = child.replies.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if kind == "item":
                yield cast(Item, value)
                continue
            if kind == "exited":
                raise task.build_crash_error()
            if kind != "fatal":
                self._idle_since = monotonic()
            if isinstance(value, Exception):
                raise value
            return
        raise Cancelled

    def set_memory_limit(self, megabytes: float) -> None:
        self._memory_limit_bytes = megabytes * MEGABYTE

    def stop(self) -> None:
        """Lets the worker cancel its query on a database server, then kills it."""
        child = self._child
        child.replies.shutdown(immediate=True)
        self._close_input()
        deadline = monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        while child.process.poll() is None:
            if monotonic() > deadline or self._measure_memory() > self._memory_limit_bytes:
                child.process.kill()
            with suppress(TimeoutExpired):
                child.process.wait(POLL_SECONDS)
        child.reader.join(SHUTDOWN_TIMEOUT_SECONDS)

    def _measure_memory(self) -> int:
        try:
            return psutil.Process(self._child.pid).memory_info().rss
        except psutil.Error:
            return 0

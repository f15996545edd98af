"""The worker process. It exits when stdin closes or after `IDLE_TIMEOUT_SECONDS` without a request."""

import os
import pickle
import shutil
import signal
import stat
import sys
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from time import sleep
from typing import NoReturn

from insightflow.datasources.engines.base import MEGABYTE, ResourceLimits, build_disk_error
from insightflow.datasources.engines.session import Session
from insightflow.datasources.workers.protocol import (
    IDLE_TIMEOUT_SECONDS,
    SHUTDOWN_TIMEOUT_SECONDS,
    FileTask,
    Reply,
    Request,
    Task,
    send_message,
)
from insightflow.errors import InsightFlowError

DISK_POLL_SECONDS = 0.05
MAX_DESCRIPTORS = 256


def measure_temporary_bytes(directory: Path) -> int:
    """Includes unlinked open files: on POSIX systems SQLite unlinks a temporary file when it creates it."""
    total = 0
    for path in directory.rglob("*"):
        with suppress(OSError):
            total += path.stat().st_size
    for descriptor in range(3, MAX_DESCRIPTORS):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                total += status.st_size
    return total


class WorkerMain:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # keeps a library's prints out of the reply stream
        self._output_lock = Lock()
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._cancelled = Event()
        self._session: Session | None = None
        self._session_stack = ExitStack()

    def serve_requests(self) -> NoReturn:
        Thread(target=self._read_requests, daemon=True).start()
        with suppress(Empty, OSError):
            send_message(self._output, os.getpid())
            while request := self._requests.get(timeout=IDLE_TIMEOUT_SECONDS):
                self._send_reply(self._execute_request(request))
        self._exit_process()

    def _execute_request(self, request: Request) -> Reply:
        task, finished = request.task, Event()
        Thread(target=self._enforce_disk_limit, args=(request, finished), daemon=True).start()
        try:
            if isinstance(task, FileTask):
                self._send_reply(("item", task.read_file()))
            else:
                self._run_query(task, request.limits)
        except InsightFlowError as error:
            return "error", error
        except MemoryError:
            return "fatal", task.build_memory_error(request.limits.memory_megabytes)
        except Exception:
            return "fatal", RuntimeError(traceback.format_exc())
        finally:
            finished.set()
        return "done", None

    def _run_query(self, task: Task[object], limits: ResourceLimits) -> None:
        task.engine.limits = limits
        try:
            self._session = self._session or self._session_stack.enter_context(
                Session(task.engine, self._cancelled)
            )
            with self._session.stream_query(task.sql, task.timeout_seconds) as result:
                for item in task.encode(result):
                    self._send_reply(("item", item))
        finally:
            if not task.keep_connection:
                self._session = None
                self._session_stack.close()

    def _enforce_disk_limit(self, request: Request, finished: Event) -> None:
        megabytes = request.limits.disk_megabytes
        while not finished.wait(DISK_POLL_SECONDS):
            if measure_temporary_bytes(self._directory) > megabytes * MEGABYTE:
                self._send_reply(("fatal", build_disk_error(megabytes)))
                self._exit_process()

    def _read_requests(self) -> None:
        try:
            with suppress(EOFError):
                while True:
                    self._requests.put(pickle.load(sys.stdin.buffer))
        finally:
            self._cancelled.set()  # also cancels the query on a database server
            self._requests.put(None)
            sleep(SHUTDOWN_TIMEOUT_SECONDS)
            self._exit_process()

    def _send_reply(self, reply: Reply) -> None:
        with self._output_lock:
            send_message(self._output, reply)

    def _exit_process(self) -> NoReturn:
        shutil.rmtree(self._directory, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which drains its queries
    WorkerMain(Path(sys.argv[1])).serve_requests()

"""Parses files in a child process, so that a damaged file cannot crash the server or exhaust its memory."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import IO, Self, cast

import psutil

from insightflow.documents.parsers.blocks import MEGABYTE, ParseRequest, Part
from insightflow.errors import InvalidInput, TooLarge
from insightflow.processes import DETACHED_POPEN_OPTIONS

POLL_INTERVAL_SECONDS = 0.1
CRASH_MESSAGE = (
    "The reader crashed on it: it is damaged, or too much for the memory. Save a new copy and add that."
)


class ParserProcess:
    """Not thread-safe. The child process is reused, and replaced after a failure."""

    def __init__(self, timeout_seconds: float, max_megabytes: float) -> None:
        self._seconds = timeout_seconds
        self._megabytes = max_megabytes
        self._child: _ChildProcess | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_child()

    def parse_file(self, request: ParseRequest, check_cancelled: Callable[[], None]) -> Generator[Part]:
        """The child parses one part ahead of the caller. `check_cancelled` raises to abort."""
        child = self._child = self._child or _ChildProcess()
        try:
            child.send_request(request)
            while part := self._receive_part(child, check_cancelled):
                child.send_request(None)
                yield part
        except BaseException:
            self._stop_child()
            raise
        if (
            child.get_memory_usage() > self._megabytes * MEGABYTE / 4
        ):  # leftover memory must not count against the next file
            self._stop_child()

    def _receive_part(self, child: _ChildProcess, check_cancelled: Callable[[], None]) -> Part | None:
        deadline = time.monotonic() + self._seconds
        while True:
            if child.get_memory_usage() > self._megabytes * MEGABYTE:
                raise TooLarge(
                    f"Reading it took more than {self._megabytes:,g} MB of memory. "
                    "Split it, or raise INSIGHTFLOW_READING_MEGABYTES."
                )
            if time.monotonic() > deadline:
                raise TooLarge(
                    f"Reading it made no progress for {self._seconds:g} seconds. "
                    "Save a new copy, or raise INSIGHTFLOW_READING_SECONDS."
                )
            try:
                reply = child.replies.get(timeout=min(POLL_INTERVAL_SECONDS, self._seconds))
            except Empty:
                check_cancelled()
                continue
            if isinstance(reply, str):
                raise InvalidInput(reply)
            return reply

    def _stop_child(self) -> None:
        if self._child:
            self._child.kill_process()
            self._child = None


class _ChildProcess:
    def __init__(self) -> None:
        self._process = Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"},
            **DETACHED_POPEN_OPTIONS,  # SIGINT to the server must not fail the file
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self.replies: SimpleQueue[Part | str | None] = SimpleQueue()
        Thread(target=self._read_replies, name="reader", daemon=True).start()

    def _read_replies(self) -> None:
        with cast(IO[bytes], self._process.stdout) as output, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.replies.put(pickle.load(output))
        self.replies.put(CRASH_MESSAGE)

    def send_request(self, request: ParseRequest | None) -> None:
        with suppress(BrokenPipeError):  # the listener reports the crash
            pickle.dump(request, self._input)
            self._input.flush()

    def get_memory_usage(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def kill_process(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._input.close()

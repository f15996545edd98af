"""A read-only connection whose queries are interrupted, on the server too, on timeout or cancellation."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from time import monotonic
from typing import Self

from insightflow.datasources.engines.base import Engine, Result, Row
from insightflow.errors import Cancelled, Unavailable

_POLL_SECONDS = 0.05
_INTERRUPT_INTERVAL_SECONDS = 0.5
_MAX_ERROR_CHARACTERS = 2000


class QueryTimeout(Unavailable):
    def __init__(self, timeout_seconds: float) -> None:
        super().__init__(
            f"The query was stopped after {timeout_seconds:g} seconds. "
            "Ask for less, or raise the time limit in the settings."
        )
        self.args = (timeout_seconds,)  # pickle calls the constructor with these

    def __str__(self) -> str:
        return self.message


class Session:
    def __init__(self, engine: Engine, cancelled: Event | None = None) -> None:
        self.engine = engine
        self._cancelled = cancelled or Event()
        self._closed = Event()
        self._deadline: float | None = None  # set while a query runs
        self._lock = Lock()  # prevents an interrupt from reaching the next query

    def __enter__(self) -> Self:
        try:
            self._connection = self.engine.connect()
        except self.engine.errors as error:
            raise Unavailable(
                f"Cannot open the database: {self.engine.translate_error(error).message}"
            ) from None
        Thread(target=self._interrupt_when_due, name="query-watch", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(*self.engine.errors):
            self._connection.close()

    @contextmanager
    def stream_query(self, sql: str, timeout_seconds: float) -> Iterator[Result]:
        if self._cancelled.is_set():
            raise Cancelled
        deadline = self._deadline = monotonic() + timeout_seconds
        try:
            with self.engine.execute(self._connection, sql, timeout_seconds) as result:
                yield result
        except self.engine.errors as error:
            self._raise_if_stopped(deadline, timeout_seconds)
            translated = self.engine.translate_error(error)
            # A conversion error quotes the value, which can be of any length.
            raise type(translated)(translated.message[:_MAX_ERROR_CHARACTERS]) from None
        finally:
            with self._lock:
                self._deadline = None
        # MySQL returns a spurious row instead of an error for some interrupted queries.
        self._raise_if_stopped(deadline, timeout_seconds)

    def fetch_all(self, sql: str, timeout_seconds: float) -> list[Row]:
        with self.stream_query(sql, timeout_seconds) as (_, rows):
            return list(rows)

    def _raise_if_stopped(self, deadline: float, timeout_seconds: float) -> None:
        if self._cancelled.is_set():
            raise Cancelled from None
        if monotonic() >= deadline:
            raise QueryTimeout(timeout_seconds) from None

    def _interrupt_when_due(self) -> None:
        interrupted_deadline, next_interrupt_time = None, 0.0
        while not self._closed.wait(_POLL_SECONDS):
            with self._lock, suppress(*self.engine.errors):
                should_interrupt = self._deadline and (
                    self._cancelled.is_set() or monotonic() >= self._deadline
                )
                # An interrupt that arrives between two fetches is lost, so it is repeated.
                if should_interrupt and (
                    interrupted_deadline != self._deadline or monotonic() >= next_interrupt_time
                ):
                    interrupted_deadline, next_interrupt_time = (
                        self._deadline,
                        monotonic() + _INTERRUPT_INTERVAL_SECONDS,
                    )
                    self.engine.interrupt(self._connection)

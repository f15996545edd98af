"""Tracks open requests, idle time and shutdown state."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from time import monotonic


class ActivityTracker:
    def __init__(self) -> None:
        self.draining = Event()  # new turns are rejected, and running ones get time to finish
        self.stopping = Event()  # streams end and the server exits
        self._open_request_count = 0
        self._last_active_at = monotonic()

    @contextmanager
    def track_request(self) -> Iterator[None]:
        """Called only from the event loop, so the counter needs no lock."""
        self._open_request_count += 1
        try:
            yield
        finally:
            self._open_request_count -= 1
            self.reset_idle_timer()

    def reset_idle_timer(self) -> None:
        self._last_active_at = monotonic()

    def get_idle_seconds(self) -> float:
        return 0 if self._open_request_count else monotonic() - self._last_active_at

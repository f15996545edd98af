"""First-in, first-out concurrency limits, one for each key."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from threading import Condition, Event
from time import monotonic

from insightflow.errors import Away, Cancelled

MAX_QUEUED_QUERIES = 100
_CANCEL_POLL_SECONDS = 0.1
_BURST_KEY = object()


class ConcurrencyLimiter:
    def __init__(self, subject: str) -> None:
        """`subject` names what is busy in error messages."""
        self._subject = subject
        self._tickets: dict[Hashable, list[object]] = {}  # the first `limit` tickets of a key are running
        self._changed = Condition()

    @contextmanager
    def acquire(
        self, key: Hashable, limit: int, timeout_seconds: float, cancelled: Event, burst_limit: int = 0
    ) -> Iterator[bool]:
        """If `key` is at its `limit`, take one of the `burst_limit` slots that all keys share, or else wait.

        Yields whether the slot is a burst slot.
        """
        ticket, deadline = object(), monotonic() + timeout_seconds
        with self._changed:
            is_full = len(self._tickets.get(key, ())) >= limit
            if is_full and len(self._tickets.get(_BURST_KEY, ())) < burst_limit:
                key, limit = _BURST_KEY, burst_limit
            tickets = self._tickets.setdefault(key, [])
            tickets.append(ticket)
        try:
            with self._changed:
                while (index := tickets.index(ticket)) >= limit:
                    if cancelled.is_set():
                        raise Cancelled
                    if index >= limit + MAX_QUEUED_QUERIES or monotonic() > deadline:
                        raise Away(
                            f"{self._subject} is busy: it runs {limit} at a time, and {index} queries "
                            "are ahead of this one. Try again shortly.",
                            retry_after=5,
                        )
                    self._changed.wait(_CANCEL_POLL_SECONDS)
            yield key is _BURST_KEY
        finally:
            with self._changed:
                tickets.remove(ticket)
                if not tickets:
                    del self._tickets[key]
                self._changed.notify_all()

"""A round-robin queue of model calls: a user with many calls delays another user by one call."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from threading import Event, Lock
from time import monotonic

from insightflow.llm.chat import Scope

_CHECK_SECONDS = 0.1
_REPORT_SECONDS = 1


@dataclass(frozen=True, order=True)
class _Ticket:
    round: int  # each user has one call per round
    number: int
    admitted: Event = field(default_factory=Event, compare=False)


class FairQueue:
    def __init__(self) -> None:
        self.running = 0
        self._concurrency = 1
        self._tickets: list[_Ticket] = []
        self._round = 0
        self._next_round: dict[str, int] = {}  # by user id
        self._numbers = count()
        self._lock = Lock()

    @property
    def waiting(self) -> int:
        return len(self._tickets)

    @contextmanager
    def acquire(self, scope: Scope, concurrency: int) -> Iterator[None]:
        """Wait until fewer than `concurrency` calls run, reporting the queue position to `scope`."""
        with self._lock:
            self._concurrency = concurrency
            round_ = max(self._round, self._next_round.get(scope.caller.id, 0))
            self._next_round[scope.caller.id] = round_ + 1
            insort(self._tickets, ticket := _Ticket(round_, next(self._numbers)))
            self._admit_next()
        try:
            self._wait_for_admission(ticket, scope)
            yield
        finally:
            with self._lock:
                if ticket.admitted.is_set():
                    self.running -= 1
                else:
                    self._tickets.remove(ticket)
                self._admit_next()

    def _wait_for_admission(self, ticket: _Ticket, scope: Scope) -> None:
        reported_position, next_report_at = 0, 0.0
        while not ticket.admitted.wait(_CHECK_SECONDS):
            scope.check_cancelled()
            if monotonic() >= next_report_at:
                with self._lock:
                    position = bisect_left(self._tickets, ticket) + 1
                if position != reported_position:
                    scope.on_queue(position)
                    reported_position, next_report_at = position, monotonic() + _REPORT_SECONDS
        if reported_position:
            scope.on_queue(0)

    def _admit_next(self) -> None:
        while self._tickets and self.running < self._concurrency:
            ticket = self._tickets.pop(0)
            self._round = ticket.round
            self.running += 1
            ticket.admitted.set()
        if not self.running:
            self._next_round.clear()  # calls to an idle model delayed nobody, so they do not count

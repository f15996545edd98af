"""Gives questions priority over background work, which slows a local model several times over."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class PriorityGate:
    def __init__(self) -> None:
        self._changed = Condition()
        self._question_count = 0

    @contextmanager
    def track_question(self) -> Iterator[None]:
        with self._changed:
            self._question_count += 1
        try:
            yield
        finally:
            with self._changed:
                self._question_count -= 1
                self._changed.notify_all()

    def wait_until_idle(self, seconds: float = 20) -> None:
        """For background work, between batches. The wait is bounded so that a busy server still indexes."""
        with self._changed:
            self._changed.wait_for(self.is_idle, seconds)

    def is_idle(self) -> bool:
        return not self._question_count

"""Assigns each prompt prefix a llama.cpp slot, so that agents that take turns do not evict one another."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Event

from insightflow.errors import Cancelled


class SlotAllocator:
    def __init__(self, concurrency: int, spare_count: int) -> None:
        self.concurrency, self.slot_count = concurrency, concurrency + spare_count
        self._spare_count = spare_count
        # The prefix key that each idle slot holds, least recently used first.
        self._idle: dict[int, str | None] = dict.fromkeys(range(self.slot_count))
        self._released = Condition()

    @contextmanager
    def acquire(self, key: str, cancelled: Event) -> Iterator[tuple[int, bool]]:
        """Yield a slot and whether it already holds `key`. Waits while `concurrency` slots are busy."""
        with self._released:
            while len(self._idle) <= self._spare_count:
                self._released.wait(0.05)
                if cancelled.is_set():
                    raise Cancelled
            matches = (slot for slot, slot_key in self._idle.items() if slot_key == key)
            slot = next(matches, next(iter(self._idle)))
            previous_key = self._idle.pop(slot)
        try:
            yield slot, previous_key == key
        finally:
            with self._released:
                self._idle[slot] = key
                self._released.notify()

    def clear_slots(self) -> None:
        """Mark every slot as empty, after the engine has restarted."""
        with self._released:
            self._idle = dict.fromkeys(self._idle)

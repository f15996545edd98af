"""Detects jobs that should be running and are not."""

from collections.abc import Iterable


class LostJobDetector:
    """Reports a job as lost when two consecutive scans find it without its lock.

    One scan is not enough, because a job that was just submitted has not acquired its lock yet.
    """

    def __init__(self, *, trust_first_scan: bool = False) -> None:
        """With `trust_first_scan`, the first scan reports every job, so recovery at startup has no delay."""
        self._previous: set[str] | None = None if trust_first_scan else set()

    def find_lost_jobs(self, unlocked_keys: Iterable[str]) -> list[str]:
        unlocked = list(unlocked_keys)
        lost = [key for key in unlocked if self._previous is None or key in self._previous]
        self._previous = set(unlocked).difference(lost)
        return lost

"""A turn's stored events. Streams send only stored events, so an event number always means the same event."""

from dataclasses import dataclass
from datetime import datetime

EVENT_PAGE_SIZE = 1000


@dataclass(frozen=True)
class StoredEvent:
    n: int
    type: str
    data: str
    at: datetime


def get_events_topic(turn_id: str) -> str:
    """Return the signal topic that is notified whenever any process stores events of the turn."""
    return f"events:{turn_id}"

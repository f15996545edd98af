"""Queries on the `events` table."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

import sqlalchemy as sa

from insightflow.conversations.events import EVENT_PAGE_SIZE, StoredEvent
from insightflow.db.tables.conversations import agent_runs, events
from insightflow.schemas.events import AgentEnd, Event

_SELECT = (
    sa.select(*events.c["n", "type", "data", "created_at"])
    .where(events.c.turn_id == sa.bindparam("turn"), events.c.n > sa.bindparam("after"))
    .order_by(events.c.n)
)
_SELECT_PAGE = _SELECT.limit(EVENT_PAGE_SIZE)


def insert_events(
    connection: sa.Connection, turn_id: str, first_number: int, batch: Sequence[tuple[Event, datetime]]
) -> None:
    """Insert `batch`, numbered from `first_number`, and an `agent_runs` row for each `AgentEnd` in it."""
    event_rows = [
        {"turn_id": turn_id, "n": n, "type": event.type, "data": event.model_dump_json(), "created_at": at}
        for n, (event, at) in enumerate(batch, first_number)
    ]
    run_rows = [
        {"turn_id": turn_id, **event.model_dump(exclude={"type"})}
        for event, _ in batch
        if isinstance(event, AgentEnd)
    ]
    for table, rows in ((events, event_rows), (agent_runs, run_rows)):
        if rows:
            connection.execute(table.insert(), rows)


def list_events_after(connection: sa.Connection, turn_id: str, after: int) -> list[StoredEvent]:
    """Return one page of the events whose number is greater than `after`."""
    return [StoredEvent(*row) for row in connection.execute(_SELECT_PAGE, {"turn": turn_id, "after": after})]


def list_events_of_types(
    connection: sa.Connection, turn_id: str, after: int, types: Collection[str]
) -> list[StoredEvent]:
    query = _SELECT.where(events.c.type.in_(types))
    return [StoredEvent(*row) for row in connection.execute(query, {"turn": turn_id, "after": after})]


def iter_events(connection: sa.Connection, turn_id: str) -> Iterator[StoredEvent]:
    page = list_events_after(connection, turn_id, 0)
    yield from page
    while len(page) == EVENT_PAGE_SIZE:
        page = list_events_after(connection, turn_id, page[-1].n)
        yield from page

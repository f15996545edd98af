"""Buffers the events of a running turn and stores them in batches."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from datetime import datetime
from threading import RLock, Timer

import sqlalchemy as sa

from insightflow.conversations.events import get_events_topic
from insightflow.conversations.repository.events import insert_events, iter_events
from insightflow.db.interruptions import JobInterrupted, ShutdownRequested
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.schemas.events import AgentStart, Event, Token

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.04


class EventRecorder:
    """Numbering continues after the events that an earlier run of the turn stored."""

    def __init__(self, store: Store, turn_id: str, observe: Callable[[Event], None]) -> None:
        self._store, self._turn_id, self._observe = store, turn_id, observe
        self._context = copy_context()  # the timer writes under the turn's lock too
        self._lock = RLock()
        self._pending: list[tuple[Event, datetime]] = []
        self._timer: Timer | None = None
        self._error: JobInterrupted | ShutdownRequested | None = None
        self._last_number = 0
        self.agents: list[str] = []
        self.draft_number, self.draft = 0, ""
        with store.read() as connection:
            for stored in iter_events(connection, turn_id):
                self._last_number = stored.n
                if stored.type == "agent_start":
                    self._track_event(AgentStart.model_validate_json(stored.data))
                elif stored.type == "token":
                    self._track_event(Token.model_validate_json(stored.data))

    def emit(self, event: Event) -> None:
        self._observe(event)
        with self._lock:
            self._raise_if_closed()
            self._track_event(event)
            match self._pending[-1:], event:
                case [(Token() as last, _)], Token() if last.draft == event.draft:
                    last.text += event.text
                case _:
                    self._pending.append((event, now()))
            if self._timer is None:
                self._timer = Timer(BATCH_SECONDS, self._context.copy().run, [self._flush_on_timer])
                self._timer.start()

    def flush(self) -> None:
        with self.begin_transaction():
            pass

    @contextmanager
    def begin_transaction(self, *final_events: Event) -> Iterator[sa.Connection]:
        """Yield a transaction that has stored the pending events, followed by `final_events`."""
        with self._lock:
            self._raise_if_closed()
            self._stop_timer()
            batch = [*self._pending, *((event, now()) for event in final_events)]
            with self._store.write(signal=get_events_topic(self._turn_id)) as connection:
                insert_events(connection, self._turn_id, self._last_number + 1, batch)
                yield connection
            self._last_number += len(batch)
            self._pending = []
        for event in final_events:
            self._observe(event)

    def close(self) -> None:
        """Reject further writes, because the next run continues the numbering."""
        with self._lock:
            self._stop_timer()
            self._error = JobInterrupted()

    def _flush_on_timer(self) -> None:
        with self._lock:
            try:
                if self._pending:
                    self.flush()
            except (JobInterrupted, ShutdownRequested) as reason:
                self._error = reason  # the commit's outcome is unknown, so a new run must reload it
            except sa.exc.SQLAlchemyError:
                log.exception("Could not store the events of turn %s; they stay pending", self._turn_id)

    def _raise_if_closed(self) -> None:
        if self._error:
            raise self._error

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _track_event(self, event: Event) -> None:
        if isinstance(event, AgentStart) and event.agent not in self.agents:
            self.agents.append(event.agent)
        elif isinstance(event, Token) and event.draft >= self.draft_number:
            self.draft = (self.draft if event.draft == self.draft_number else "") + event.text
            self.draft_number = event.draft

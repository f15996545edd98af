"""Starts and cancels turns, and streams their events with automatic reconnection."""

import time
from collections.abc import Iterator
from typing import get_args

import httpx2
from pydantic import TypeAdapter

from insightflow.client.transport import Disconnected, Resource, build_path
from insightflow.errors import Away, Conflict, NotFound
from insightflow.schemas.answers import Answer, Question
from insightflow.schemas.events import Complete, Event, Recorded, TurnStart

_EVENT_ADAPTER: TypeAdapter[Event] = TypeAdapter(Event)
_KNOWN_EVENT_TYPES = {kind.model_fields["type"].default for kind in get_args(get_args(Event)[0])}

# The server sends heartbeats, so a read timeout means a dead connection.
_STREAM_TIMEOUT = httpx2.Timeout(90, connect=10)
_RETRY_SECONDS = (0, 0.5, 1, 2, 4, 8, 15)


class Turns(Resource):
    def start(self, question: Question) -> Iterator[Event]:
        """Ask, and yield the turn's events from `TurnStart` to `Complete`."""
        turn_id, last_event_id = None, ""
        try:
            for event_id, event in self._read_events("POST", "chat", question, ""):
                if isinstance(event, TurnStart):
                    turn_id = event.turn_id
                last_event_id = event_id
                yield event
        except Disconnected:
            # Without an id there is nothing to replay, and asking again could run the question twice.
            if turn_id is None:
                raise
            yield from self.events(turn_id, after=last_event_id)

    def events(self, turn_id: str, *, after: str = "") -> Iterator[Event]:
        """Yield each event after id `after` exactly once, reconnecting if the connection drops."""
        delays = iter(_RETRY_SECONDS)
        while True:
            try:
                for event_id, event in self._read_events(
                    "GET", build_path("turns", turn_id, "events"), None, after
                ):
                    after, delays = event_id, iter(_RETRY_SECONDS)
                    yield event
                return
            except Away as error:
                if (delay := next(delays, None)) is None:
                    raise Disconnected(f"{error.message} Turn {turn_id} goes on once it is back.") from error
                time.sleep(delay)

    def answer(self, turn_id: str) -> Answer:
        """The turn's answer, waiting for it if need be."""
        try:
            return self._transport.fetch(Answer, "GET", build_path("turns", turn_id))
        except Conflict:
            return final_answer(self.events(turn_id))

    def trace(self, turn_id: str) -> list[Recorded]:
        """Every step that the turn has taken, with its time."""
        return self._transport.fetch(list[Recorded], "GET", build_path("turns", turn_id, "trace"))

    def export(self, turn_id: str) -> Iterator[bytes]:
        """The tables in the answer's text, as an Excel file."""
        return self._transport.download("GET", build_path("turns", turn_id, "export"))

    def cancel(self, turn_id: str) -> None:
        self._transport.send("POST", build_path("turns", turn_id, "cancel"))

    def _read_events(
        self, method: str, path: str, body: Question | None, after: str
    ) -> Iterator[tuple[str, Event]]:
        headers = {"Accept": "text/event-stream"} | ({"Last-Event-ID": after} if after else {})
        with self._transport.open(method, path, body, headers=headers, timeout=_STREAM_TIMEOUT) as response:
            # The last event contains the result rows, so its size has no useful limit.
            for message in httpx2.EventSource(response, max_event_size=None):
                if message.data == "[DONE]":
                    return
                if message.event in _KNOWN_EVENT_TYPES:
                    yield message.id, self._transport.parse(_EVENT_ADAPTER, message.data)
                if message.event == "complete":
                    return
        raise Disconnected(f"The server at {self._transport.url} closed the stream before the answer.")


def final_answer(events: Iterator[Event]) -> Answer:
    for event in events:
        if isinstance(event, Complete):
            return Answer(**dict(event))
    raise NotFound("The conversation was deleted before the answer came.")

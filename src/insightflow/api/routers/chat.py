"""Submits questions and streams turn events. Events are stored, so a dropped stream can be replayed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, format_sse_event

from insightflow.api.context import CallerDep, Services, ServicesDep
from insightflow.api.downloads import build_download_response
from insightflow.auth.callers import Caller
from insightflow.conversations.events import EVENT_PAGE_SIZE, StoredEvent
from insightflow.conversations.table_export import export_tables
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.errors import Away, NotFound, Unavailable
from insightflow.schemas.answers import Answer, Question
from insightflow.schemas.events import Recorded, TurnStart

router = APIRouter(tags=["chat"])

_POLL_SECONDS = 0.5  # how often a stream checks for shutdown, or for the end of a store outage
_STREAM_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {EventSourceResponse.media_type: {"schema": {"type": "string"}}}}
}


@router.post("/chat", response_model=Answer, responses=_STREAM_RESPONSES)
async def chat(
    services: ServicesDep, caller: CallerDep, question: Question, accept: Annotated[str, Header()] = ""
) -> Answer | StreamingResponse:
    """Ask. With `Accept: text/event-stream`, the reply is the turn's events."""
    if EventSourceResponse.media_type in accept:
        return _create_event_stream(
            services, caller, (await submit_question(services, caller, question)).turn_id, 0
        )
    return await ask_and_wait(services, caller, question)


async def ask_and_wait(services: Services, caller: Caller, question: Question) -> Answer:
    """Submit `question` and await its answer without occupying a thread."""
    start = await submit_question(services, caller, question)
    [answer] = [answer async for answer in poll_answer(services, caller, start.turn_id) if answer]
    return answer


async def poll_answer(services: Services, caller: Caller, turn_id: str) -> AsyncIterator[Answer | None]:
    """Yield None at least every `heartbeat_seconds` while the turn runs, and then its answer."""
    answer = None
    async for events in _iter_event_batches(services, caller, turn_id, 0):
        if events and events[-1].type == "complete":
            answer = Answer.model_validate_json(events[-1].data)
        yield answer
    if answer is None:
        raise Unavailable(f"The server is stopping. Turn {turn_id} goes on at another, or at its next start.")


async def submit_question(services: Services, caller: Caller, question: Question) -> TurnStart:
    if services.activity.draining.is_set():
        raise Away("This server is shutting down. Ask again in a moment.")
    return await run_in_threadpool(services.conversations.submit_question, caller, question)


@router.get("/turns/{turn_id}")
def get_answer(services: ServicesDep, caller: CallerDep, turn_id: str) -> Answer:
    return services.conversations.get_answer(caller, turn_id)


@router.get("/turns/{turn_id}/events", response_class=StreamingResponse, responses=_STREAM_RESPONSES)
def follow_turn(
    services: ServicesDep,
    caller: CallerDep,
    turn_id: str,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> StreamingResponse:
    """The events after `Last-Event-ID`, up to the next `complete`."""
    services.conversations.is_turn_open(caller, turn_id)
    return _create_event_stream(services, caller, turn_id, last_event_id)


@router.get("/turns/{turn_id}/trace")
def get_trace(services: ServicesDep, caller: CallerDep, turn_id: str) -> list[Recorded]:
    """Every step that a turn has taken, with its time."""
    return services.conversations.get_trace(caller, turn_id)


@router.get("/turns/{turn_id}/export", response_class=Response)
def export_turn_tables(services: ServicesDep, caller: CallerDep, turn_id: str) -> Response:
    """The tables in the answer's text as an Excel file, with the quotations that each row cites."""
    return build_download_response(
        "table.xlsx", export_tables(services.conversations.get_answer(caller, turn_id))
    )


@router.post("/turns/{turn_id}/cancel", status_code=204)
def cancel_turn(services: ServicesDep, caller: CallerDep, turn_id: str) -> None:
    """Stop a running turn, keeping its draft, or withdraw the action that it waits on."""
    services.conversations.cancel_turn(caller, turn_id)


def _create_event_stream(services: Services, caller: Caller, turn_id: str, after: int) -> EventSourceResponse:
    """Not a generator route: those cannot also return JSON, and ignore `heartbeat_seconds`."""

    async def encode_events() -> AsyncIterator[bytes]:
        with suppress(NotFound):  # the conversation was deleted during the stream
            async for events in _iter_event_batches(services, caller, turn_id, after):
                yield b"".join(
                    format_sse_event(id=str(event.n), event=event.type, data_str=event.data)
                    for event in events
                ) or format_sse_event(comment="heartbeat")
        # A stream that ends without [DONE] tells the client to reconnect.
        if not services.activity.stopping.is_set():
            yield format_sse_event(data_str="[DONE]")

    return EventSourceResponse(encode_events(), headers={"X-Accel-Buffering": "no"})


async def _iter_event_batches(
    services: Services, caller: Caller, turn_id: str, after: int
) -> AsyncIterator[list[StoredEvent]]:
    """Yield batches of events with ids above `after`, up to `complete`. An empty batch is a heartbeat."""
    conversations, heartbeat_seconds = services.conversations, services.settings.heartbeat_seconds
    loop, wakeup, last_sent_at = asyncio.get_running_loop(), asyncio.Event(), monotonic()
    wakeup.set()
    with conversations.listen_for_events(turn_id, lambda: loop.call_soon_threadsafe(wakeup.set)):
        while True:
            is_stopping = services.activity.stopping.is_set()  # read first, so that one last fetch follows it
            heartbeat_due = monotonic() - last_sent_at >= heartbeat_seconds
            events: list[StoredEvent] | None = []
            if wakeup.is_set() or heartbeat_due:
                wakeup.clear()
                try:
                    events = await run_in_threadpool(conversations.list_next_events, caller, turn_id, after)
                except STORE_UNAVAILABLE_ERRORS:
                    loop.call_later(_POLL_SECONDS, wakeup.set)
            if events is None:
                return
            if end := next((count for count, event in enumerate(events, 1) if event.type == "complete"), 0):
                yield events[:end]
                return
            if events or heartbeat_due:
                yield events
                after, last_sent_at = events[-1].n if events else after, monotonic()
            if is_stopping:
                return
            if len(events) == EVENT_PAGE_SIZE:
                wakeup.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(wakeup.wait(), min(_POLL_SECONDS, heartbeat_seconds))

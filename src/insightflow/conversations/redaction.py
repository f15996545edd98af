"""Redacts an answer once its owner loses access to any data that it used, or any of that data is hidden."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import format_access_hint
from insightflow.conversations.events import StoredEvent
from insightflow.conversations.repository.events import list_events_of_types
from insightflow.conversations.repository.evidence import NewNames, get_redaction, record_answer_uses
from insightflow.conversations.repository.messages import MessageRow
from insightflow.conversations.source_names import (
    rename_selected_sources,
    rename_sources,
    update_source_names,
)
from insightflow.db.store import Store
from insightflow.schemas.answers import WITHHELD, Answer
from insightflow.schemas.conversations import Message
from insightflow.schemas.events import Complete

# The events that contain no query, value or draft, apart from the answer itself.
_OUTLINE_EVENTS = ("turn_start", "agent_start", "agent_end", "hitl_required", "complete")


def authorize_answer[AnyAnswer: Answer](store: Store, caller: Caller, answer: AnyAnswer) -> AnyAnswer:
    """Record the data that a new `answer` used, and redact it if a grant was revoked during the turn."""
    if answer.actions or answer.queries or {"analyst", "librarian"} & {*answer.agents}:
        with store.write() as connection:
            record_answer_uses(connection, caller, answer)
            if get_redaction(connection, caller, answer.turn_id).is_answer_withheld:
                return redact_answer(answer)
    if answer.status == "not_found" and not caller.is_admin:
        with store.read() as connection:
            return answer.model_copy(
                update={"text": f"{answer.text} {format_access_hint(connection, caller)}"}
            )
    return answer


def redact_answer[AnyAnswer: Answer](answer: AnyAnswer) -> AnyAnswer:
    emptied: dict[str, Any] = {name: [] for name in ("queries", "citations", "actions", "choices", "reasons")}
    emptied["report_id"] = None
    return answer.model_copy(update={"status": "blocked", "text": WITHHELD, "score": 0, **emptied})


def redact_message(row: MessageRow, new_names: NewNames) -> Message:
    message = row.message
    if row.is_withheld:
        message.question = None
        if message.answer:
            message.answer = redact_answer(message.answer)
            message.text = message.answer.text
    else:
        message.answer = message.answer and rename_sources(message.answer, new_names)
        message.asked.sources = message.asked.sources and rename_selected_sources(
            message.asked.sources, new_names
        )
    return message


def redact_events(
    connection: sa.Connection, caller: Caller, turn_id: str, events: Iterable[StoredEvent], after: int = 0
) -> list[StoredEvent]:
    """Return what `caller` may see of `events`, the turn's events whose number is greater than `after`.

    A withheld turn shows only its final event. Hidden data in a source removes the step details.
    """
    is_answer_withheld, is_trace_withheld = get_redaction(connection, caller, turn_id)
    if is_answer_withheld or is_trace_withheld:
        types = ["complete"] if is_answer_withheld else _OUTLINE_EVENTS
        events = list_events_of_types(connection, turn_id, after, types)

    def redact_event(event: StoredEvent) -> StoredEvent:
        if event.type != "complete":
            return event
        answer = Complete.model_validate_json(event.data)
        answer = redact_answer(answer) if is_answer_withheld else update_source_names(connection, answer)
        return replace(event, data=answer.model_dump_json())

    return [redact_event(event) for event in events]

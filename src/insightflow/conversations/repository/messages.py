"""Queries on the `messages` table."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import is_turn_withheld
from insightflow.db.tables.conversations import conversations, marks, messages, turns
from insightflow.schemas.answers import Answer
from insightflow.schemas.conversations import Mark, Message

_UNSUMMARIZED = (
    sa.select(sa.func.count(), sa.func.min(messages.c.id))
    .join_from(conversations, messages)
    .where(conversations.c.id == sa.bindparam("conversation"), messages.c.id > conversations.c.summarised_to)
)


@dataclass(frozen=True)
class HistoryRow:
    id: int
    turn_id: str
    role: Literal["user", "assistant"]
    text: str
    question: str | None
    owner: str
    created_at: datetime


@dataclass(frozen=True)
class MessageRow:
    message: Message  # not redacted
    is_withheld: bool


def insert_answer(connection: sa.Connection, answer: Answer) -> None:
    row = {
        "conversation_id": answer.conversation_id,
        "turn_id": answer.turn_id,
        "role": "assistant",
        "text": answer.text,
        "answer": answer.model_dump(mode="json", include=set(Answer.model_fields)),
    }
    connection.execute(messages.insert(), row)


def get_latest_answer(connection: sa.Connection, turn_id: str) -> Answer:
    query = sa.select(messages.c.answer).where(messages.c.turn_id == turn_id).order_by(messages.c.id.desc())
    return Answer.model_validate(connection.scalar(query.limit(1)))


def get_answers(connection: sa.Connection, message_ids: Collection[int]) -> dict[int, Answer]:
    """Return the answers by message id, oldest first."""
    query = sa.select(messages.c.id, messages.c.answer).where(messages.c.id.in_(message_ids))
    rows = connection.execute(query.order_by(messages.c.id))
    return {row.id: Answer.model_validate(row.answer) for row in rows}


def list_messages(
    connection: sa.Connection, caller: Caller, conversation_id: str, before_id: int | None, limit: int
) -> list[MessageRow]:
    """Return the last `limit` messages before `before_id`, oldest first."""
    query = (
        sa.select(messages, turns.c.request.label("asked"), turns.c.question, marks.c.verdict, marks.c.note)
        .add_columns(is_turn_withheld(caller).label("withheld"))
        .select_from(messages.join(turns).outerjoin(marks))
        .where(messages.c.conversation_id == conversation_id)
    )
    if before_id is not None:
        query = query.where(messages.c.id < before_id)
    rows = connection.execute(query.order_by(messages.c.id.desc()).limit(limit)).mappings().all()
    return [
        MessageRow(
            Message(**row, mark=row["verdict"] and Mark(verdict=row["verdict"], note=row["note"])),
            bool(row["withheld"]),
        )
        for row in reversed(rows)
    ]


def count_unsummarized(connection: sa.Connection, conversation_id: str) -> tuple[int, int | None]:
    """Return the number of messages after the summary, and the id of the first."""
    message_count, first_id = connection.execute(_UNSUMMARIZED, {"conversation": conversation_id}).one()
    return message_count, first_id


def find_first_message_id(connection: sa.Connection, conversation_id: str, turn_id: str) -> int | None:
    in_turn = (messages.c.turn_id == turn_id) & (messages.c.conversation_id == conversation_id)
    message_id: int | None = connection.scalar(sa.select(sa.func.min(messages.c.id)).where(in_turn))
    return message_id


def list_history(
    connection: sa.Connection,
    owner: Caller,
    conversation_id: str,
    *,
    after_id: int,
    before_id: int | None,
    newest_first: bool,
    limit: int,
) -> list[HistoryRow]:
    """Return the messages that agents may read: none of a blocked, withheld or unanswered turn."""
    query = (
        sa.select(*messages.c["id", "turn_id", "role", "text"], *turns.c["question", "owner", "created_at"])
        .join_from(messages, turns)
        .where(messages.c.conversation_id == conversation_id, messages.c.id > after_id)
        .where(turns.c.status.is_not(None), turns.c.status != "blocked", ~is_turn_withheld(owner))
        .order_by(messages.c.id.desc() if newest_first else messages.c.id)
        .limit(limit)
    )
    if before_id is not None:
        query = query.where(messages.c.id < before_id)
    return [HistoryRow(*row) for row in connection.execute(query)]

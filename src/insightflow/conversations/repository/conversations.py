"""Queries on the `conversations` table."""

from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import is_turn_withheld
from insightflow.db.tables.conversations import conversations, marks, messages, turns
from insightflow.db.text_search import build_word_patterns
from insightflow.schemas.conversations import Conversation

DEFAULT_TITLE = "New conversation"

_SELECT = sa.select(
    conversations,
    sa.select(sa.func.count())
    .join_from(marks, turns)
    .where(turns.c.conversation_id == conversations.c.id, ~marks.c.closed)
    .scalar_subquery()
    .label("open_review_count"),
)


@dataclass(frozen=True)
class SummaryRow:
    text: str
    last_message_id: int
    owner: str


def insert_conversation(connection: sa.Connection, caller: Caller, conversation_id: str, title: str) -> None:
    connection.execute(conversations.insert(), {"id": conversation_id, "owner": caller.id, "title": title})


def lock_conversation(connection: sa.Connection, caller: Caller, conversation_id: str, title: str) -> bool:
    """Lock the row, and set `title` if it has the default one. Return False if `caller` has no such row."""
    new_title = sa.case((conversations.c.title == DEFAULT_TITLE, title), else_=conversations.c.title)
    update = conversations.update().where(_is_owned(caller, conversation_id)).values(title=new_title)
    return connection.execute(update).rowcount == 1


def find_conversation(connection: sa.Connection, caller: Caller, conversation_id: str) -> Conversation | None:
    row = connection.execute(_SELECT.where(_is_owned(caller, conversation_id))).mappings().first()
    return Conversation(**row) if row else None


def list_conversations(
    connection: sa.Connection, caller: Caller, search: str, limit: int, offset: int
) -> list[Conversation]:
    query = _SELECT.where(conversations.c.owner == caller.id)
    for pattern in build_word_patterns(search):
        in_messages = sa.exists().where(
            messages.c.conversation_id == conversations.c.id,
            messages.c.text.regexp_match(pattern),
            messages.c.turn_id == turns.c.id,
            (messages.c.role == "user") | ~is_turn_withheld(caller),
        )
        query = query.where(conversations.c.title.regexp_match(pattern) | in_messages)
    query = query.order_by(conversations.c.updated_at.desc()).limit(limit).offset(offset)
    return [Conversation(**row) for row in connection.execute(query).mappings()]


def find_summary(connection: sa.Connection, conversation_id: str) -> SummaryRow | None:
    query = sa.select(*conversations.c["summary", "summarised_to", "owner"])
    row = connection.execute(query.where(conversations.c.id == conversation_id)).first()
    return SummaryRow(*row) if row else None


def update_conversation(connection: sa.Connection, conversation_id: str, **values: object) -> None:
    connection.execute(conversations.update().where(conversations.c.id == conversation_id).values(values))


def delete_conversation(connection: sa.Connection, conversation_id: str) -> None:
    connection.execute(conversations.delete().where(conversations.c.id == conversation_id))


def _is_owned(caller: Caller, conversation_id: str) -> sa.ColumnElement[bool]:
    return (conversations.c.id == conversation_id) & (conversations.c.owner == caller.id)

"""Queries on turns and on the findings of unfinished turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from insightflow.agents.base import Finding
from insightflow.auth.callers import Caller
from insightflow.conversations.repository.events import insert_events
from insightflow.db.tables.actions import actions
from insightflow.db.tables.base import now
from insightflow.db.tables.conversations import findings, messages, turns
from insightflow.schemas.actions import OPEN_STATUSES
from insightflow.schemas.answers import Question
from insightflow.schemas.events import TurnStart

type TurnState = Literal["open", "waiting", "ended"]

# These statements run for every turn, so they are built once.
_BY_ID = turns.c.id == sa.bindparam("turn")
_IN_CONVERSATION = turns.c.conversation_id == sa.bindparam("conversation")
_IS_OWNED = turns.c.owner == sa.bindparam("owner")
_UNFINISHED = turns.select().where(_BY_ID, turns.c.state != "ended")
_STATE = sa.select(turns.c.state).where(_BY_ID, _IS_OWNED)
_UPDATE = turns.update().where(_BY_ID)
_OPEN_COUNTS = sa.select(
    sa.func.count(), sa.func.count().filter(_IS_OWNED), sa.func.count().filter(_IN_CONVERSATION)
).where(turns.c.state == "open")
# Ordered by message id, because the clocks of two servers can differ.
_FIRST_OPEN = (
    sa.select(turns.c.id)
    .where(_IN_CONVERSATION, turns.c.state == "open")
    .order_by(sa.select(messages.c.id).where(messages.c.turn_id == turns.c.id).limit(1).scalar_subquery())
    .limit(1)
)


@dataclass(frozen=True)
class TurnRow:
    id: str
    conversation_id: str
    owner: str
    request: Question
    state: TurnState
    is_evaluation: bool
    stop_asked: bool
    starts: int
    question: str | None


@dataclass(frozen=True)
class OpenTurnCounts:
    total: int
    of_caller: int
    in_conversation: int


@dataclass(frozen=True)
class Continuation:
    conversation_id: str
    next_turn_id: str | None


def insert_turn(
    connection: sa.Connection, caller: Caller, start: TurnStart, request: Question, **values: object
) -> None:
    """Insert a turn with its user message and first event. `values` holds the turn's other columns."""
    conversation = {"conversation_id": start.conversation_id}
    turn = {"id": start.turn_id, "owner": caller.id, "request": request.model_dump(), **values}
    connection.execute(turns.insert(), conversation | turn)
    message = {"turn_id": start.turn_id, "role": "user", "text": request.message}
    connection.execute(messages.insert(), conversation | message)
    insert_events(connection, start.turn_id, 1, [(start, now())])


def update_turn(connection: sa.Connection, turn_id: str, **values: object) -> None:
    connection.execute(_UPDATE, {"turn": turn_id, **values})


def find_unfinished_turn(connection: sa.Connection, turn_id: str) -> TurnRow | None:
    row = connection.execute(_UNFINISHED, {"turn": turn_id}).first()
    if row is None:
        return None
    return TurnRow(
        id=row.id,
        conversation_id=row.conversation_id,
        owner=row.owner,
        request=Question(**row.request),
        state=row.state,
        is_evaluation=row.rehearsal,
        stop_asked=row.stop_asked,
        starts=row.starts,
        question=row.question,
    )


def find_turn_state(connection: sa.Connection, caller: Caller, turn_id: str) -> TurnState | None:
    state: TurnState | None = connection.scalar(_STATE, {"turn": turn_id, "owner": caller.id})
    return state


def find_continuation(connection: sa.Connection, caller: Caller, turn_id: str) -> Continuation | None:
    parameters = {"turn": turn_id, "owner": caller.id}
    query = sa.select(turns.c.conversation_id).where(_BY_ID, _IS_OWNED)
    if (conversation_id := connection.scalar(query, parameters)) is None:
        return None
    first_message_id = sa.select(sa.func.min(messages.c.id)).where(messages.c.turn_id == turn_id)
    later_turn_ids = sa.select(messages.c.turn_id).where(
        messages.c.conversation_id == conversation_id,
        messages.c.role == "user",
        messages.c.id > first_message_id.correlate(None).scalar_subquery(),
    )
    return Continuation(conversation_id, connection.scalar(later_turn_ids.order_by(messages.c.id).limit(1)))


def find_first_open_turn_id(connection: sa.Connection, conversation_id: str) -> str | None:
    turn_id: str | None = connection.scalar(_FIRST_OPEN, {"conversation": conversation_id})
    return turn_id


def count_open_turns(connection: sa.Connection, caller: Caller, conversation_id: str) -> OpenTurnCounts:
    parameters = {"owner": caller.id, "conversation": conversation_id}
    return OpenTurnCounts(*connection.execute(_OPEN_COUNTS, parameters).one())


def list_unfinished_turn_ids(connection: sa.Connection, conversation_id: str) -> Sequence[str]:
    query = sa.select(turns.c.id).where(_IN_CONVERSATION, turns.c.state != "ended")
    return connection.scalars(query, {"conversation": conversation_id}).all()


def list_runnable_turn_ids(connection: sa.Connection) -> Sequence[str]:
    """Return the open turns, and the waiting turns whose actions all have a final status."""
    has_open_action = sa.exists().where(actions.c.turn_id == turns.c.id, actions.c.status.in_(OPEN_STATUSES))
    is_runnable = (turns.c.state == "open") | ((turns.c.state == "waiting") & ~has_open_action)
    return connection.scalars(sa.select(turns.c.id).where(is_runnable)).all()


def insert_finding(connection: sa.Connection, turn_id: str, finding_id: str, finding: Finding) -> None:
    row = {"id": finding_id, "turn_id": turn_id, "data": finding.model_dump_json()}
    connection.execute(findings.insert(), row)


def get_finding(connection: sa.Connection, finding_id: str) -> Finding:
    query = sa.select(findings.c.data).where(findings.c.id == finding_id)
    return Finding.model_validate_json(connection.execute(query).scalar_one())


def delete_findings(connection: sa.Connection, turn_id: str) -> None:
    connection.execute(findings.delete().where(findings.c.turn_id == turn_id))

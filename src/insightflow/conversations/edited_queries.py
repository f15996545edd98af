"""Stores a query that the user wrote as a finished turn, so that later messages can refer to its result."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import Evidence, record_uses
from insightflow.conversations.repository import events, messages, turns
from insightflow.db.tables.base import new_id, now
from insightflow.schemas.answers import Answer, Query, Question, Usage
from insightflow.schemas.events import Complete, TurnStart

TITLE = "The edited query"


def build_answer(conversation_id: str, query: Query) -> Answer:
    return Answer(
        conversation_id=conversation_id,
        turn_id=new_id(),
        text="This is the result of an edited query.",
        score=1,
        agents=[],
        status="answered",
        queries=[query],
        usage=Usage(),
    )


def insert_turn(
    connection: sa.Connection, caller: Caller, question: Question, answer: Answer, title: str = TITLE
) -> None:
    """`title` replaces the question in the history that agents read."""
    start = TurnStart(conversation_id=answer.conversation_id, turn_id=answer.turn_id)
    turns.insert_turn(
        connection,
        caller,
        start,
        question,
        state="ended",
        question=title,
        status=answer.status,
        score=answer.score,
    )
    messages.insert_answer(connection, answer)
    events.insert_events(connection, answer.turn_id, 2, [(Complete(**dict(answer)), now())])
    record_uses(connection, Evidence.from_results(answer.queries, ()), turn_id=answer.turn_id)

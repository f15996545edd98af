"""Queries on the marks that users give answers, and on their reviews."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import IS_ACTIVE_USER, build_caller
from insightflow.auth.repository.uses import is_turn_withheld
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.db.tables.conversations import deleted_turns, marks, messages, turns
from insightflow.db.tables.people import people
from insightflow.schemas.answers import Answer
from insightflow.schemas.conversations import Mark
from insightflow.schemas.review import DeletedReview, Review

# A turn's first answer has the queries. A later one only reports an action's outcome.
_FIRST_ANSWER = (
    sa.select(messages.c.answer)
    .where(messages.c.turn_id == marks.c.turn_id, messages.c.role == "assistant")
    .order_by(messages.c.id)
    .limit(1)
    .scalar_subquery()
    .label("answer")
)


@dataclass(frozen=True)
class ReviewRow:
    review: Review  # with the answer as stored, and without saved corrections
    saved_question: str | None
    saved_source: str | None


def upsert_mark(connection: sa.Connection, store: Store, turn_id: str, mark: Mark) -> None:
    values = {**mark.model_dump(), "marked_at": now(), "closed": False}
    connection.execute(store.upsert(marks, turn_id=turn_id, **values))


def update_mark(connection: sa.Connection, turn_id: str, **values: bool | str) -> None:
    connection.execute(marks.update().where(marks.c.turn_id == turn_id).values(values))


def delete_mark(connection: sa.Connection, turn_id: str) -> None:
    connection.execute(marks.delete().where(marks.c.turn_id == turn_id))


def list_reviews(
    connection: sa.Connection, caller: Caller, *, closed: bool, marked_by: str | None, limit: int, offset: int
) -> list[ReviewRow]:
    """Return the newest first."""
    query = _select_reviews(caller).where(marks.c.closed == closed)
    if marked_by is not None:
        query = query.where(turns.c.owner == marked_by)
    query = query.order_by(marks.c.marked_at.desc()).limit(limit).offset(offset)
    return [_build_row(row) for row in connection.execute(query).mappings()]


def find_review(connection: sa.Connection, caller: Caller, turn_id: str) -> ReviewRow | None:
    row = connection.execute(_select_reviews(caller).where(marks.c.turn_id == turn_id)).mappings().first()
    return _build_row(row) if row else None


def _select_reviews(caller: Caller) -> sa.Select[*tuple[object, ...]]:
    return (
        sa.select(marks, *turns.c["owner", "question", "request"], _FIRST_ANSWER)
        .join_from(marks, turns)
        .where(~is_turn_withheld(caller, offered=True))
    )


def _build_row(row: sa.RowMapping) -> ReviewRow:
    review = Review(
        turn_id=row["turn_id"],
        mark=Mark(verdict=row["verdict"], note=row["note"]),
        marked_by=row["owner"],
        marked_at=row["marked_at"],
        question=row["question"] or row["request"]["message"],
        answer=Answer.model_validate(row["answer"]),
        closed=row["closed"],
        verified=row["verified"],
        golden=row["golden"],
        saved_query=None,
        saved_golden=None,
    )
    return ReviewRow(review, row["saved_question"], row["saved_source"])


def is_reviewable(connection: sa.Connection, turn_id: str) -> bool:
    """Whether at least one active admin may see the turn once its owner has marked it."""
    admins = (
        connection.execute(people.select().where(IS_ACTIVE_USER, people.c.role == "admin")).mappings().all()
    )
    return any(
        connection.scalar(
            sa.select(~is_turn_withheld(build_caller(admin), offered=True)).where(turns.c.id == turn_id)
        )
        for admin in admins
    )


def list_deleted_reviews(connection: sa.Connection, since: datetime, limit: int) -> list[DeletedReview]:
    """Return the most recently deleted first."""
    query = (
        sa.select(
            deleted_turns.c.open_verdict.label("verdict"),
            people.c.name.label("marked_by_name"),
            deleted_turns.c.deleted_at,
        )
        .join_from(deleted_turns, people, people.c.id == deleted_turns.c.owner)
        .where(deleted_turns.c.open_verdict.is_not(None), deleted_turns.c.deleted_at >= since)
        .order_by(deleted_turns.c.deleted_at.desc())
        .limit(limit)
    )
    return [DeletedReview(**row) for row in connection.execute(query).mappings()]

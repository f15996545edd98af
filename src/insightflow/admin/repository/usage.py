"""Aggregates over model calls and turns.

Each query sums one range of an index. Many such queries are several times faster than one GROUP BY that sorts
a million rows.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.masking import mask_sensitive_values
from insightflow.db.tables.base import now
from insightflow.db.tables.conversations import deleted_turns, messages, turns
from insightflow.db.tables.models import model_calls as calls
from insightflow.db.text_search import build_word_patterns
from insightflow.schemas.answers import Status
from insightflow.schemas.dashboard import (
    CallFilter,
    ModelCall,
)

_PREVIEW_CHARACTERS = 100
_FAILED = calls.c.error.is_not(None)
# The cast stops SQLite from choosing `ix_model_calls_totals` and visiting every row through it.
_AGENT = sa.cast(calls.c.agent, sa.Text)


@dataclass(frozen=True)
class ModelUsage:
    agent: str
    model: str
    call_count: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    seconds: float


@dataclass(frozen=True)
class StatusCount:
    status: Status
    answer_count: int
    score_sum: float


def count_errors_by_agent(connection: sa.Connection, start: datetime) -> Counter[str]:
    query = sa.select(_AGENT, sa.func.count()).where(calls.c.at >= start, _FAILED).group_by(_AGENT)
    return Counter(dict(connection.execute(query).all()))


def count_calls(
    connection: sa.Connection, start: datetime, end: datetime | None, *, only_failed: bool = False
) -> int:
    return _count_rows(connection, _in_range(calls.c.at, start, end), _FAILED if only_failed else sa.true())


def count_by_latency(connection: sa.Connection, start: datetime, low: float, high: float | None) -> int:
    """Counts the successful calls since `start` that took from `low` up to `high` seconds."""
    return _count_rows(connection, calls.c.at >= start, ~_FAILED, _in_range(calls.c.seconds, low, high))


def list_model_usage(connection: sa.Connection, start: datetime) -> list[ModelUsage]:
    columns = calls.c["prompt_tokens", "cached_tokens", "completion_tokens", "seconds"]
    query = sa.select(sa.func.count(), *map(sa.func.sum, columns)).where(calls.c.at >= start)
    usage = []
    for agent, model in connection.execute(sa.select(calls.c.agent, calls.c.model).distinct()).all():
        totals = connection.execute(query.where(calls.c.agent == agent, calls.c.model == model)).one()
        usage.append(ModelUsage(agent, model, *totals))
    return [row for row in usage if row.call_count]


def count_answers(connection: sa.Connection, start: datetime, end: datetime | None) -> list[StatusCount]:
    """Returns one row per status for existing turns, and another for deleted turns."""
    queries = (
        sa.select(table.c.status, sa.func.count(), sa.func.sum(table.c.score))
        .where(table.c.status.in_(get_args(Status)), _in_range(table.c.created_at, start, end))
        .where(~table.c.rehearsal)
        .group_by(table.c.status)
        for table in (turns, deleted_turns)
    )
    return [StatusCount(*row) for row in connection.execute(sa.union_all(*queries))]


def list_calls(connection: sa.Connection, caller: Caller, filters: CallFilter) -> list[ModelCall]:
    """The call log stores no questions. Only the caller's own turns are searched and previewed."""
    own_questions = (
        sa.select(messages.c.turn_id, messages.c.text)
        .join(turns)
        .where(turns.c.owner == caller.id, messages.c.role == "user")
    )
    equalities = ((_AGENT, filters.agent), (calls.c.model, filters.model), (calls.c.turn_id, filters.turn_id))
    query = calls.select().where(
        calls.c.at >= now() - timedelta(days=filters.days),
        *(column == value for column, value in equalities if value),
    )
    if filters.failed is not None:
        query = query.where(_FAILED if filters.failed else ~_FAILED)
    if filters.before is not None:
        query = query.where(calls.c.id < filters.before)
    queries = [query]
    if patterns := build_word_patterns(filters.search or ""):
        matches = own_questions.where(*map(messages.c.text.regexp_match, patterns))
        # Joined by OR, these make PostgreSQL read the matching questions again for every call.
        queries = [
            query.where(calls.c.turn_id.in_(matches.with_only_columns(messages.c.turn_id))),
            query.where(_FAILED, *map(calls.c.error.regexp_match, patterns)),
        ]
    pages = (connection.execute(query.order_by(calls.c.id.desc()).limit(filters.limit)) for query in queries)
    rows = sorted({row for page in pages for row in page}, key=lambda row: -row.id)[: filters.limit]
    questions = connection.execute(own_questions.where(messages.c.turn_id.in_({row.turn_id for row in rows})))
    previews = {turn_id: mask_sensitive_values(text)[:_PREVIEW_CHARACTERS] for turn_id, text in questions}
    return [
        ModelCall(
            **row._asdict() | {"turn_id": row.turn_id if row.turn_id in previews else None},
            question_preview=previews.get(row.turn_id, ""),
        )
        for row in rows
    ]


def _in_range(column: sa.ColumnElement[Any], start: object, end: object) -> sa.ColumnElement[bool]:
    return column >= start if end is None else (column >= start) & (column < end)


def _count_rows(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    return connection.execute(sa.select(sa.func.count()).where(*conditions)).scalar_one()

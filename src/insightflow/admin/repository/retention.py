"""Deletes expired rows in batches, so that no transaction blocks other writers for long."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.db.backups.records import create_file_engine
from insightflow.db.store import Store
from insightflow.db.tables.conversations import agent_runs, events, turns
from insightflow.db.tables.models import model_calls
from insightflow.db.tables.schedules import schedule_runs

_ROWS_PER_BATCH = 2000
_TURNS_PER_BATCH = 50


@dataclass(frozen=True)
class ExpiredTurn:
    id: str
    created_at: datetime


def delete_log_batch(store: Store, cutoff: datetime) -> bool:
    """Returns whether more expired rows may remain."""
    has_more = False
    for table, is_expired in (
        (model_calls, model_calls.c.at < cutoff),
        (agent_runs, agent_runs.c.created_at < cutoff),
        (schedule_runs, (schedule_runs.c.due_at < cutoff) & (schedule_runs.c.status != "pending")),
    ):
        ids = sa.select(table.c.id).where(is_expired).limit(_ROWS_PER_BATCH)
        with store.write() as connection:
            has_more |= (
                connection.execute(table.delete().where(table.c.id.in_(ids))).rowcount == _ROWS_PER_BATCH
            )
    return has_more


def list_turns_with_events(store: Store, start: datetime | None, cutoff: datetime) -> list[ExpiredTurn]:
    """Returns the next batch of ended turns from `start` to `cutoff`, oldest first."""
    query = (
        sa.select(turns.c.id, turns.c.created_at)
        .where(turns.c.created_at < cutoff, turns.c.state == "ended")
        .where(sa.exists().where(events.c.turn_id == turns.c.id))
        .where(turns.c.created_at >= start if start else sa.true())
        .order_by(turns.c.created_at)
        .limit(_TURNS_PER_BATCH)
    )
    with store.read() as connection:
        return [ExpiredTurn(*row) for row in connection.execute(query)]


def delete_events(store: Store, turn_ids: list[str]) -> None:
    with store.write() as connection:
        connection.execute(events.delete().where(events.c.turn_id.in_(turn_ids)))


def list_expired_checkpoint_threads(store: Store, cutoff: datetime) -> list[str]:
    """Returns the thread ids whose turn was deleted, or has ended and is older than `cutoff`."""
    # LangGraph's savers can list their threads only by loading every checkpoint.
    engine = store.engine if store.postgres_url else create_file_engine(store.home / "checkpoints.sqlite")
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("checkpoints"):
            return []
        turn_ids = connection.scalars(sa.text("SELECT DISTINCT thread_id FROM checkpoints")).all()
    is_needed = sa.select((turns.c.state != "ended") | (turns.c.created_at >= cutoff))
    with store.read() as connection:
        return [
            turn_id for turn_id in turn_ids if not connection.scalar(is_needed.where(turns.c.id == turn_id))
        ]

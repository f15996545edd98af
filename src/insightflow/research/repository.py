"""Queries on digests and their schedules."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import is_owner_enabled
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.db.tables.research import digest_schedules as schedules
from insightflow.db.tables.research import digests
from insightflow.schemas.research import Digest, Period, Schedule

_IS_PENDING = digests.c.status == "pending"
_IS_UNPAUSED = is_owner_enabled(schedules.c.owner)


@dataclass(frozen=True)
class PendingDigestRow:
    owner: str
    topic: str
    period: Period
    created_at: datetime


@dataclass(frozen=True)
class ScheduleRow:
    id: str
    owner: str
    topic: str
    period: Period
    start: datetime
    next_at: datetime


def insert_digest(
    connection: sa.Connection, owner: str, topic: str, period: Period, schedule_id: str | None = None
) -> str:
    """Insert a pending digest and return its id."""
    digest_id = new_id()
    row = {"id": digest_id, "owner": owner, "topic": topic, "period": period, "schedule_id": schedule_id}
    connection.execute(digests.insert().values(**row, status="pending", created_at=now()))
    return digest_id


def find_digest(connection: sa.Connection, caller: Caller, digest_id: str) -> Digest | None:
    query = digests.select().where(digests.c.owner == caller.id, digests.c.id == digest_id)
    row = connection.execute(query).mappings().first()
    return Digest.model_validate(row) if row else None


def list_digests(connection: sa.Connection, caller: Caller, limit: int) -> list[Digest]:
    query = digests.select().where(digests.c.owner == caller.id).order_by(digests.c.created_at.desc())
    return [Digest.model_validate(row) for row in connection.execute(query.limit(limit)).mappings()]


def find_pending_digest(connection: sa.Connection, digest_id: str) -> PendingDigestRow | None:
    query = sa.select(*digests.c["owner", "topic", "period", "created_at"])
    row = connection.execute(query.where(digests.c.id == digest_id, _IS_PENDING)).first()
    return PendingDigestRow(*row) if row else None


def list_pending_digest_ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(digests.c.id).where(_IS_PENDING)))


def update_pending_digest(connection: sa.Connection, digest_id: str, **values: str) -> bool:
    """Return False if the digest was deleted or is no longer pending."""
    update = digests.update().where(digests.c.id == digest_id, _IS_PENDING).values(values)
    return connection.execute(update).rowcount == 1


def delete_digest(connection: sa.Connection, digest_id: str) -> str | None:
    """Return the path of the digest's file, relative to the home directory."""
    file: str | None = connection.scalar(
        digests.delete().where(digests.c.id == digest_id).returning(digests.c.file)
    )
    return file


def insert_schedule(connection: sa.Connection, store: Store, caller: Caller, schedule: Schedule) -> bool:
    """Return False if `caller` already has a schedule with this topic and period."""
    insert = store.insert(schedules).values(
        **schedule.model_dump(), owner=caller.id, key=schedule.topic.casefold(), start=schedule.next_at
    )
    return connection.scalar(insert.on_conflict_do_nothing().returning(schedules.c.id)) is not None


def list_schedules(connection: sa.Connection, caller: Caller) -> list[Schedule]:
    query = schedules.select().where(schedules.c.owner == caller.id).order_by(schedules.c.next_at)
    return [Schedule.model_validate(row) for row in connection.execute(query).mappings()]


def list_due_schedules(connection: sa.Connection, at: datetime) -> list[ScheduleRow]:
    query = sa.select(*schedules.c["id", "owner", "topic", "period", "start", "next_at"])
    return [
        ScheduleRow(*row) for row in connection.execute(query.where(_IS_UNPAUSED, schedules.c.next_at <= at))
    ]


def has_unpaused_schedule(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(schedules.c.id).where(_IS_UNPAUSED).limit(1)) is not None


def advance_schedule(connection: sa.Connection, schedule: ScheduleRow, next_at: datetime) -> bool:
    """Compare-and-set `next_at`. Return False if another process advanced the schedule first."""
    update = schedules.update().where(schedules.c.id == schedule.id, schedules.c.next_at == schedule.next_at)
    return connection.execute(update.values(next_at=next_at)).rowcount == 1


def delete_schedule(connection: sa.Connection, caller: Caller, schedule_id: str) -> bool:
    delete = schedules.delete().where(schedules.c.id == schedule_id, schedules.c.owner == caller.id)
    return connection.execute(delete).rowcount == 1

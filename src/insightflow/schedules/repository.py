"""Queries on scheduled queries and their runs. State changes are compare-and-set."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import is_owner_enabled
from insightflow.auth.repository.restrictions import record_restrictions
from insightflow.auth.repository.uses import (
    ACTION_SOURCE_REPLACED,
    find_renamed_sources,
    is_action_withheld,
    update_input_names,
)
from insightflow.db.store import Store
from insightflow.db.tables.actions import actions
from insightflow.db.tables.base import new_id
from insightflow.db.tables.people import people
from insightflow.db.tables.schedules import schedule_runs as runs
from insightflow.db.tables.schedules import schedules
from insightflow.schedules.recurrence import Recurrence
from insightflow.schemas.answers import WITHHELD
from insightflow.schemas.schedules import RunStatus, ScheduleDefinition, ScheduledQuery, ScheduleRun

_IS_PENDING = runs.c.status == "pending"
_IS_ACTIVE = schedules.c.next_at.is_not(None) & is_owner_enabled(schedules.c.owner)
_APPROVED_SCHEDULES = schedules.join(actions, actions.c.id == schedules.c.id)


@dataclass(frozen=True)
class DueScheduleRow:
    id: str
    next_at: datetime
    recurrence: Recurrence


@dataclass(frozen=True)
class PendingRunRow:
    id: str
    schedule_id: str
    due_at: datetime
    action_id: str | None
    owner: str
    definition: ScheduleDefinition
    premise: str | None  # of the approval
    approver: str
    is_source_replaced: bool
    previous_keys: list[str]

    @property
    def due_date(self) -> date:
        """In the schedule's time zone."""
        return Recurrence(self.definition.cron, self.definition.time_zone).get_local_date(self.due_at)


def insert_schedule(
    connection: sa.Connection, store: Store, schedule_id: str, owner: str, next_at: datetime
) -> None:
    insert = store.insert(schedules).values(id=schedule_id, owner=owner, next_at=next_at)
    connection.execute(insert.on_conflict_do_nothing())


def list_schedules(
    connection: sa.Connection, caller: Caller, schedule_id: str | None = None
) -> list[ScheduledQuery]:
    """Users see their own. Admins see all, redacted where they lack a grant to the data."""
    query = (
        sa.select(
            *schedules.c["id", "owner", "next_at", "pause_reason", "error", "unread_count"],
            actions.c.payload.label("definition"),
            actions.c.preview["summary"].as_string().label("summary"),
            people.c.name.label("owner_name"),
            is_action_withheld(caller).label("is_withheld"),
        )
        .select_from(_APPROVED_SCHEDULES.join(people, people.c.id == schedules.c.owner))
        .where(sa.true() if caller.is_admin else schedules.c.owner == caller.id)
        .where(sa.true() if schedule_id is None else schedules.c.id == schedule_id)
        .order_by(actions.c.created_at.desc())
    )
    items = []
    for row in connection.execute(query).mappings():
        item = ScheduledQuery(**row, title=row["definition"]["title"])
        if row["is_withheld"]:
            item.definition, item.summary, item.error = None, WITHHELD, item.error and WITHHELD
            item.title = item.title if item.owner == caller.id else "Withheld"
        items.append(item)
    return items


def get_recurrence(connection: sa.Connection, schedule_id: str) -> Recurrence:
    payload = connection.execute(sa.select(actions.c.payload).where(actions.c.id == schedule_id)).scalar_one()
    return Recurrence(payload["cron"], payload["time_zone"])


def has_active_schedule(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(schedules.c.id).where(_IS_ACTIVE).limit(1)) is not None


def pause_schedules(connection: sa.Connection, reason: str, schedule_id: str | None = None) -> int:
    """Pause one schedule, or all. Runs that have not begun delivery are dropped. Return the paused count."""
    is_selected = sa.true() if schedule_id is None else schedules.c.id == schedule_id
    update = schedules.update().where(is_selected, schedules.c.next_at.is_not(None))
    paused_count = connection.execute(update.values(next_at=None, pause_reason=reason)).rowcount
    selected_ids = sa.select(schedules.c.id).where(is_selected)
    connection.execute(
        runs.delete().where(runs.c.schedule_id.in_(selected_ids), _IS_PENDING, runs.c.action_id.is_(None))
    )
    return paused_count


def resume_schedule(connection: sa.Connection, schedule_id: str, next_at: datetime) -> bool:
    update = schedules.update().where(schedules.c.id == schedule_id, schedules.c.next_at.is_(None))
    return connection.execute(update.values(next_at=next_at, pause_reason=None)).rowcount == 1


def delete_schedule(connection: sa.Connection, schedule_id: str) -> None:
    connection.execute(schedules.delete().where(schedules.c.id == schedule_id))


def list_due_schedules(connection: sa.Connection, at: datetime, limit: int) -> list[DueScheduleRow]:
    """A schedule with a pending run is not due, so its runs never overlap or accumulate."""
    query = (
        sa.select(schedules.c.id, schedules.c.next_at, actions.c.payload)
        .select_from(_APPROVED_SCHEDULES)
        .where(_IS_ACTIVE, schedules.c.next_at <= at)
        .where(~sa.exists().where(runs.c.schedule_id == schedules.c.id, _IS_PENDING))
        .order_by(schedules.c.next_at, schedules.c.id)
        .limit(limit)
    )
    return [
        DueScheduleRow(row.id, row.next_at, Recurrence(row.payload["cron"], row.payload["time_zone"]))
        for row in connection.execute(query)
    ]


def claim_run(
    connection: sa.Connection, schedule: DueScheduleRow, due_at: datetime, next_at: datetime
) -> str | None:
    """Advance `schedule` and insert its run. Return None if it changed since it was read."""
    update = schedules.update().where(schedules.c.id == schedule.id, schedules.c.next_at == schedule.next_at)
    if connection.execute(update.values(next_at=next_at)).rowcount == 0:
        return None
    run_id = new_id()
    connection.execute(
        runs.insert().values(id=run_id, schedule_id=schedule.id, due_at=due_at, status="pending")
    )
    return run_id


def list_pending_run_ids(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(runs.c.id).where(_IS_PENDING)).all()


def find_pending_run(connection: sa.Connection, run_id: str) -> PendingRunRow | None:
    query = (
        sa.select(
            *runs.c["id", "schedule_id", "due_at", "action_id"],
            schedules.c.owner,
            actions.c.payload.label("definition"),
            actions.c.premise,
            actions.c.decided_by.label("approver"),
            ACTION_SOURCE_REPLACED.label("is_source_replaced"),
            schedules.c.matched_keys.label("previous_keys"),
        )
        .select_from(_APPROVED_SCHEDULES.join(runs, runs.c.schedule_id == schedules.c.id))
        .where(runs.c.id == run_id, _IS_PENDING)
    )
    row = connection.execute(query).mappings().first()
    if row is None:
        return None
    values = dict(row)
    definition = ScheduleDefinition.model_validate(values.pop("definition"))
    subject = {"action_id": values["schedule_id"]}
    definition.sql = update_input_names(connection, definition.source, definition.sql, **subject)
    definition.source = find_renamed_sources(connection, **subject).get(definition.source, definition.source)
    return PendingRunRow(definition=definition, **values)


def update_run(connection: sa.Connection, run_id: str, **values: object) -> bool:
    """Return False if the run was dropped, because its schedule was paused or deleted."""
    return connection.execute(runs.update().where(runs.c.id == run_id).values(values)).rowcount == 1


def finish_run(connection: sa.Connection, run: PendingRunRow, status: RunStatus, outcome: str) -> bool:
    """Record the outcome. Return True if the run failed and the owner has not been notified yet."""
    is_successful = status in ("done", "not_triggered")
    # The schedule's row is locked first, as pausing and deleting do, which rules out a deadlock.
    is_own_schedule = schedules.c.id == run.schedule_id
    connection.execute(sa.select(schedules.c.id).where(is_own_schedule).with_for_update())
    if not update_run(connection, run.id, status=status, outcome=outcome):
        return False
    values: dict[str, object] = (
        {"error": None, "is_owner_notified": False} if is_successful else {"error": outcome}
    )
    if status != "failed":  # an undelivered alert keeps the previous keys, so the next check sends it
        values["matched_keys"] = sa.select(runs.c.matched_keys).where(runs.c.id == run.id).scalar_subquery()
    if status == "done" and run.definition.is_in_app:
        values["unread_count"] = schedules.c.unread_count + 1
        # `outcome` holds rows, so it is withheld if the access that read them is narrowed.
        record_restrictions(connection, action_id=run.schedule_id)
    update = schedules.update().where(is_own_schedule).values(values)
    is_notified = connection.scalar(update.returning(schedules.c.is_owner_notified))
    return not (is_successful or is_notified)


def mark_owner_notified(connection: sa.Connection, schedule_id: str) -> None:
    connection.execute(schedules.update().where(schedules.c.id == schedule_id).values(is_owner_notified=True))


def mark_read(connection: sa.Connection, schedule_id: str, owner: str) -> None:
    update = schedules.update().where(schedules.c.id == schedule_id, schedules.c.owner == owner)
    connection.execute(update.values(unread_count=0))


def list_runs(
    connection: sa.Connection, schedule_id: str, limit: int, status: RunStatus | None
) -> list[ScheduleRun]:
    query = (
        runs.select()
        .where(runs.c.schedule_id == schedule_id, sa.true() if status is None else runs.c.status == status)
        .order_by(runs.c.due_at.desc())
        .limit(limit)
    )
    return [ScheduleRun.model_validate(row) for row in connection.execute(query).mappings()]

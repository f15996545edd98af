"""Queries on actions and their files. A state change is a compare-and-set, so only one writer succeeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import can_use_action
from insightflow.auth.repository.uses import ACTION_SOURCE_REPLACED, is_action_withheld
from insightflow.db.store import Store
from insightflow.db.tables.actions import action_files, action_rules, actions
from insightflow.db.tables.people import people
from insightflow.schemas.actions import Action, ActionStatus

IN_PROGRESS = ("approved", "running")
_IS_PENDING = actions.c.status == "pending"


@dataclass(frozen=True)
class ActionRow:
    action: Action  # not redacted
    premise: str | None


@dataclass(frozen=True)
class VisibleActionRow(ActionRow):
    editors: list[str]
    is_withheld: bool
    needs_second_person: bool


def insert_action(connection: sa.Connection, store: Store, **values: object) -> bool:
    """Return False if an action with the same `idempotency_key` exists."""
    insert = store.insert(actions).values(values).on_conflict_do_nothing()
    return connection.scalar(insert.returning(actions.c.id)) is not None


def update_if_unchanged(connection: sa.Connection, expected: Action, **values: object) -> bool:
    """Set `values` only if the stored version and status equal those of `expected`."""
    update = actions.update().where(
        actions.c.id == expected.id,
        actions.c.version == expected.version,
        actions.c.status == expected.status,
    )
    return connection.execute(update.values(values)).rowcount == 1


def mark_announced(connection: sa.Connection, action_id: str) -> Action | None:
    """Return the action, or None if it is not pending or was already announced."""
    update = actions.update().where(actions.c.id == action_id, _IS_PENDING, ~actions.c.announced)
    row = connection.execute(update.values(announced=True).returning(actions)).mappings().first()
    return Action(**row) if row else None


def mark_reported(connection: sa.Connection, turn_id: str) -> None:
    connection.execute(actions.update().where(actions.c.turn_id == turn_id).values(unreported=False))


def find_action(connection: sa.Connection, action_id: str) -> ActionRow | None:
    row = connection.execute(actions.select().where(actions.c.id == action_id)).mappings().first()
    return ActionRow(Action(**row), row["premise"]) if row else None


def find_visible_action(connection: sa.Connection, caller: Caller, action_id: str) -> VisibleActionRow | None:
    rows = _fetch_visible(connection, _select_visible(caller).where(actions.c.id == action_id))
    return rows[0] if rows else None


def list_recent_actions(
    connection: sa.Connection, caller: Caller, status: ActionStatus | None, limit: int
) -> list[VisibleActionRow]:
    query = _select_visible(caller).order_by(actions.c.created_at.desc()).limit(limit)
    return _fetch_visible(connection, query.where(actions.c.status == status) if status else query)


def list_turn_actions(connection: sa.Connection, caller: Caller, turn_id: str) -> list[VisibleActionRow]:
    query = _select_visible(caller).where(actions.c.turn_id == turn_id)
    return _fetch_visible(connection, query.order_by(actions.c.idempotency_key))


def list_pending_actions(connection: sa.Connection) -> list[Action]:
    return [Action(**row) for row in connection.execute(actions.select().where(_IS_PENDING)).mappings()]


def list_expired_actions(connection: sa.Connection, at: datetime, limit: int) -> list[Action]:
    query = actions.select().where(_IS_PENDING, actions.c.expires_at <= at).limit(limit)
    return [Action(**row) for row in connection.execute(query).mappings()]


def list_in_progress_ids(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(actions.c.id).where(actions.c.status.in_(IN_PROGRESS))).all()


def list_unreported_turn_ids(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(actions.c.turn_id).where(actions.c.unreported)).all()


def find_next_expiry(connection: sa.Connection) -> datetime | None:
    query = sa.select(sa.func.min(actions.c.expires_at)).where(_IS_PENDING)
    expires_at: datetime | None = connection.scalar(query)
    return expires_at


def has_unfinished_work(connection: sa.Connection) -> bool:
    is_unfinished = actions.c.status.in_(IN_PROGRESS) | actions.c.unreported
    return bool(connection.scalar(sa.select(sa.exists().where(is_unfinished))))


def is_authorized(connection: sa.Connection, caller: Caller, action: Action) -> bool:
    """Whether `caller` is granted the action's kind and all the data that it uses."""
    is_granted = sa.and_(
        can_use_action(caller, action.kind),
        can_use_action(caller, sa.func.coalesce(actions.c.delivery_kind, actions.c.kind)),
        ~is_action_withheld(caller),
        ~ACTION_SOURCE_REPLACED,
    )
    return connection.scalar(sa.select(actions.c.id).where(actions.c.id == action.id, is_granted)) is not None


def get_files(connection: sa.Connection, action_id: str) -> dict[str, bytes]:
    rows = connection.execute(action_files.select().where(action_files.c.action_id == action_id))
    return {row.name: row.content for row in rows}


def replace_files(connection: sa.Connection, action_id: str, files: Mapping[str, bytes]) -> None:
    connection.execute(action_files.delete().where(action_files.c.action_id == action_id))
    for name, content in files.items():
        connection.execute(action_files.insert().values(action_id=action_id, name=name, content=content))


@lru_cache(maxsize=1024)
def _select_visible(caller: Caller) -> sa.Select[*tuple[Any, ...]]:
    """Users see their own actions. A preview contains data, so approvers also need a grant to that data."""

    def select_name(user_id: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
        return sa.func.coalesce(
            sa.select(people.c.name).where(people.c.id == user_id).scalar_subquery(), user_id
        )

    is_own = actions.c.proposed_by == caller.id
    needs_second_person = sa.exists().where(
        action_rules.c.kind.in_([actions.c.kind, actions.c.delivery_kind]), action_rules.c.second_person
    )
    return sa.select(
        actions,
        needs_second_person.correlate(actions).label("second_person"),
        is_action_withheld(caller).label("withheld"),
        select_name(actions.c.proposed_by).label("requester"),
        select_name(actions.c.decided_by).label("decider"),
    ).where(is_own | ~is_action_withheld(caller) if caller.is_admin or caller.is_approver else is_own)


def _fetch_visible(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[VisibleActionRow]:
    return [
        VisibleActionRow(
            action=Action(**row),
            premise=row["premise"],
            editors=row["editors"],
            is_withheld=bool(row["withheld"]),
            needs_second_person=bool(row["second_person"]),
        )
        for row in connection.execute(query).mappings()
    ]

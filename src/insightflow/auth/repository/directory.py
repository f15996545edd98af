"""User lookups that other features share: display names, roles and current permissions."""

from collections.abc import Iterable

import sqlalchemy as sa

from insightflow.auth.callers import OWNER, Caller
from insightflow.db.tables.people import people
from insightflow.schemas.people import Colleague, Role

IS_ACTIVE_USER = people.c.state == "active"
# The owner needs no password. Any other user without one has not accepted their invitation.
_HAS_JOINED = people.c.password_hash.is_not(None) | (people.c.id == OWNER.id)
_MAX_ADMINS_NAMED = 3
_SELECT_USER = people.select().where(people.c.id == sa.bindparam("id"))


def get_user_names(connection: sa.Connection, ids: Iterable[str]) -> dict[str, str]:
    """Maps ids to names, including those of removed users. An unknown id maps to itself."""
    fallbacks = {user_id: user_id for user_id in ids}
    rows = connection.execute(sa.select(people.c.id, people.c.name).where(people.c.id.in_(fallbacks)))
    return fallbacks | {row.id: row.name for row in rows}


def list_users_with_role(connection: sa.Connection, *roles: Role) -> list[Colleague]:
    """Returns only users who can currently sign in."""
    query = (
        people.select()
        .where(IS_ACTIVE_USER, _HAS_JOINED, people.c.role.in_(roles))
        .order_by(people.c.created_at)
    )
    return [Colleague(**row) for row in connection.execute(query).mappings()]


def format_admin_contacts(connection: sa.Connection) -> str:
    """Names some admins, as in `Ana Silva (ana@example.com) or Bo Chen (bo@example.com)`."""
    admins = [
        f"{admin.name} ({admin.email})" for admin in list_users_with_role(connection, "admin") if admin.email
    ]
    return " or ".join(admins[:_MAX_ADMINS_NAMED]) or "whoever runs InsightFlow"


def is_owner_enabled(owner: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """A disabled user's schedules are paused. Once the user is enabled, their missed runs produce one run."""
    return ~sa.exists().where(people.c.id == owner, ~IS_ACTIVE_USER)


def has_other_users(connection: sa.Connection) -> bool:
    """Whether any active user exists besides the owner."""
    return bool(connection.scalar(sa.select(sa.exists().where(IS_ACTIVE_USER, people.c.id != OWNER.id))))


def build_caller(row: sa.RowMapping) -> Caller:
    is_active = row["state"] == "active"
    return Caller(
        row["id"],
        is_admin=is_active and row["role"] == "admin",
        is_approver=is_active and row["role"] == "approver",
        is_active=is_active,
        name=row["name"],
        email=row["email"],
    )


def load_caller(connection: sa.Connection, person_id: str) -> Caller:
    """Returns current permissions. An unknown `person_id` gets the member role and no personal grants."""
    row = connection.execute(_SELECT_USER, {"id": person_id}).mappings().first()
    return build_caller(row) if row else Caller(person_id)

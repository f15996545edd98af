"""User accounts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.auth.callers import OWNER
from insightflow.auth.repository.attributes import list_stored_attributes
from insightflow.auth.repository.directory import IS_ACTIVE_USER
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.db.tables.people import groups, memberships, people, user_identities
from insightflow.errors import NotFound
from insightflow.schemas.people import Colleague, Person, Role

_ORDERED_BY_NAME = people.select().order_by(sa.func.lower(people.c.name), people.c.id)
_NOT_REMOVED = people.c.state != "removed"


@dataclass(frozen=True)
class UserRow:
    id: str
    name: str
    email: str | None
    role: Role
    state: str
    password_hash: str | None
    created_at: datetime
    signed_in_at: datetime | None


def get_user(connection: sa.Connection, id_or_email: str) -> UserRow:
    matches = (people.c.id == id_or_email) | (people.c.email == id_or_email.strip().lower())
    if user := _find_user(connection, matches & _NOT_REMOVED):
        return user
    raise NotFound("There is no such person. Name them by their email address.")


def find_user_by_id(connection: sa.Connection, user_id: str) -> UserRow | None:
    return _find_user(connection, (people.c.id == user_id) & _NOT_REMOVED)


def find_user_by_email(connection: sa.Connection, email: str) -> UserRow | None:
    return _find_user(connection, people.c.email == email)


def find_active_user(connection: sa.Connection, email: str) -> UserRow | None:
    return _find_user(connection, IS_ACTIVE_USER & (people.c.email == email))


def get_person(connection: sa.Connection, user_id: str) -> Person:
    return _select_people(connection, people.c.id == user_id)[0]


def list_people(connection: sa.Connection, *, include_removed: bool) -> list[Person]:
    return _select_people(connection, sa.true() if include_removed else _NOT_REMOVED)


def list_colleagues(connection: sa.Connection) -> list[Colleague]:
    return [Colleague(**row) for row in connection.execute(_ORDERED_BY_NAME.where(IS_ACTIVE_USER)).mappings()]


def has_any_password(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(people.c.password_hash.is_not(None)))))


def ensure_owner(store: Store, connection: sa.Connection) -> None:
    insert = store.insert(people).values(id=OWNER.id, name=OWNER.name, role=OWNER.role)
    connection.execute(insert.on_conflict_do_nothing())


def insert_user(connection: sa.Connection, name: str, email: str, role: Role) -> str:
    user_id = new_id()
    connection.execute(people.insert().values(id=user_id, name=name, email=email, role=role))
    return user_id


def update_user(connection: sa.Connection, user_id: str, values: Mapping[str, str | None]) -> None:
    connection.execute(people.update().where(people.c.id == user_id).values(dict(values)))


def lock_user(connection: sa.Connection, user_id: str) -> None:
    connection.execute(sa.select(people.c.id).where(people.c.id == user_id).with_for_update(key_share=True))


def record_sign_in(connection: sa.Connection, user_id: str, expected_hash: str | None) -> bool:
    """Returns False if the user is inactive, or if their password hash is no longer `expected_hash`."""
    update = people.update().where(IS_ACTIVE_USER, people.c.id == user_id).values(signed_in_at=now())
    if expected_hash is not None:
        update = update.where(people.c.password_hash == expected_hash)
    return bool(connection.execute(update).rowcount)


def _find_user(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> UserRow | None:
    row = connection.execute(people.select().where(condition)).mappings().first()
    return UserRow(**row) if row else None


def _select_people(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Person]:
    query = sa.select(people.c.id, groups.c.name).select_from(people.join(memberships).join(groups))
    group_names = defaultdict(list)
    for user_id, name in connection.execute(query.where(condition).order_by(groups.c.name_key)):
        group_names[user_id].append(name)
    attributes = list_stored_attributes(connection, condition)
    linked_ids = set(connection.scalars(sa.select(people.c.id).join(user_identities).where(condition)))
    rows = connection.execute(_ORDERED_BY_NAME.where(condition)).mappings()
    return [
        Person(
            **row,
            status=_get_status(UserRow(**row), is_linked=row["id"] in linked_ids),
            groups=group_names[row["id"]],
            attributes=attributes.get(row["id"], {}),
        )
        for row in rows
    ]


def _get_status(user: UserRow, *, is_linked: bool) -> str:
    is_invited = user.state == "active" and not (user.password_hash or is_linked) and user.id != OWNER.id
    return "invited" if is_invited else user.state

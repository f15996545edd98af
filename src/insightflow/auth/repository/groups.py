"""Groups and memberships."""

from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.db.tables.people import groups, memberships, people
from insightflow.errors import NotFound
from insightflow.schemas.people import Colleague, Group


@dataclass(frozen=True)
class GroupRow:
    id: str
    name: str


def get_group(connection: sa.Connection, id_or_name: str) -> GroupRow:
    matches = (groups.c.id == id_or_name) | (groups.c.name_key == id_or_name.strip().casefold())
    if row := connection.execute(groups.select().where(matches)).first():
        return GroupRow(row.id, row.name)
    raise NotFound("There is no such group. It may have been renamed or removed.")


def list_groups(connection: sa.Connection, group_id: str | None = None) -> list[Group]:
    """Returns every group with its members, or only the group `group_id`."""
    condition = sa.true() if group_id is None else groups.c.id == group_id
    query = sa.select(people, memberships.c.group_id).select_from(people.join(memberships).join(groups))
    members = defaultdict(list)
    for row in connection.execute(query.where(condition).order_by(sa.func.lower(people.c.name))).mappings():
        members[row["group_id"]].append(Colleague(**row))
    rows = connection.execute(groups.select().where(condition).order_by(groups.c.name_key))
    return [Group(id=row.id, name=row.name, members=members[row.id]) for row in rows]


def insert_group(connection: sa.Connection, name: str) -> str:
    group_id = new_id()
    connection.execute(groups.insert().values(id=group_id, name=name, name_key=name.casefold()))
    return group_id


def rename_group(connection: sa.Connection, group_id: str, name: str) -> None:
    connection.execute(
        groups.update().where(groups.c.id == group_id).values(name=name, name_key=name.casefold())
    )


def delete_group(connection: sa.Connection, group_id: str) -> None:
    connection.execute(groups.delete().where(groups.c.id == group_id))


def set_membership(
    store: Store, connection: sa.Connection, group_id: str, user_id: str, *, is_member: bool
) -> bool:
    """Returns whether the membership changed."""
    key = {"group_id": group_id, "person_id": user_id}
    insert = store.insert(memberships).values(key).on_conflict_do_nothing()
    statement = insert if is_member else memberships.delete().filter_by(**key)
    return bool(connection.scalar(statement.returning(memberships.c.person_id)))


def delete_memberships(connection: sa.Connection, user_id: str) -> None:
    connection.execute(memberships.delete().where(memberships.c.person_id == user_id))

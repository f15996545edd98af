"""User attributes, which row filters read as `:user.NAME`. An attribute is a set of strings."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from insightflow.db.tables.people import groups, memberships, people, user_attributes

# The stored attributes and the built-in ones, one row per value.
ALL_ATTRIBUTES = sa.union_all(
    sa.select(user_attributes),
    sa.select(people.c.id, sa.literal("id"), people.c.id),
    sa.select(people.c.id, sa.literal("email"), people.c.email).where(people.c.email.is_not(None)),
    sa.select(memberships.c.person_id, sa.literal("groups"), groups.c.name).join_from(memberships, groups),
).subquery("attributes")


def get_attributes(connection: sa.Connection, user_id: str) -> dict[str, list[str]]:
    """Includes the built-in attributes."""
    query = sa.select(ALL_ATTRIBUTES).where(ALL_ATTRIBUTES.c.person_id == user_id)
    return _fetch_by_user(connection, query).get(user_id, {})


def list_stored_attributes(
    connection: sa.Connection, user_condition: sa.ColumnElement[bool]
) -> dict[str, dict[str, list[str]]]:
    """Returns the attributes by user id, without the built-in ones."""
    return _fetch_by_user(connection, sa.select(user_attributes).join(people).where(user_condition))


def update_attributes(
    connection: sa.Connection, user_id: str, attributes: Mapping[str, Collection[str]]
) -> dict[str, list[str]]:
    """Replaces each of `attributes`, or deletes it if it has no value. Returns those that changed."""
    current = get_attributes(connection, user_id)
    changed = {
        name: sorted({*values})
        for name, values in attributes.items()
        if {*values} != {*current.get(name, ())}
    }
    connection.execute(
        user_attributes.delete().where(
            user_attributes.c.person_id == user_id, user_attributes.c.name.in_(changed)
        )
    )
    if rows := [{"name": name, "value": value} for name, values in changed.items() for value in values]:
        connection.execute(user_attributes.insert().values(person_id=user_id), rows)
    return changed


def delete_attributes(connection: sa.Connection, user_id: str) -> None:
    connection.execute(user_attributes.delete().where(user_attributes.c.person_id == user_id))


def _fetch_by_user(
    connection: sa.Connection, query: sa.Select[*tuple[str, ...]]
) -> dict[str, dict[str, list[str]]]:
    by_user: dict[str, dict[str, list[str]]] = {}
    for user_id, name, value in sorted(map(tuple, connection.execute(query))):
        by_user.setdefault(user_id, {}).setdefault(name, []).append(value)
    return by_user

"""User groups, which can hold grants."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository import groups, users
from insightflow.auth.repository.audit import record_event
from insightflow.db.store import Store
from insightflow.errors import Conflict
from insightflow.schemas.people import Group


class GroupService:
    """`group` is an id or a name; `person` is an id or an email address."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list_groups(self, caller: Caller) -> list[Group]:
        """Needs no role: a user who shares with a group must be able to see its members."""
        with self._store.read() as connection:
            return groups.list_groups(connection)

    def create_group(self, caller: Caller, name: str) -> Group:
        with self._begin_write(caller) as connection:
            group_id = groups.insert_group(connection, name)
            record_event(connection, caller.id, "group_created", group=name)
        return Group(id=group_id, name=name, members=[])

    def rename_group(self, caller: Caller, group: str, name: str) -> Group:
        with self._begin_write(caller) as connection:
            row = groups.get_group(connection, group)
            groups.rename_group(connection, row.id, name)
            record_event(connection, caller.id, "group_renamed", group=row.name, name=name)
            return groups.list_groups(connection, row.id)[0]

    def delete_group(self, caller: Caller, group: str) -> None:
        with self._begin_write(caller) as connection:
            row = groups.get_group(connection, group)
            groups.delete_group(connection, row.id)
            record_event(connection, caller.id, "group_removed", group=row.name)

    def set_membership(self, caller: Caller, group: str, person: str, *, member: bool) -> Group:
        with self._begin_write(caller) as connection:
            row, user_id = groups.get_group(connection, group), users.get_user(connection, person).id
            if groups.set_membership(self._store, connection, row.id, user_id, is_member=member):
                event = "group_joined" if member else "group_left"
                record_event(connection, caller.id, event, group=row.name, person=user_id)
            return groups.list_groups(connection, row.id)[0]

    @contextmanager
    def _begin_write(self, caller: Caller) -> Iterator[sa.Connection]:
        caller.require_admin("change groups")
        try:
            with self._store.write() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise Conflict("There is a group of that name already.") from None

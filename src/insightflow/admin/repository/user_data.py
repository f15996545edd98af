"""The rows that a user owns in other features' tables."""

from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.db.tables.conversations import conversations, turns
from insightflow.db.tables.memory import memories
from insightflow.db.tables.reports import reports
from insightflow.db.tables.research import digest_schedules, digests
from insightflow.db.tables.schedules import schedules


@dataclass(frozen=True)
class OwnedIds:
    conversations: list[str]
    memories: list[str]
    digests: list[str]


def list_unfinished_turn_ids(connection: sa.Connection, user_id: str) -> list[str]:
    return _list_ids(connection, turns, user_id, turns.c.state != "ended")


def get_owned_ids(connection: sa.Connection, user_id: str) -> OwnedIds:
    return OwnedIds(*(_list_ids(connection, table, user_id) for table in (conversations, memories, digests)))


def delete_schedules(connection: sa.Connection, user_id: str) -> None:
    for table in (digest_schedules, reports, schedules):
        connection.execute(table.delete().where(table.c.owner == user_id))


def _list_ids(
    connection: sa.Connection, table: sa.Table, user_id: str, *conditions: sa.ColumnElement[bool]
) -> list[str]:
    return list(connection.scalars(sa.select(table.c.id).where(table.c.owner == user_id, *conditions)))

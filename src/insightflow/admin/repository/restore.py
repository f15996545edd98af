"""Reads and adjusts the records of a backup that is being restored."""

from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.auth.repository import audit
from insightflow.auth.repository.directory import IS_ACTIVE_USER
from insightflow.auth.repository.grants import ALL_GRANTS
from insightflow.auth.repository.restrictions import build_grant
from insightflow.datasources.engines.registry import SERVER_KINDS
from insightflow.db.tables import metadata
from insightflow.db.tables.actions import action_files, actions, webhook_endpoints
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import connectors, contents, shelves
from insightflow.db.tables.people import groups, memberships, people
from insightflow.db.tables.sessions import credentials
from insightflow.schemas.backups import RestoredUser
from insightflow.schemas.grants import Grant

_UNKNOWN_OUTCOME = (
    "Outcome unknown: it was under way when a backup was made, and that backup has been restored. "
    "It will not be tried again, so check before you repeat it."
)


@dataclass(frozen=True)
class SourceLocation:
    id: str
    kind: str
    location: str


def has_rows(engine: sa.Engine) -> bool:
    with engine.connect() as connection:
        table_names = set(sa.inspect(connection).get_table_names()) & set(metadata.tables)
        return any(
            connection.scalar(sa.select(1).select_from(sa.table(name)).limit(1)) for name in table_names
        )


def list_active_users(connection: sa.Connection) -> list[RestoredUser]:
    query = sa.select(*people.c["id", "name", "email", "role"]).where(IS_ACTIVE_USER).order_by(people.c.name)
    users = {row["id"]: RestoredUser(**row, groups=[]) for row in connection.execute(query).mappings()}
    query = sa.select(memberships.c.person_id, groups.c.name).join_from(memberships, groups)
    for person_id, group_name in connection.execute(query.order_by(groups.c.name)):
        if person_id in users:
            users[person_id].groups.append(group_name)
    return list(users.values())


def list_grants(connection: sa.Connection) -> list[Grant]:
    return [build_grant(row) for row in connection.execute(ALL_GRANTS).mappings()]


def interrupt_running_actions(connection: sa.Connection) -> int:
    """Marks them `outcome_unknown`, because the original server has probably run them since the backup."""
    ended = connection.execute(
        actions.update()
        .where(actions.c.status.in_(("approved", "running")))
        .values(status="outcome_unknown", outcome=_UNKNOWN_OUTCOME, unreported=actions.c.turn_id.is_not(None))
        .returning(actions.c.id, actions.c.version)
    ).all()
    for action in ended:
        connection.execute(action_files.delete().where(action_files.c.action_id == action.id))
        audit.record_event(
            connection, audit.SYSTEM, "outcome_unknown", action.id, action.version, outcome=_UNKNOWN_OUTCOME
        )
    return len(ended)


def count_pending_actions(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(actions.c.status == "pending")).scalar_one()


def delete_credentials(connection: sa.Connection) -> int:
    return connection.execute(credentials.delete()).rowcount


def delete_index_collections(connection: sa.Connection) -> None:
    connection.execute(shelves.delete())


def list_content_and_source_ids(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.union(sa.select(contents.c.id), sa.select(sources.c.id))))


def list_source_locations(connection: sa.Connection) -> list[SourceLocation]:
    return [
        SourceLocation(*row) for row in connection.execute(sa.select(*sources.c["id", "kind", "location"]))
    ]


def update_source(connection: sa.Connection, source_id: str, values: dict[str, str]) -> None:
    connection.execute(sources.update().where(sources.c.id == source_id).values(values))


def list_server_names(connection: sa.Connection) -> list[str]:
    return _list_names(connection, sources, sources.c.kind.in_(SERVER_KINDS))


def list_webhook_names(connection: sa.Connection) -> list[str]:
    return _list_names(connection, webhook_endpoints)


def list_connectors_with_secret(connection: sa.Connection) -> list[str]:
    return _list_names(connection, connectors, connectors.c.encrypted_secret.is_not(None))


def list_token_names(connection: sa.Connection) -> list[str]:
    return _list_names(connection, credentials, credentials.c.kind == "token")


def _list_names(connection: sa.Connection, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[str]:
    return sorted(connection.scalars(sa.select(table.c.name).where(*where)))

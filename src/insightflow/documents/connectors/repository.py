"""The `connectors` table, and the columns of `documents` that track a remote item."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from insightflow.auth.repository.grants import ORGANIZATION
from insightflow.db.tables.base import new_id, now
from insightflow.db.tables.documents import connectors, documents, watches
from insightflow.documents.repository.base import Repository
from insightflow.schemas.connectors import ConnectorKind


@dataclass(frozen=True)
class ConnectorRow:
    id: str
    name: str
    kind: ConnectorKind
    url: str
    scope: str | None
    region: str | None
    username: str | None
    encrypted_secret: str | None
    interval_minutes: int
    allow_empty: bool
    next_sync_at: datetime
    synced_at: datetime | None
    problem: str | None


@dataclass(frozen=True)
class SyncedDocument:
    id: str
    origin: str
    stamp: str | None
    url: str | None


def build_origin(connector_id: str, key: str = "") -> str:
    """A document belongs to a connector through its origin, which is stored atomically with it."""
    return f"connector:{connector_id}:{key}"


def _is_synced_by(connector_id: str) -> sa.ColumnElement[bool]:
    return documents.c.origin.startswith(build_origin(connector_id)) & (documents.c.keeper == ORGANIZATION)


class ConnectorRepository(Repository):
    def get_connector(self, connector_id: str) -> ConnectorRow | None:
        return self._fetch_first(ConnectorRow, connectors.select().where(connectors.c.id == connector_id))

    def get_by_name(self, name: str) -> ConnectorRow | None:
        return self._fetch_first(ConnectorRow, connectors.select().where(connectors.c.name == name))

    def list_all(self) -> list[ConnectorRow]:
        return self._fetch_all(ConnectorRow, connectors.select().order_by(connectors.c.name))

    def list_due_ids(self) -> list[str]:
        return self._fetch_scalars(sa.select(connectors.c.id).where(connectors.c.next_sync_at <= now()))

    def is_collection_in_use(self, name: str) -> bool:
        return (
            self._has_rows(documents.c.collection == name, documents.c.keeper == ORGANIZATION)
            or self._has_rows(watches.c.collection == name)
            or self._has_rows(connectors.c.name == name)
        )

    def create_connector(self, columns: Mapping[str, object]) -> str:
        connector_id = new_id()
        self._execute_statements(connectors.insert().values(id=connector_id, next_sync_at=now(), **columns))
        return connector_id

    def request_sync(self, connector_id: str, columns: Mapping[str, object]) -> None:
        """Makes the connector due, and updates `columns`."""
        update = connectors.update().where(connectors.c.id == connector_id)
        self._execute_statements(update.values(next_sync_at=now(), **columns))

    def record_sync(self, row: ConnectorRow, problem: str | None) -> None:
        """Schedules the next sync, unless one was requested after `row` was read."""
        update = connectors.update().where(connectors.c.id == row.id)
        next_sync_at = now() + timedelta(minutes=row.interval_minutes)
        self._execute_statements(
            update.values(synced_at=now(), problem=problem),
            update.where(connectors.c.next_sync_at == row.next_sync_at).values(
                next_sync_at=next_sync_at, allow_empty=False
            ),
        )

    def delete_connector(self, connector_id: str) -> None:
        self._execute_statements(connectors.delete().where(connectors.c.id == connector_id))

    def count_documents(self, connector_id: str) -> int:
        return int(self._fetch_scalars(sa.select(sa.func.count()).where(_is_synced_by(connector_id)))[0])

    def list_documents(self, connector_id: str) -> dict[str, SyncedDocument]:
        """By item key."""
        query = sa.select(*documents.c["id", "origin", "stamp", "url"]).where(_is_synced_by(connector_id))
        prefix = build_origin(connector_id)
        return {row.origin.removeprefix(prefix): row for row in self._fetch_all(SyncedDocument, query)}

    def track_document(self, document_id: str, name: str, version: str, url: str) -> None:
        update = documents.update().where(documents.c.id == document_id)
        self._execute_statements(update.values(name=name, stamp=version, url=url))

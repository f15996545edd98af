"""Creates, changes and deletes connectors, and schedules their syncs."""

import logging
from collections.abc import Mapping

from insightflow.auth.callers import Caller
from insightflow.auth.secrets import Vault
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.documents.connectors.configuration import (
    decrypt_config,
    encrypt_config,
    read_config_from_settings,
)
from insightflow.documents.connectors.registry import check_connection
from insightflow.documents.connectors.repository import ConnectorRepository, ConnectorRow, build_origin
from insightflow.documents.connectors.sync import ConnectorSync
from insightflow.documents.names import normalize_collection_name
from insightflow.documents.repository.documents import DocumentRepository, DocumentRow
from insightflow.documents.writer import DocumentWriter
from insightflow.errors import Conflict, InsightFlowError, NotFound
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.connectors import Connector, ConnectorChange, NewConnector
from insightflow.schemas.documents import DEFAULT_COLLECTION
from insightflow.settings import Settings

log = logging.getLogger(__name__)

_SYNC_JOB = "sync connector"
_POLL_SECONDS = 15


class ConnectorService:
    def __init__(self, settings: Settings, store: Store, jobs: JobQueue, writer: DocumentWriter) -> None:
        self._settings = settings
        self._store = store
        self._repository = ConnectorRepository(store)
        self._vault = Vault(store.home)
        self._jobs = jobs
        self._sync = ConnectorSync(settings, store, self._vault, jobs, writer)
        jobs.register_handler(_SYNC_JOB, self._sync.run_sync, concurrency=2)

    def start(self) -> None:
        for name in self._settings.connectors:
            try:
                self._apply_settings(name)
            except InsightFlowError as error:
                log.error("The connector %s in the settings is ignored: %s", name, error.message)
        self._jobs.recover_lost_jobs(
            "sync connectors", _SYNC_JOB, self._repository.list_due_ids, _POLL_SECONDS, new_attempt=True
        )

    def has_any(self) -> bool:
        return bool(self._repository.list_all())

    def has_connector(self, name: str) -> bool:
        return self._repository.get_by_name(name) is not None

    def is_synced(self, document: DocumentRow) -> bool:
        prefixes = tuple(build_origin(row.id) for row in self._repository.list_all())
        return not document.keeper and (document.origin or "").startswith(prefixes)

    def list_connectors(self, caller: Caller) -> list[Connector]:
        caller.require_admin("see the connectors")
        return [self._build_connector(row) for row in self._repository.list_all()]

    def get_connector(self, caller: Caller, name: str) -> Connector:
        caller.require_admin("see the connectors")
        return self._build_connector(self._require_row(name))

    def add_connector(self, caller: Caller, config: NewConnector) -> Connector:
        """Tests the connection, and returns before the first sync."""
        caller.require_admin("add a connector")
        name = normalize_collection_name(config.name)
        self._require_unused_name(name)
        check_connection(config)
        with self._store.locks.acquire("add a connector"):
            self._create_connector(config.model_copy(update={"name": name}))
        return self.get_connector(caller, name)

    def update_connector(self, caller: Caller, name: str, change: ConnectorChange) -> Connector:
        """The URL cannot change, so a stored secret reaches only the server that it was entered for."""
        caller.require_admin("change a connector")
        row = self._require_editable_row(name)
        config = decrypt_config(row, self._vault, **change.model_dump(exclude_none=True))
        if change.username or change.secret:
            check_connection(config)
        self._request_sync(row.id, encrypt_config(config, self._vault))
        return self.get_connector(caller, name)

    def sync_connector(self, caller: Caller, name: str, *, allow_empty: bool = False) -> Connector:
        caller.require_admin("sync a connector")
        self._request_sync(self._require_row(name).id, {"allow_empty": allow_empty})
        return self.get_connector(caller, name)

    def delete_connector(self, caller: Caller, name: str) -> None:
        """Also deletes its documents, which would no longer follow the source's restrictions."""
        caller.require_admin("delete a connector")
        row = self._require_editable_row(name)
        self._repository.delete_connector(row.id)
        self._sync.delete_documents(row.id)

    def _apply_settings(self, name: str) -> None:
        config = read_config_from_settings(self._settings, name)
        with self._store.locks.acquire("add a connector"):
            if row := self._repository.get_by_name(name):
                self._request_sync(row.id, encrypt_config(config, self._vault))
            else:
                self._create_connector(config)

    def _create_connector(self, config: NewConnector) -> None:
        self._require_unused_name(config.name)
        DocumentRepository(self._store).delete_orphaned_grants()
        connector_id = self._repository.create_connector(encrypt_config(config, self._vault))
        self._jobs.submit(_SYNC_JOB, connector_id, attempt=new_id())

    def _request_sync(self, connector_id: str, columns: Mapping[str, object]) -> None:
        self._repository.request_sync(connector_id, columns)
        self._jobs.submit(_SYNC_JOB, connector_id, attempt=new_id())

    def _require_unused_name(self, name: str) -> None:
        """An existing collection may be shared, and a synced one must start private."""
        if name == DEFAULT_COLLECTION or self._repository.is_collection_in_use(name):
            raise Conflict(f"There is already a collection called {name}. Choose another name.")

    def _require_row(self, name: str) -> ConnectorRow:
        if row := self._repository.get_by_name(name):
            return row
        raise NotFound(f"There is no connector called {name}.")

    def _require_editable_row(self, name: str) -> ConnectorRow:
        if name in self._settings.connectors:
            raise Conflict(f"The connector {name} is set by INSIGHTFLOW_CONNECTORS. Change it there first.")
        return self._require_row(name)

    def _build_connector(self, row: ConnectorRow) -> Connector:
        derived_fields = {
            "has_secret": row.encrypted_secret is not None,
            "from_settings": row.name in self._settings.connectors,
            "syncing": row.next_sync_at <= now(),
            "document_count": self._repository.count_documents(row.id),
        }
        return Connector.model_validate(vars(row) | derived_fields)

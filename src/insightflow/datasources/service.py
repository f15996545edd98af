"""Connects and manages data sources."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from insightflow.auth.callers import Caller
from insightflow.auth.secrets import Vault
from insightflow.datasources.access import SourceAccess
from insightflow.datasources.catalog_service import CatalogService
from insightflow.datasources.connection_tests import probe_connection
from insightflow.datasources.cross_source.document_tables import DocumentTableStore
from insightflow.datasources.document_sources import DocumentSourceService
from insightflow.datasources.engines.registry import WRITABLE_KINDS
from insightflow.datasources.locations import Location, parse_location
from insightflow.datasources.query_service import QueryService
from insightflow.datasources.repository import SourceRecord, SourceRepository, validate_source_name
from insightflow.datasources.restriction_service import RestrictionService
from insightflow.datasources.semantic_service import SemanticLayerService
from insightflow.datasources.source_registry import PassageStore, SourceRegistry
from insightflow.datasources.tasks import SourceTasks
from insightflow.db.store import Store
from insightflow.errors import Conflict, InvalidInput
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.databases import ConnectionTrial, Reached, Source, SourceChange
from insightflow.settings import Settings


class DataSourceService:
    """Sources are used through `catalogs`, `queries`, `semantics`, `restrictions` and `spreadsheets`."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        vault: Vault,
        jobs: JobQueue,
        passages: PassageStore | None = None,
        document_tables: DocumentTableStore | None = None,
    ) -> None:
        self._settings = settings
        self._repository = repository = SourceRepository(store)
        self._registry = registry = SourceRegistry(settings, store, repository, vault, passages)
        self._access = access = SourceAccess(repository, registry)
        self._tasks = SourceTasks(jobs, repository, registry)
        self.catalogs = CatalogService(access, self._tasks, registry.pool)
        self.queries = QueryService(settings, repository, access, registry.pool, document_tables)
        self.semantics = SemanticLayerService(repository, registry, access)
        self.restrictions = RestrictionService(repository, access)
        self.spreadsheets = DocumentSourceService(settings, store, repository, registry)

    def start(self) -> None:
        """Call after the job queue has started."""
        self._tasks.start()

    def close(self) -> None:
        self._registry.close()

    def connect_source(
        self, caller: Caller, name: str, url_or_path: str, *, customs: Sequence[str] = ()
    ) -> Source:
        """Reconnecting `name` to the same location updates its password and keeps its semantic layer."""
        caller.require_admin("connect a database")
        name, location = validate_source_name(name), parse_location(url_or_path, self._settings.home)
        previous = self._repository.find_by_name(name)
        if previous and (previous.location != location.display_name or previous.document_id):
            raise Conflict(
                f"There is already a source named {name}. Choose another name, or change that one's location."
            )
        record = previous or SourceRecord(
            name=name, kind=location.kind, location=location.display_name, owner=caller.id
        )
        if location.kind == "spreadsheet":
            record = self._registry.register_spreadsheet(
                replace(record, customs=[*customs]), Path(location.url), previous
            )
        else:
            record = self._registry.register_database(
                replace(record, kind=location.kind), location.url, previous
            )
        self._repository.signal_connected()
        return record.to_source(caller)

    def check_connection(self, caller: Caller, request: ConnectionTrial) -> Reached:
        caller.require_admin("test a connection")
        return probe_connection(request, self._settings, self._registry.pool)

    def list_sources(self, caller: Caller, conversation_id: str | None = None) -> list[Source]:
        return [
            record.to_source(caller) for record in self._repository.list_accessible(caller, conversation_id)
        ]

    def list_queryable_sources(
        self, caller: Caller, names: Sequence[str] = (), conversation_id: str | None = None
    ) -> list[Source]:
        """Return the sources that a question may use, restricted to `names` if it is not empty."""
        selected = {name.casefold() for name in names}
        return [
            record.to_source(caller)
            for record in self._repository.list_accessible(
                caller, conversation_id, default_scope=not selected
            )
            if not selected or record.name.casefold() in selected
        ]

    def get_source(self, caller: Caller, name: str) -> Source:
        return self._access.get_record(caller, name).to_source(caller)

    def update_source(self, caller: Caller, name: str, change: SourceChange) -> Source:
        caller.require_admin("change a source")
        record = self._access.get_managed_record(caller, name, "change a source")
        name = record.name if change.name is None else validate_source_name(change.name)
        location = None if change.url is None else parse_location(change.url, self._settings.home)
        if change.writable and (location or record).kind not in WRITABLE_KINDS:
            raise InvalidInput("Only SQLite, PostgreSQL, MySQL and MariaDB sources can be made writable.")
        if location:
            self._repository.require_unique_name(record, name)
            self._relocate_source(record, location)
        self._repository.update_source(
            record, name, **change.model_dump(include={"writable"}, exclude_none=True)
        )
        return self.get_source(caller, name)

    def remove_source(self, caller: Caller, name: str) -> None:
        record = self._access.get_managed_record(caller, name, "remove a source")
        if record.document_id:
            raise Conflict(f"{record.name} holds the tables of a document. Remove {record.location} instead.")
        self._registry.remove_source(record)

    def get_grant_target(self, caller: Caller, name: str) -> tuple[str, str]:
        """Return the `id` and `keeper` of a source that `caller` may share."""
        record = self._access.get_managed_record(caller, name, "share a source")
        if record.conversation_id:
            raise InvalidInput(
                f"{record.name} is attached to a conversation. Add it as a document to share it."
            )
        return record.id, record.keeper

    def _relocate_source(self, previous: SourceRecord, location: Location) -> None:
        if previous.document_id:
            raise Conflict(
                f"{previous.name} holds the tables of a document. "
                f"Upload a new version of {previous.location}."
            )
        writable = previous.writable and location.kind in WRITABLE_KINDS
        record = replace(previous, kind=location.kind, location=location.display_name, writable=writable)
        if location.kind == "spreadsheet":
            self._registry.register_spreadsheet(record, Path(location.url), previous)
        else:
            self._registry.register_database(
                replace(record, file_version="", notes=[]), location.url, previous
            )
        self._repository.signal_connected()

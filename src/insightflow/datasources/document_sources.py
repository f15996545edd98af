"""The sources that hold the tables of uploaded spreadsheet documents."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import get_keeper_for_new_resource
from insightflow.datasources.cells import to_text
from insightflow.datasources.engines.base import Engine
from insightflow.datasources.engines.session import Session
from insightflow.datasources.repository import SourceRecord, SourceRepository
from insightflow.datasources.source_registry import SourceRegistry
from insightflow.db.store import Store
from insightflow.errors import Unavailable
from insightflow.schemas.databases import Source
from insightflow.settings import Settings
from insightflow.sql.catalog import Table
from insightflow.sql.identifiers import generate_unique_name, quote_identifier, quote_table

Sheet = tuple[str, list[str], Iterator[list[str]]]  # title, column names, rows as text


class DocumentSourceService:
    def __init__(
        self, settings: Settings, store: Store, repository: SourceRepository, registry: SourceRegistry
    ) -> None:
        self._settings, self._store, self._repository, self._registry = settings, store, repository, registry

    def add_spreadsheet(
        self,
        caller: Caller,
        file_name: str,
        path: Path,
        *,
        document_id: str,
        conversation_id: str | None = None,
        customs: Sequence[str] = (),
    ) -> Source:
        """Load a document's tables. A second call for `document_id` replaces them atomically."""
        stem, keeper = PurePath(file_name).stem, get_keeper_for_new_resource(caller, conversation_id)
        # Source names are global. Without a suffix, a private source would reserve a name invisibly, and a
        # numbered name would reveal that another user's source exists.
        if keeper:
            stem = f"{stem[:48]} {document_id[:6]}"
        with self._store.locks.acquire("name a source"):
            previous = self._repository.find_by_document(document_id)
            record = previous or SourceRecord(
                name=generate_unique_name(stem, self._repository),
                kind="spreadsheet",
                location=file_name,
                owner=caller.id,
                keeper=keeper,
                document_id=document_id,
                conversation_id=conversation_id,
            )
            record = replace(record, location=file_name, customs=[*customs])
            record = self._registry.register_spreadsheet(record, path, previous)
        self._repository.signal_connected()
        return record.to_source(caller)

    def remove_spreadsheet(self, document_id: str) -> None:
        if record := self._repository.find_by_document(document_id):
            self._registry.remove_source(record)

    def read_sheets(self, document_id: str) -> Iterator[Sheet]:
        """Yield each table's visible columns, for the search index."""
        if record := self._repository.find_by_document(document_id):
            cache = self._registry.get_cache(record)
            for table in cache.get_state().catalog.tables:
                title = f"{table.name.replace('_', ' ')} {table.description}".strip()
                yield title, [column.name for column in table.columns], self._read_rows(cache.engine, table)

    def get_notes(self, document_id: str) -> Sequence[str]:
        return record.notes if (record := self._repository.find_by_document(document_id)) else ()

    def has_hidden_data(self, document_id: str) -> bool:
        """Return whether any table or column is hidden. True if the source is missing or unreadable."""
        if record := self._repository.find_by_document(document_id):
            with suppress(Unavailable):
                return self._registry.get_cache(record).get_state().hides_anything()
        return True

    def _read_rows(self, engine: Engine, table: Table) -> Iterator[list[str]]:
        names = ", ".join(quote_identifier(column.name, engine.dialect) for column in table.columns)
        sql = f"SELECT {names} FROM {quote_table(table, engine.dialect)}"
        with (
            Session(engine) as session,
            session.stream_query(sql, self._settings.export_seconds) as (_, rows),
        ):
            yield from ([to_text(cell) for cell in row] for row in rows)

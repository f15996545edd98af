"""Store access for sources and their hidden columns."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import (
    ORGANIZATION,
    can_manage,
    can_use_source,
    format_access_hint,
    is_in_conversation_scope,
)
from insightflow.auth.repository.restrictions import AccessPolicy, load_policy
from insightflow.auth.repository.sample import SAMPLE_OWNER, is_default_candidate
from insightflow.datasources.catalog_cache import CatalogState, Sample, SavedState
from insightflow.datasources.hidden_columns import diff_hidden_columns
from insightflow.datasources.schema_snapshot import SchemaSnapshot
from insightflow.db.column_references import ANY, Reference
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.db.tables.databases import hidden_columns, sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import grants
from insightflow.errors import Conflict, InvalidInput
from insightflow.schemas.databases import Source, SourceKind, Teaching

SOURCE_CONNECTED = "source-connected"  # a store signal; also sent after a reconnection or relocation
MAX_SOURCES = 5000
MAX_NAME_LENGTH = 64


@dataclass(frozen=True)
class SourceRecord:
    name: str
    kind: SourceKind
    location: str
    owner: str
    keeper: str = ORGANIZATION
    id: str = field(default_factory=new_id)
    sealed_url: str = ""
    customs: list[str] = field(default_factory=list)
    file_version: str = ""
    document_id: str | None = None
    conversation_id: str | None = None
    writable: bool = False
    tables: int = 0
    notes: list[str] = field(default_factory=list)
    pending_changes: int = 0
    revision: int = 0
    created_at: datetime = field(default_factory=now)

    @property
    def sample(self) -> bool:
        return self.owner == SAMPLE_OWNER

    def to_source(self, caller: Caller) -> Source:
        source = Source.model_validate(self, from_attributes=True)
        source.keeper, source.can_manage = self.keeper or None, can_manage(caller, self.keeper)
        if not source.can_manage:  # these fields name paths, hosts, accounts and hidden columns
            source.location, source.notes, source.pending_changes = "", [], 0
        return source


_RECORDS = sa.select(*(sources.c[part.name] for part in fields(SourceRecord)))


def validate_source_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if len(name) > MAX_NAME_LENGTH or not re.fullmatch(r"\w[\w .-]*", name):
        raise InvalidInput(
            f"A source's name is up to {MAX_NAME_LENGTH} letters, digits, spaces, dots, "
            f"dashes and underscores, "
            "such as sales."
        )
    return name


def _build_name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _build_name_conflict(name: str) -> Conflict:
    return Conflict(f"There is already a source named {name}. Choose another name.")


def count_contents(state: CatalogState) -> dict[str, Any]:
    return {"tables": len(state.catalog.tables), "pending_changes": len(state.list_changes())}


def _serialize_state(state: CatalogState) -> dict[str, Any]:
    return count_contents(state) | {
        "teaching": state.teaching.model_dump_json(exclude_defaults=True),
        "schema_snapshot": state.snapshot.to_json(),
        "profile": state.sample.to_bytes(),
    }


def _replace_hidden_columns(
    connection: sa.Connection, source_id: str, revision: int, state: CatalogState
) -> bool:
    """Return whether a previously visible column became hidden."""
    of_source = hidden_columns.c.source_id == source_id
    names = hidden_columns.c["table_name", "column_name"]
    query = sa.select(*names, hidden_columns.c.revision).where(of_source)
    stored = {(row.table_name, row.column_name): row.revision for row in connection.execute(query)}
    added, removed = diff_hidden_columns(stored, revision, state.snapshot, state.structure.catalog)
    for reference in removed:
        connection.execute(hidden_columns.delete().where(of_source, sa.tuple_(*names) == reference))
    if added:
        rows = [{"table_name": t, "column_name": c, "revision": since} for (t, c), since in added.items()]
        connection.execute(hidden_columns.insert().values(source_id=source_id), rows)
    return revision in added.values()


class SourceRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __contains__(self, name: object) -> bool:
        return self.find_by_name(str(name)) is not None

    def _select_records(self, condition: sa.ColumnElement[bool]) -> list[SourceRecord]:
        with self._store.read() as connection:
            rows = connection.execute(
                _RECORDS.where(condition).order_by(sources.c.name_key).limit(MAX_SOURCES)
            )
            return [SourceRecord(*row) for row in rows]

    def list_accessible(
        self, caller: Caller, conversation_id: str | None, *, default_scope: bool = False
    ) -> list[SourceRecord]:
        """With `default_scope`, return only the sources used by a question that selects none."""
        scope = is_in_conversation_scope(sources, conversation_id) & can_use_source(caller)
        if default_scope:
            scope &= is_default_candidate(caller, sources, conversation_id)
        return self._select_records(scope)

    def find_by_name(self, name: str, usable_by: Caller | None = None) -> SourceRecord | None:
        if not name.isprintable():
            return None
        has_name = sources.c.name_key == _build_name_key(name)
        return next(
            iter(self._select_records(has_name & can_use_source(usable_by) if usable_by else has_name)), None
        )

    def find_by_id(self, source_id: str) -> SourceRecord | None:
        return next(iter(self._select_records(sources.c.id == source_id)), None)

    def find_by_document(self, document_id: str) -> SourceRecord | None:
        return next(iter(self._select_records(sources.c.document_id == document_id)), None)

    def load_policy(self, caller: Caller, record: SourceRecord) -> AccessPolicy | None:
        with self._store.read() as connection:
            return load_policy(connection, caller, record.id)

    def get_access_hint(self, caller: Caller) -> str:
        with self._store.read() as connection:
            return format_access_hint(connection, caller)

    def list_ids(self) -> set[str]:
        with self._store.read() as connection:
            return set(connection.scalars(sa.select(sources.c.id)))

    def list_untracked_ids(self) -> list[str]:
        """Return the ids of the sources that have no schema snapshot yet."""
        with self._store.read() as connection:
            return list(
                connection.scalars(sa.select(sources.c.id).where(sources.c.schema_snapshot.is_(None)))
            )

    def load_teaching(self, record: SourceRecord) -> Teaching:
        return Teaching.model_validate_json(self._load_columns(record, "teaching")["teaching"])

    def load_state(self, record: SourceRecord) -> SavedState:
        """Load the columns that `SourceRecord` omits because they can be large."""
        row = self._load_columns(record, "teaching", "schema_snapshot", "profile")
        return SavedState(
            Teaching.model_validate_json(row["teaching"]),
            SchemaSnapshot.from_json(row["schema_snapshot"]) if row["schema_snapshot"] else None,
            Sample.from_bytes(row["profile"]),
        )

    def _load_columns(self, record: SourceRecord, *names: str) -> sa.RowMapping:
        with self._store.read() as connection:
            query = sa.select(*(sources.c[name] for name in names)).where(sources.c.id == record.id)
            if row := connection.execute(query).mappings().first():
                return row
        raise Conflict(f"The source {record.name} has just been removed.")

    def insert_source(self, record: SourceRecord, state: CatalogState) -> None:
        values = {**vars(record), "name_key": _build_name_key(record.name), **_serialize_state(state)}
        with self._write_with_unique_name(record.name) as connection:
            connection.execute(sources.insert().values(values))
            _replace_hidden_columns(connection, record.id, record.revision, state)

    def save_state(
        self, record: SourceRecord, state: CatalogState, *, if_unchanged: bool = False, **values: Any
    ) -> bool:
        """Save `state` and increment the revision. Return whether a visible column became hidden.

        With `if_unchanged`, nothing is saved unless the source is still at `record.revision`.
        """
        update = sources.update().where(sources.c.id == record.id).returning(sources.c.revision)
        if if_unchanged:
            update = update.where(sources.c.revision == record.revision)
        update = update.values(**values | _serialize_state(state), revision=sources.c.revision + 1)
        with self._store.write() as connection:
            revision = connection.scalar(update)
            return revision is not None and _replace_hidden_columns(connection, record.id, revision, state)

    def is_hidden_since(self, record: SourceRecord, references: Iterable[Reference]) -> bool:
        """Return whether any of `references` was hidden after `record.revision`."""
        query = sa.select(*hidden_columns.c["table_name", "column_name"]).where(
            hidden_columns.c.source_id == record.id, hidden_columns.c.revision > record.revision
        )
        with self._store.read() as connection:
            hidden = connection.execute(query).all()
        return any(
            table_name in (ANY, row.table_name) and column_name in (ANY, row.column_name)
            for table_name, column_name in references
            for row in hidden
        )

    def signal_connected(self) -> None:
        with self._store.write(signal=SOURCE_CONNECTED):
            pass

    def require_unique_name(self, record: SourceRecord, name: str) -> None:
        if (existing := self.find_by_name(name)) and existing.id != record.id:
            raise _build_name_conflict(name)

    def update_source(self, record: SourceRecord, name: str, **values: Any) -> None:
        """Increment the revision, which invalidates every process's cache of the source."""
        values["name_key"] = _build_name_key(name)
        update = sources.update().where(sources.c.id == record.id)
        with self._write_with_unique_name(name) as connection:
            connection.execute(update.values(name=name, **values, revision=sources.c.revision + 1))
            if record.document_id:
                connection.execute(
                    documents.update().where(documents.c.id == record.document_id).values(source=name)
                )

    def save_sample(self, record: SourceRecord, state: CatalogState) -> None:
        """Do nothing if the revision has changed: the sample may contain values that are now hidden."""
        unchanged = (sources.c.id == record.id) & (sources.c.revision == record.revision)
        with self._store.write() as connection:
            connection.execute(
                sources.update()
                .where(unchanged)
                .values(profile=state.sample.to_bytes(), **count_contents(state))
            )

    def delete_source(self, record: SourceRecord) -> None:
        with self._store.write() as connection:
            connection.execute(sources.delete().where(sources.c.id == record.id))
            connection.execute(
                grants.delete().where(grants.c.kind == "database", grants.c.target == record.id)
            )

    @contextmanager
    def _write_with_unique_name(self, name: str) -> Iterator[sa.Connection]:
        try:
            with self._store.write() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise _build_name_conflict(name) from None

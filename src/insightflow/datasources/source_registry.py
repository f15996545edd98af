"""Keeps this process's catalog caches, and applies the changes that invalidate them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path, PurePath
from threading import Lock
from typing import Any, Protocol

from insightflow.auth.secrets import Vault
from insightflow.datasources.catalog_cache import CatalogCache, CatalogState, Sample, SavedState
from insightflow.datasources.engines.files import get_file_version
from insightflow.datasources.engines.registry import create_engine
from insightflow.datasources.locations import require_tables
from insightflow.datasources.repository import SourceRecord, SourceRepository, count_contents
from insightflow.datasources.schema_snapshot import SchemaSnapshot
from insightflow.datasources.spreadsheet_copies import SpreadsheetCopies
from insightflow.datasources.spreadsheets.tasks import build_loading_task
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.db.store import Store
from insightflow.llm.local.prompt_cache import clear_prompt_cache
from insightflow.schemas.databases import Teaching
from insightflow.settings import Settings

_RECONNECT_FIELDS = ("kind", "location", "sealed_url", "customs", "file_version", "notes", "writable")


class PassageStore(Protocol):
    def withdraw_passages(self, document_id: str) -> AbstractContextManager[None]:
        """Removes a spreadsheet's passages from search, and rebuilds them from its tables after the block."""


class SourceRegistry:
    """A cache is rebuilt when the record's `revision`, which any process can increment, is newer."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        repository: SourceRepository,
        vault: Vault,
        passages: PassageStore | None = None,
    ) -> None:
        self._settings, self._store, self._repository, self._vault = settings, store, repository, vault
        self._copies = SpreadsheetCopies(settings.home)
        self._caches: dict[str, tuple[int, CatalogCache]] = {}  # by source id, with the revision
        self._caches_lock = Lock()
        self._passages = passages
        self.pool = WorkerPool(settings)

    def close(self) -> None:
        self.pool.close()

    def withdraw_passages(self, document_id: str) -> AbstractContextManager[None]:
        """A spreadsheet's visible columns may change only inside this context."""
        return self._passages.withdraw_passages(document_id) if self._passages else nullcontext()

    def get_cache(self, record: SourceRecord) -> CatalogCache:
        if _is_file_modified(record):
            with self._lock_source(record):
                record = self._repository.find_by_id(record.id) or record
                if _is_file_modified(record):
                    record = self.register_spreadsheet(record, Path(record.location), record)
        with self._caches_lock:
            if record.id not in self._caches or self._caches[record.id][0] < record.revision:
                self._evict_removed_sources()
                saved = self._repository.load_state(record)
                self._caches[record.id] = (record.revision, self._create_persistent_cache(record, saved))
            return self._caches[record.id][1]

    def register_database(
        self, record: SourceRecord, url: str, previous: SourceRecord | None
    ) -> SourceRecord:
        """Read the database at `url`, then save `record`. Nothing is saved if reading fails."""
        record = replace(record, sealed_url=self._vault.encrypt(url))
        with self._lock_source(record):
            saved = self._repository.load_state(previous) if previous else SavedState()
            if saved.snapshot:  # otherwise the first snapshot is derived from the old sample
                saved = replace(saved, sample=Sample())
            state = self._create_cache(record, saved, save=lambda _: None).get_state()
            require_tables(state.structure.catalog, record.location)
            record = replace(record, **count_contents(state))
            if previous is None:
                self._repository.insert_source(record, state)
                with self._caches_lock:
                    self._caches[record.id] = (
                        record.revision,
                        self._create_persistent_cache(record, state.saved, state),
                    )
                return record
            self._save_state(previous, state, **{key: getattr(record, key) for key in _RECONNECT_FIELDS})
            if record.kind != "spreadsheet":
                self._copies.delete_copies(record.id)
            return replace(record, revision=previous.revision + 1)

    def register_spreadsheet(
        self, record: SourceRecord, path: Path, previous: SourceRecord | None
    ) -> SourceRecord:
        """Load `path` into a new DuckDB file, so that queries never see partially loaded tables."""
        copy = self._copies.create_path(record.id)
        version = "" if record.document_id else get_file_version(path)
        file_name = PurePath(record.location).name
        with self._lock_source(record):
            try:
                notes = self.pool.run_file_task(
                    build_loading_task(path, file_name, copy, record.customs, self._settings)
                )
                return self.register_database(
                    replace(record, notes=notes, file_version=version), copy.name, previous
                )
            finally:
                self._delete_stale_files(record.id, new_copy=copy)

    def update_rules(
        self, record: SourceRecord, update: Callable[[CatalogState], tuple[SchemaSnapshot, Teaching]]
    ) -> CatalogState:
        with self._lock_source(record):
            cache = self.get_cache(self._repository.find_by_id(record.id) or record)
            before = cache.get_state(check_now=True)
            after = cache.apply_rules(before, *update(before))
            has_same_columns = before.visible_columns == after.visible_columns
            with (
                nullcontext()
                if has_same_columns or not record.document_id
                else self.withdraw_passages(record.document_id)
            ):
                self._save_state(record, after)
        return after

    def remove_source(self, record: SourceRecord) -> None:
        self._copies.delete_copies(record.id)  # first, so that a crash leaves no copy without a record
        self._repository.delete_source(record)
        clear_prompt_cache(self._store.home)
        with self._caches_lock:
            self._caches.pop(record.id, None)

    def delete_stale_copies(self) -> None:
        """Delete replaced spreadsheet copies, and drafts left by a crash."""
        for source_id in self._copies.list_ids_with_stale_files():
            with self._store.locks.try_acquire(f"source:{source_id}") as is_acquired:
                if is_acquired:
                    self._delete_stale_files(source_id)

    def _evict_removed_sources(self) -> None:
        """Evict the caches of sources that another process has removed."""
        existing_ids = self._repository.list_ids()
        self._caches = {
            source_id: entry for source_id, entry in self._caches.items() if source_id in existing_ids
        }

    def _lock_source(self, record: SourceRecord) -> AbstractContextManager[object]:
        return self._store.locks.acquire(f"source:{record.id}")

    def _delete_stale_files(self, source_id: str, new_copy: Path | None = None) -> None:
        record = self._repository.find_by_id(source_id)
        current_name = self._vault.decrypt(record.sealed_url) if record else None
        if new_copy and new_copy.name != current_name:
            new_copy.unlink(missing_ok=True)
        self._copies.delete_stale_files(source_id, current_name, self._settings.export_seconds)

    def _save_state(self, record: SourceRecord, state: CatalogState, **options: Any) -> None:
        if self._repository.save_state(record, state, **options):
            clear_prompt_cache(self._store.home)  # saved prompts hold sampled values

    def _create_persistent_cache(
        self, record: SourceRecord, saved: SavedState, state: CatalogState | None = None
    ) -> CatalogCache:
        """Create a cache that saves each refreshed state to `record`."""
        teaching, snapshot = saved.teaching, saved.snapshot

        def save_refreshed_state(latest: CatalogState) -> None:
            if latest.teaching == teaching and latest.snapshot == snapshot:
                self._repository.save_sample(record, latest)
            else:
                self._save_state(record, latest, if_unchanged=True)

        return self._create_cache(record, saved, save_refreshed_state, state)

    def _create_cache(
        self,
        record: SourceRecord,
        saved: SavedState,
        save: Callable[[CatalogState], None],
        state: CatalogState | None = None,
    ) -> CatalogCache:
        url = self._vault.decrypt(record.sealed_url)
        if record.kind == "spreadsheet":
            url = str(self._copies.get_path(url))
        return CatalogCache(
            record.name, create_engine(record.kind, url), self.pool, self._settings, saved, save, state
        )


def _is_file_modified(record: SourceRecord) -> bool:
    """False if the file no longer exists, so that the source keeps its tables."""
    path = Path(record.location)
    return bool(record.file_version) and path.is_file() and get_file_version(path) != record.file_version

"""Caches one source's catalog, and refreshes it when the schema or the data changes."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from threading import Event, Lock
from time import monotonic, time

from pydantic import TypeAdapter

from insightflow.auth.repository.restrictions import AccessPolicy
from insightflow.datasources.engines.base import Engine
from insightflow.datasources.engines.session import Session
from insightflow.datasources.generated_columns import read_generated_columns
from insightflow.datasources.joins import infer_joins
from insightflow.datasources.locations import reject_own_store
from insightflow.datasources.metrics import follow_metric_renames
from insightflow.datasources.profiling import TableProfile, apply_profile, profile_tables
from insightflow.datasources.schema_changes import list_changes
from insightflow.datasources.schema_snapshot import (
    ColumnKey,
    SchemaSnapshot,
    create_snapshot,
    follow_renames,
    track_schema,
)
from insightflow.datasources.semantic_layer import apply_teaching
from insightflow.datasources.structure import Structure, compute_fingerprint, read_structure
from insightflow.datasources.text_columns import find_text_columns
from insightflow.datasources.value_index import ValueIndex
from insightflow.datasources.visibility import resolve_visibility
from insightflow.datasources.workers.encoders import encode_page
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import Task
from insightflow.errors import Unavailable
from insightflow.schemas.databases import SchemaChange, Teaching
from insightflow.settings import Settings
from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.identifiers import split_words

FAST_SAMPLE_SECONDS = 0.5  # slower sampling is repeated in the background, not during a request
BACKOFF_FACTOR = 20  # the delay after a slow sample or a failed check, as a multiple of its duration
FAST_SAMPLE_MAX_AGE_SECONDS = 60
MAX_RETRY_DELAY_SECONDS = 30


@dataclass(frozen=True)
class Sample:
    """Persisted, so that a restart does not sample the database again."""

    tables: dict[str, TableProfile] = field(default_factory=dict)
    data_version: str = ""
    seconds: float = 0

    def to_bytes(self) -> bytes:
        return zlib.compress(_SAMPLE.dump_json(self), level=1)

    @staticmethod
    def from_bytes(data: bytes | None) -> Sample:
        return _SAMPLE.validate_json(zlib.decompress(data)) if data else Sample()


_SAMPLE = TypeAdapter(Sample)


@dataclass(frozen=True)
class SavedState:
    teaching: Teaching = field(default_factory=Teaching)
    snapshot: SchemaSnapshot | None = None  # None until the source has been read
    sample: Sample = field(default_factory=Sample)


@dataclass(frozen=True)
class CatalogState:
    fingerprint: str
    structure: Structure
    teaching: Teaching
    snapshot: SchemaSnapshot
    sample: Sample
    catalog: Catalog
    value_index: ValueIndex
    restricted_states: dict[AccessPolicy, CatalogState] = field(
        default_factory=dict, init=False, compare=False
    )

    @property
    def saved(self) -> SavedState:
        return SavedState(self.teaching, self.snapshot, self.sample)

    @property
    def visible_columns(self) -> set[ColumnKey]:
        return {(table.key, column.name) for table in self.catalog.tables for column in table.columns}

    def list_changes(self) -> list[SchemaChange]:
        return list_changes(self.snapshot, self.teaching, self.catalog)

    def hides_anything(self) -> bool:
        shown = self.catalog.tables
        return len(shown) < len(self.structure.catalog.tables) or any(table.has_hidden for table in shown)


class CatalogCache:
    def __init__(
        self,
        name: str,
        engine: Engine,
        pool: WorkerPool,
        settings: Settings,
        saved: SavedState,
        save: Callable[[CatalogState], None],
        state: CatalogState | None = None,
    ) -> None:
        self.engine = engine
        self._name, self._pool, self._settings = name, pool, settings
        self._saved, self._save = saved, save
        self._state = state
        self._lock = Lock()
        self._error_message = ""
        self._next_check = self._next_sample = 0.0

    def get_state(self, *, check_now: bool = False) -> CatalogState:
        # Another thread's refresh may be blocked by a database lock, so return the cached state.
        if not check_now and self._state and self._lock.locked():
            return self._state
        with self._lock:
            start_time = monotonic()
            if not check_now and start_time < self._next_check:
                if self._state:
                    return self._state
                raise Unavailable(self._error_message)
            try:
                self._state = self._refresh_state()
                self._next_check = monotonic() + self._settings.schema_check_seconds
            except Unavailable as error:
                # Cache the failure, so that an unresponsive server does not delay requests for other sources.
                self._error_message = error.message
                self._next_check = monotonic() + min(
                    BACKOFF_FACTOR * (monotonic() - start_time), MAX_RETRY_DELAY_SECONDS
                )
                if check_now or not self._state:
                    raise
            return self._state

    def claim_resampling(self, state: CatalogState) -> bool:
        """Return whether the caller should submit a background `resample`, at most once per delay."""
        if (
            monotonic() < self._next_sample
            or state.sample.seconds < FAST_SAMPLE_SECONDS
            or not self._is_stale(state.sample)
        ):
            return False
        self._next_sample = monotonic() + BACKOFF_FACTOR * state.sample.seconds
        return True

    def resample_tables(self) -> None:
        before = self.get_state()
        after = self._build_state(before.fingerprint, before.structure, before.saved, resample_all=True)
        with self._lock:
            if self._state is before:
                self._state = after
                self._save(after)

    def apply_rules(self, state: CatalogState, snapshot: SchemaSnapshot, teaching: Teaching) -> CatalogState:
        """Return `state` rebuilt with `snapshot` and `teaching`, without saving it."""
        saved = SavedState(teaching, snapshot, state.sample)
        return self._build_state(state.fingerprint, state.structure, saved, resample_all=False)

    def sample_tables(self, tables: Sequence[Table]) -> dict[str, TableProfile]:
        if not tables:
            return {}
        with self._pool.open_session(self.engine) as session:
            return profile_tables(session, tables, self._settings.profile_seconds)

    def dry_run(self, sql: str) -> None:
        """Run `sql` for its errors. It needs a worker: even under LIMIT 0, constants are evaluated."""
        encode = partial(encode_page, max_rows=1, max_bytes=self._settings.query_bytes)
        list(self._pool.run_task(Task(self.engine, sql, self._settings.query_seconds, encode), Event()))

    def _refresh_state(self) -> CatalogState:
        state = self._state
        with Session(self.engine) as session:
            schema_fingerprint = compute_fingerprint(session)
            is_same_schema = state is not None and state.fingerprint == schema_fingerprint
            structure = state.structure if state and is_same_schema else self._read_structure(session)
        saved = state.saved if state else self._saved
        # A sample from before schema tracking has not been checked for secret values.
        resample_all = saved.snapshot is None or (
            saved.sample.seconds < FAST_SAMPLE_SECONDS and self._is_stale(saved.sample)
        )
        if state and is_same_schema and not resample_all:
            return state
        state = self._build_state(schema_fingerprint, structure, saved, resample_all)
        if state.saved != saved:
            self._save(state)
        self._saved = SavedState()
        return state

    def _read_structure(self, session: Session) -> Structure:
        structure = read_structure(session, self._name)
        reject_own_store(structure.catalog)
        generated_columns = read_generated_columns(session, structure.catalog)
        return replace(structure, generated_columns=generated_columns | find_text_columns(structure.catalog))

    def _is_stale(self, sample: Sample) -> bool:
        oldest_timestamp = min((profile.taken for profile in sample.tables.values()), default=time())
        if version := self.engine.get_data_version():
            return version != sample.data_version or not oldest_timestamp
        is_fast = sample.seconds < FAST_SAMPLE_SECONDS
        return time() - oldest_timestamp > min(
            self._settings.profile_max_age_seconds, FAST_SAMPLE_MAX_AGE_SECONDS if is_fast else inf
        )

    def _build_state(
        self, schema_fingerprint: str, structure: Structure, saved: SavedState, resample_all: bool
    ) -> CatalogState:
        previous = saved.snapshot or _create_first_snapshot(structure, saved)
        snapshot = track_schema(previous, structure.catalog, saved.teaching)
        teaching = follow_renames(saved.teaching, snapshot)
        teaching = follow_metric_renames(teaching, snapshot, structure.catalog.dialect)
        visibility = resolve_visibility(structure, teaching, snapshot)
        sample = self._update_sample(visibility.catalog, saved.sample, resample_all)
        if secrets := [
            (key, name)
            for key, profile in sample.tables.items()
            for name, column in profile.columns.items()
            if column.is_secret and not snapshot.tables[key].columns[name].is_secret
        ]:
            visibility = resolve_visibility(
                structure, teaching, snapshot.update_columns(secrets, is_secret=True)
            )
            sample = replace(sample, tables=select_profiles(sample, visibility.catalog))

        catalog, profiles = visibility.catalog, sample.tables
        tables = tuple(apply_profile(table, profiles[table.key]) for table in catalog.tables)
        catalog = apply_teaching(replace(catalog, tables=tables), teaching)
        inferred = infer_joins(catalog.tables, catalog.joins, profiles)
        catalog = replace(catalog, joins=(*catalog.joins, *inferred))
        return CatalogState(
            schema_fingerprint,
            structure,
            teaching,
            visibility.snapshot,
            sample,
            catalog,
            build_value_index(catalog, profiles),
        )

    def _update_sample(self, catalog: Catalog, previous_sample: Sample, resample_all: bool) -> Sample:
        profiles = select_profiles(previous_sample, catalog)
        stale_tables = [table for table in catalog.tables if resample_all or table.key not in profiles]
        if not stale_tables:
            return replace(previous_sample, tables=profiles)
        stale_tables.sort(key=lambda t: (profiles[t.key].taken if t.key in profiles else 0, t.is_view))
        version = self.engine.get_data_version()
        with self._pool.open_session(self.engine) as session:
            start_time = monotonic()
            sampled = profile_tables(session, stale_tables, self._settings.profile_seconds)
            duration_seconds = monotonic() - start_time
        profiles |= {key: profile for key, profile in sampled.items() if profile.taken or key not in profiles}
        if len(stale_tables) == len(catalog.tables):
            return Sample(profiles, version, duration_seconds)
        return replace(previous_sample, tables=profiles)


def select_profiles(sample: Sample, catalog: Catalog) -> dict[str, TableProfile]:
    """Return the profiles that cover a table of `catalog`, restricted to that table's columns."""
    return {
        table.key: replace(profile, columns={c.name: profile.columns[c.name] for c in table.columns})
        for table in catalog.tables
        if (profile := sample.tables.get(table.key)) and profile.covers_table(table)
    }


def _create_first_snapshot(structure: Structure, saved: SavedState) -> SchemaSnapshot:
    """Derive a snapshot. Version 0.1.0 stored none, but its sample lists the visible columns."""
    full_snapshot = create_snapshot(structure.catalog)
    if not saved.sample.tables:
        return full_snapshot
    sampled = {(key, name) for key, profile in saved.sample.tables.items() for name in profile.columns}
    tables = resolve_visibility(structure, saved.teaching, full_snapshot).snapshot.tables
    hidden = {
        (key, name) for key in tables for name, column in tables[key].columns.items() if column.is_hidden
    }
    present = {(key, name) for key, name in sampled if key in tables and name in tables[key].columns}
    return create_snapshot(structure.catalog, present | hidden).update_columns(present, was_visible=True)


def build_value_index(catalog: Catalog, profiles: dict[str, TableProfile]) -> ValueIndex:
    stored = (
        (table.key, name, value)
        for table in sorted(catalog.tables, key=lambda table: table.is_view)
        for name, column in profiles[table.key].columns.items()
        if column.kind == "text"
        for value in column.values
    )
    names = {name for table in catalog.tables for name in (table.name, *(c.name for c in table.columns))}
    return ValueIndex(stored, (word for name in names for word in split_words(name)))

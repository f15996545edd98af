"""Tracks a source's schema by comparing it with the last snapshot.

Most engines give tables and columns no stable identifier, so renames are inferred. An inferred rename moves
semantic layer entries to the new name. It reveals nothing, unless a table has kept exactly its columns.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from insightflow.datasources.secret_columns import has_secret_name
from insightflow.schemas.databases import Teaching
from insightflow.sql.catalog import Catalog, Column, Table

type ColumnKey = tuple[str, str]  # table key, column name

# The minimum Jaccard similarity of column names for a new table to count as a missing one, renamed.
_MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class ColumnState:
    type: str
    former_names: tuple[str, ...] = ()
    is_pending: bool = False  # hidden until an admin decides
    is_secret: bool = False  # by its sampled values or by a former name
    is_hidden: bool = False  # for any reason but a pending decision
    was_visible: bool = False  # at any time, so stored answers may show it

    @property
    def is_restricted(self) -> bool:
        return self.is_hidden or self.is_pending


@dataclass(frozen=True)
class TableState:
    columns: dict[str, ColumnState]  # in the table's order
    former_names: tuple[str, ...] = ()
    is_pending: bool = False
    is_missing: bool = False  # kept, so that a table that is dropped and created again is not new


@dataclass(frozen=True)
class SchemaSnapshot:
    tables: dict[str, TableState] = field(default_factory=dict)

    def to_json(self) -> str:
        return _SNAPSHOT.dump_json(self, exclude_defaults=True).decode()

    @staticmethod
    def from_json(text: str) -> SchemaSnapshot:
        return _SNAPSHOT.validate_json(text)

    @property
    def present_tables(self) -> dict[str, TableState]:
        return {key: table for key, table in self.tables.items() if not table.is_missing}

    def update_columns(self, keys: Collection[ColumnKey], **values: bool) -> SchemaSnapshot:
        tables = dict(self.tables)
        for table_key, name in keys:
            columns = tables[table_key].columns
            column = replace(columns[name], **values)  # type: ignore[arg-type]
            tables[table_key] = replace(tables[table_key], columns=columns | {name: column})
        return SchemaSnapshot(tables)


_SNAPSHOT = TypeAdapter(SchemaSnapshot)


def create_snapshot(catalog: Catalog, accepted: Collection[ColumnKey] | None = None) -> SchemaSnapshot:
    """Include only the `accepted` columns of `catalog`, or all columns if it is None."""
    tables = {
        table.key: TableState(
            {
                c.name: ColumnState(c.type)
                for c in table.columns
                if accepted is None or (table.key, c.name) in accepted
            }
        )
        for table in catalog.tables
    }
    return SchemaSnapshot({key: table for key, table in tables.items() if table.columns})


def hides_anything(teaching: Teaching) -> bool:
    return any(
        table.hidden or any(column.hidden for column in table.columns.values())
        for table in teaching.tables.values()
    )


def track_schema(previous: SchemaSnapshot, catalog: Catalog, teaching: Teaching) -> SchemaSnapshot:
    """Return the snapshot of `catalog`. Additions are pending if they could hold hidden or filtered data."""
    guards_columns = hides_anything(teaching) or _has_lost_restricted_column(previous, catalog)
    guards_tables = guards_columns or any(entry.default_filter for entry in teaching.tables.values())
    old_keys, tables = _match_tables(previous, catalog), {}
    for table in catalog.tables:
        if (old_key := old_keys.get(table.key)) is None:
            columns = {column.name: ColumnState(column.type) for column in table.columns}
            tables[table.key] = TableState(columns, is_pending=guards_tables)
            continue
        old, entry = previous.tables[old_key], teaching.tables.get(old_key)
        has_same_columns = list(old.columns) == [column.name for column in table.columns]
        if old_key.casefold() == table.key.casefold():
            needs_review = not has_same_columns and _has_shape_of_restricted_table(table, previous)
        else:
            has_table_rule = bool(entry and (entry.hidden or entry.default_filter))
            needs_review = guards_tables and (has_table_rule or not has_same_columns)
        tables[table.key] = TableState(
            _track_columns(old.columns, table, guards_columns),
            _extend_former_names(old.former_names, old_key, table.key),
            is_pending=old.is_pending or needs_review,
        )
    if guards_tables:
        for key in previous.tables.keys() - old_keys.values():
            tables[key] = replace(previous.tables[key], is_missing=True)
    return SchemaSnapshot(tables)


def follow_renames(teaching: Teaching, snapshot: SchemaSnapshot) -> Teaching:
    """Move the entries of `teaching` from former table and column names to the current ones."""
    tables = snapshot.present_tables
    entries = _rename_keys(teaching.tables, tables)
    for key in entries.keys() & tables.keys():
        columns = _rename_keys(entries[key].columns, tables[key].columns)
        entries[key] = entries[key].model_copy(update={"columns": columns})
    return teaching.model_copy(update={"tables": entries})


def find_current_name(name: str, states: Mapping[str, TableState | ColumnState]) -> str:
    """Return the name that the table or column `name` has now, or `name` if it is unknown."""
    if current_name := _match_names(states, [name]).get(name):
        return current_name
    [current_name] = _rename_keys({name: None}, states)
    return current_name


def _rename_keys[T](entries: dict[str, T], states: Mapping[str, TableState | ColumnState]) -> dict[str, T]:
    new_names = {former.casefold(): name for name, state in states.items() for former in state.former_names}
    renamed = {}
    for name, entry in entries.items():
        new_name = name if name in states else new_names.get(name.casefold(), name)
        renamed[name if new_name in entries or new_name in renamed else new_name] = entry
    return renamed


def _extend_former_names(former_names: tuple[str, ...], old_name: str, name: str) -> tuple[str, ...]:
    return tuple(each for each in (*former_names, old_name) if each != name)


def _has_lost_restricted_column(previous: SchemaSnapshot, catalog: Catalog) -> bool:
    """A column that is hidden by default may have been renamed."""
    return any(
        (state.is_pending or column.is_restricted)
        and not (key in catalog.by_key and catalog.by_key[key].get_column(name))
        for key, state in previous.present_tables.items()
        for name, column in state.columns.items()
    )


def _has_shape_of_restricted_table(table: Table, previous: SchemaSnapshot) -> bool:
    """True when a table with hidden columns may have taken this one's name."""
    names = [column.name for column in table.columns]
    return any(
        list(state.columns) == names and any(column.is_restricted for column in state.columns.values())
        for state in previous.tables.values()
    )


def _match_names(old_names: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Map each of `names` to the old name that is equal to it or, failing that, differs only in case."""
    unmatched = {name.casefold(): name for name in old_names if name not in names}
    matches = {name: name if name in old_names else unmatched.pop(name.casefold(), None) for name in names}
    return {name: old_name for name, old_name in matches.items() if old_name is not None}


def _match_tables(previous: SchemaSnapshot, catalog: Catalog) -> dict[str, str]:
    """Map current table keys to previous ones. A renamed pair must be each other's unique best match."""
    matches = _match_names(previous.tables, catalog.by_key)
    missing = {key: set(previous.tables[key].columns) for key in previous.tables.keys() - matches.values()}
    added = {t.key: {c.name for c in t.columns} for t in catalog.tables if t.key not in matches}
    for key, names in added.items():
        old_key = _find_most_similar(names, missing)
        if old_key is not None and _find_most_similar(missing[old_key], added) == key:
            matches[key] = old_key
    return matches


def _find_most_similar(names: set[str], candidates: dict[str, set[str]]) -> str | None:
    overlaps = {key: len(names & other) / len(names | other) for key, other in candidates.items()}
    highest = max([_MIN_OVERLAP, *overlaps.values()])
    return _get_only(key for key, overlap in overlaps.items() if overlap == highest)


def _get_only(names: Iterable[str]) -> str | None:
    candidates = list(names)
    return candidates[0] if len(candidates) == 1 else None


def _track_columns(old: dict[str, ColumnState], table: Table, is_guarded: bool) -> dict[str, ColumnState]:
    old_order = list(old)
    matches = _match_names(old, {column.name: column for column in table.columns})
    missing = [name for name in old if name not in matches.values()]
    added = [column for column in table.columns if column.name not in matches]
    is_reordered = list(matches.values()) != [name for name in old if name not in missing]
    columns = {}
    for index, column in enumerate(table.columns):
        # The column that had this position and type, which a rename keeps.
        predecessor = (
            old_order[index] if index < len(old) and old[old_order[index]].type == column.type else None
        )
        if (old_name := matches.get(column.name)) is not None:
            is_pending = old[old_name].is_pending or (
                predecessor not in (None, old_name)  # a hidden column may have been given this one's name
                and old[old_order[index]].is_restricted
                and (is_reordered or predecessor in missing)
            )
        else:
            old_name = (
                predecessor if predecessor in missing else _find_moved_column(column, added, missing, old)
            )
            is_pending = is_guarded
        if old_name is None:
            columns[column.name] = ColumnState(column.type, is_pending=is_pending)
            continue
        state = old[old_name]
        was_secret = old_name != column.name and has_secret_name(replace(column, name=old_name))
        columns[column.name] = replace(
            state,
            type=column.type,
            former_names=_extend_former_names(state.former_names, old_name, column.name),
            is_pending=is_pending,
            is_secret=state.is_secret or (was_secret and state.is_hidden),
        )
    return columns


def _find_moved_column(
    column: Column, added: list[Column], missing: list[str], old: dict[str, ColumnState]
) -> str | None:
    """Return the only missing hidden column of `column`'s type, if no other added column has that type."""
    if _get_only(each.name for each in added if each.type == column.type) is None:
        return None
    return _get_only(name for name in missing if old[name].type == column.type and old[name].is_restricted)

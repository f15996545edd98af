"""Removes hidden tables and columns from a catalog, with everything that is derived from them."""

import re
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from insightflow.datasources.schema_snapshot import ColumnKey, SchemaSnapshot, hides_anything
from insightflow.datasources.secret_columns import has_secret_name
from insightflow.datasources.structure import Structure
from insightflow.errors import Refused
from insightflow.schemas.databases import TableLesson, Teaching
from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.functions import is_allowed
from insightflow.sql.identifiers import split_words
from insightflow.sql.resolver import ROWS, Origins, Resolution


@dataclass(frozen=True)
class Visibility:
    catalog: Catalog  # the visible tables and columns
    snapshot: SchemaSnapshot  # with `is_hidden` and `was_visible` updated


def resolve_visibility(structure: Structure, teaching: Teaching, snapshot: SchemaSnapshot) -> Visibility:
    """`snapshot` must describe `structure`."""
    hidden, shown = _find_marked(structure, teaching, snapshot)
    tables = snapshot.present_tables
    pending = {(key, ROWS) for key, table in tables.items() if table.is_pending} | {
        (key, name)
        for key, table in tables.items()
        for name, column in table.columns.items()
        if table.is_pending or column.is_pending
    }
    # An untraceable view may expose any column, so once an admin hides one it must be shown explicitly.
    untraced_origins = frozenset(hidden if hides_anything(teaching) else ())
    origins = _find_origins(structure, untraced_origins) if hidden or pending else {}
    hidden = _add_derived(hidden, origins, shown)
    restricted = _add_derived(hidden | pending, origins, shown)

    updated = {}
    for key, table in tables.items():
        columns = {
            name: replace(
                column,
                is_hidden=(key, name) in hidden,
                was_visible=column.was_visible or (key, name) not in restricted,
            )
            for name, column in table.columns.items()
        }
        updated[key] = replace(table, columns=columns)
    return Visibility(remove_hidden(structure.catalog, restricted), SchemaSnapshot(snapshot.tables | updated))


def add_derived_columns(structure: Structure, hidden: set[ColumnKey]) -> set[ColumnKey]:
    """Return `hidden` with the generated columns and view columns that are computed from it."""
    return _add_derived(hidden, _find_origins(structure, frozenset(hidden)), set()) if hidden else set()


def _find_marked(
    structure: Structure, teaching: Teaching, snapshot: SchemaSnapshot
) -> tuple[set[ColumnKey], set[ColumnKey]]:
    """Return the columns hidden by `teaching` or as secrets, and those that `teaching` explicitly shows."""
    keys = _find_join_keys(structure.catalog)
    hidden: set[ColumnKey] = set()
    shown: set[ColumnKey] = set()
    # Match case-insensitively: renaming `phone` to `Phone` in a spreadsheet must not reveal it.
    entries = {key.casefold(): entry for key, entry in teaching.tables.items()}
    for table in structure.catalog.tables:
        entry = teaching.tables.get(table.key) or entries.get(table.key.casefold(), TableLesson())
        hidden_flags = {name.casefold(): column.hidden for name, column in entry.columns.items()}
        if entry.hidden:
            hidden.add((table.key, ROWS))
        elif entry.hidden is False:
            shown.add((table.key, ROWS))
        for column in table.columns:
            key, hidden_flag = (table.key, column.name), hidden_flags.get(column.name.casefold())
            is_secret = snapshot.tables[table.key].columns[column.name].is_secret or (
                has_secret_name(column) and key not in keys
            )
            if entry.hidden or hidden_flag or (hidden_flag is None and is_secret):
                hidden.add(key)
            elif hidden_flag is False or (entry.hidden is False and table.key in structure.definitions):
                shown.add(key)
    return hidden, shown


def remove_hidden(unfiltered: Catalog, hidden: set[ColumnKey]) -> Catalog:
    tables = []
    for table in unfiltered.tables:
        if columns := tuple(column for column in table.columns if (table.key, column.name) not in hidden):
            is_key_visible = not any((table.key, name) in hidden for name in table.primary_key)
            has_hidden = table.has_hidden or len(columns) < len(table.columns)
            tables.append(
                replace(
                    table,
                    columns=columns,
                    primary_key=table.primary_key if is_key_visible else (),
                    has_hidden=has_hidden,
                )
            )
    joins = [
        join
        for join in unfiltered.joins
        if hidden.isdisjoint(
            [(join.table, n) for n in join.columns] + [(join.target, n) for n in join.target_columns]
        )
    ]
    return replace(unfiltered, tables=tuple(tables), joins=tuple(joins))


def _find_join_keys(catalog: Catalog) -> set[ColumnKey]:
    keys = {(join.table, name) for join in catalog.joins for name in join.columns}
    keys |= {(join.target, name) for join in catalog.joins for name in join.target_columns}
    # Undeclared keys, such as a `card_token` that is one table's primary key and a column of another.
    primary = {
        t.primary_key[0]: t
        for t in catalog.tables
        if len(t.primary_key) == 1 and len(split_words(t.primary_key[0])) > 1
    }
    for table in catalog.tables:
        for column in table.columns:
            if not table.is_view and (owner := primary.get(column.name, table)) is not table:
                keys |= {(table.key, column.name), (owner.key, column.name)}
    return keys


def _find_origins(structure: Structure, untraced_origins: Origins) -> dict[ColumnKey, Origins]:
    """Map each generated column and view column to the columns that it is computed from."""
    catalog, origins = structure.catalog, dict(structure.generated_columns)
    for key, definition in structure.definitions.items():
        view = catalog.by_key[key]
        by_column = _trace_view(view, definition, catalog, untraced_origins) if definition else None
        if by_column is None:
            inputs = _find_mentioned_columns(view, definition, catalog)
            is_virtual_table = not view.is_view  # its module reads only the tables that it names
            by_column = [inputs if inputs or is_virtual_table else untraced_origins] * len(view.columns)
        origins |= {(key, column.name): each for column, each in zip(view.columns, by_column, strict=True)}
        origins[key, ROWS] = frozenset.intersection(*by_column)
    return origins


def _add_derived(
    hidden: set[ColumnKey], origins: dict[ColumnKey, Origins], shown: set[ColumnKey]
) -> set[ColumnKey]:
    """Return the transitive closure, since views and generated columns can depend on each other."""
    closure = set(hidden)
    while (
        derived := {key for key, inputs in origins.items() if not inputs.isdisjoint(closure)}
        - closure
        - shown
    ):
        closure |= derived
    return closure


def parse_view(view: Table, definition: str, catalog: Catalog) -> exp.Query | None:
    # SQLite and DuckDB keep the whole CREATE statement, whose names are relative to the view's schema.
    try:
        tree = sqlglot.parse_one(definition, catalog.dialect, error_level=ErrorLevel.IMMEDIATE)
    except SqlglotError, RecursionError:
        return None
    query = tree.expression if isinstance(tree, exp.Create) else tree
    if not isinstance(query, exp.Query):
        return None
    if view.schema and catalog.dialect == "duckdb":
        for table in query.find_all(exp.Table):
            if not table.db and catalog.resolve_tables(table.name, view.schema):
                table.set("db", exp.to_identifier(view.schema))
    # Trino resolves a partial name in the session that created the view, which it does not report.
    if catalog.dialect == "trino" and any(
        not table.catalog and len(catalog.find_in_all_schemas(table.name)) > 1
        for table in query.find_all(exp.Table)
    ):
        return None
    return query


def _trace_view(
    view: Table, definition: str, catalog: Catalog, untraced_origins: Origins
) -> list[Origins] | None:
    """Return each column's origins, including the columns that determine the view's rows."""
    if not (query := parse_view(view, definition, catalog)):
        return None
    try:
        resolution = Resolution(query, catalog)
    except SqlglotError, Refused, RecursionError:
        return None
    if len(resolution.outputs) != len(view.columns):
        return None
    # A stored function can read any table.
    calls_unknown_function = any(
        not is_allowed(call, catalog.dialect) for call in query.find_all(exp.Anonymous)
    )
    row_origins = (
        resolution.row_dependencies | untraced_origins
        if calls_unknown_function
        else resolution.row_dependencies
    )
    return [output.origins | row_origins for output in resolution.outputs]


def _find_mentioned_columns(view: Table, definition: str, catalog: Catalog) -> Origins:
    """Return all columns of every table named in `definition`, for a view that cannot be traced."""
    text, origins = definition.casefold(), set()
    for table in catalog.tables:
        name = table.name.casefold()
        # The suffix matches partitions, such as orders_2024, which are not in the catalog.
        if (
            table is not view
            and name in text
            and re.search(rf"(?<!\w){re.escape(name)}(_\w*\d)?(?!\w)", text)
        ):
            origins |= {(table.key, ROWS), *((table.key, column.name) for column in table.columns)}
    return frozenset(origins)

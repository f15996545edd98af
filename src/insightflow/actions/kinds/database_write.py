"""One INSERT, UPDATE or DELETE, which commits only if the affected rows match its preview."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from pydantic import Field
from sqlglot import exp

from insightflow.actions.kinds.base import Attempt, Done, Kind, Prepared, Uncertain
from insightflow.actions.restricted_writes import OUTSIDE_FILTER_MESSAGE, generate_violation_queries
from insightflow.actions.writes import WriteStatement, apply_row_filters, validate_write
from insightflow.auth.callers import Caller
from insightflow.datasources.cells import to_json_value, to_text
from insightflow.datasources.service import DataSourceService
from insightflow.errors import Conflict, InvalidInput, Refused, TooLarge
from insightflow.schemas.actions import Preview, Strict
from insightflow.settings import Settings
from insightflow.sql.catalog import Catalog, Dialect, Table
from insightflow.sql.guard import MAX_CHARACTERS, render_sql
from insightflow.sql.identifiers import build_identifier, format_relation
from insightflow.strings import format_count

_VERB_FORMS = {
    "insert": ("Add", "Added", "to"),
    "update": ("Change", "Changed", "in"),
    "delete": ("Delete", "Deleted", "from"),
}
_ROWS_CHANGED_MESSAGE = (
    "The rows have changed since the preview was made, so it was rolled back. Ask again to see them now."
)


class DatabaseWrite(Strict):
    source: str
    sql: str = Field(max_length=MAX_CHARACTERS)


@dataclass(frozen=True)
class AffectedRows:
    columns: list[str]
    rows: list[Sequence[object]]  # without hidden columns
    dependants: dict[str, int]  # rows of other tables that refer to those being deleted
    fingerprint: str


class DatabaseWriteKind(Kind[DatabaseWrite]):
    name = "database_write"
    payload = DatabaseWrite

    def __init__(self, settings: Settings, databases: DataSourceService) -> None:
        self._limit = settings.max_write_rows
        self._databases = databases

    def describe(self, payload: DatabaseWrite) -> str:
        return f"change {payload.source}"

    def get_queries(self, payload: DatabaseWrite) -> set[tuple[str, str]]:
        return {(payload.source, payload.sql)}

    def prepare(self, caller: Caller, payload: DatabaseWrite) -> Prepared:
        catalog = self._databases.catalogs.get_catalog(caller, payload.source, check_now=True)
        write = validate_write(payload.sql, catalog)
        with self._databases.queries.begin_write(caller, payload.source) as connection:
            affected = self._read_affected_rows(
                connection, apply_row_filters(write, catalog), catalog, lock=False
            )
        if not affected.rows:
            raise InvalidInput(f"No row of {write.table.key} would be touched by: {write.statement}")
        if len(affected.rows) > self._limit:
            raise TooLarge(f"That would touch more than {self._limit:,} rows, the limit for one approval.")
        verb, _, preposition = _VERB_FORMS[write.verb]
        warnings = [
            f"{format_count(count, 'row')} of {table} will be affected too, or the database will refuse."
            for table, count in affected.dependants.items()
        ]
        if write.verb != "insert" and not write.rows.args.get("where"):
            scope = " that you have access to" if write.table.row_source else ""
            warnings.insert(0, f"This is every row of {write.table.key}{scope}.")
        row_count = format_count(len(affected.rows), "row")
        preview = Preview(
            summary=f"{verb} {row_count} {preposition} {write.table.key} in {payload.source}.",
            fields={"Source": payload.source},
            text=write.statement,
            columns=affected.columns,
            rows=[[to_json_value(value) for value in row] for row in affected.rows],
            warnings=warnings,
        )
        return Prepared(preview, premise=affected.fingerprint)

    def execute(self, payload: DatabaseWrite, attempt: Attempt) -> Done:
        catalog = self._databases.catalogs.get_catalog(attempt.caller, payload.source, check_now=True)
        write = apply_row_filters(validate_write(payload.sql, catalog), catalog)
        with self._databases.queries.begin_write(attempt.caller, payload.source) as connection:
            affected = self._read_affected_rows(connection, write, catalog, lock=True)
            if affected.fingerprint != attempt.premise:
                raise Conflict(_ROWS_CHANGED_MESSAGE)
            count = _execute_write(connection, write, catalog.dialect)
            if count > len(affected.rows):  # a row was inserted after the others were locked
                raise Conflict(_ROWS_CHANGED_MESSAGE)
            attempt.begin()
            try:
                connection.commit()
            except sa.exc.DBAPIError as error:
                if error.connection_invalidated:
                    raise Uncertain("The connection to the database was lost during the commit.") from error
                raise
        _, verb, preposition = _VERB_FORMS[write.verb]
        return Done(
            f"{verb} {format_count(count, 'row')} {preposition} {write.table.key} in {payload.source}."
        )

    def _read_affected_rows(
        self, connection: sa.Connection, write: WriteStatement, catalog: Catalog, *, lock: bool
    ) -> AffectedRows:
        dialect = catalog.dialect
        _check_restrictions(connection, write, dialect)
        # The fingerprint excludes values derived from the statement, the clock or the row itself.
        if write.verb == "insert":
            columns, query = write.columns, write.rows
            excluded = {n for n, value in enumerate(query.selects) if not value.find(exp.Column, exp.Query)}
        else:
            names = [column.name for column in write.table.columns]
            columns = [*names, *(f"new {name}" for name in write.columns)]
            excluded = {n for n, value in enumerate(write.values, len(names)) if not value.find(exp.Query)}
            # The star adds the hidden columns, for the fingerprint only.
            target = write.rows.args["from_"].this
            owner = target.args["alias"].this if target.alias else target.this
            query = write.select_affected(dialect, names, *write.values, exp.column(exp.Star(), owner))
            query = query.lock() if lock and dialect != "sqlite" else query
        if not query.args.get("limit"):
            query = query.limit(self._limit + 1)
        fetched_rows = _execute_sql(connection, render_sql(query, dialect)).fetchmany(self._limit + 1)
        state = sorted(
            [(value is None, to_text(value)) for n, value in enumerate(row) if n not in excluded]
            for row in fetched_rows
        )
        dependants = _count_dependent_rows(connection, write, catalog) if write.verb == "delete" else {}
        identity = (catalog.source, write.table.key, write.verb, write.columns, state, dependants)
        width = len(columns)
        rows: list[Sequence[object]] = [row[:width] for row in fetched_rows]
        if write.verb == "insert":  # the rows of a VALUES list are concatenated into one
            rows = [row[n : n + width] for row in fetched_rows for n in range(0, len(row), width)]
        return AffectedRows(columns, rows, dependants, sha256(repr(identity).encode()).hexdigest())


def _check_restrictions(connection: sa.Connection, write: WriteStatement, dialect: Dialect) -> None:
    for sql, message in generate_violation_queries(write, dialect):
        if _execute_sql(connection, sql).first():
            raise Refused(message)


def _count_filtered_rows(connection: sa.Connection, table: Table, dialect: Dialect) -> int:
    sql = f"SELECT COUNT(*) FROM {format_relation(table, dialect)}"
    row_count: int = _execute_sql(connection, sql).scalar_one()
    return row_count


def _execute_write(connection: sa.Connection, write: WriteStatement, dialect: Dialect) -> int:
    """Return the row count. A trigger or a type conversion can still move a row outside the row filter."""
    if write.verb == "delete" or not write.table.row_source:
        return _execute_sql(connection, write.statement).rowcount
    count_before = _count_filtered_rows(connection, write.table, dialect)
    row_count = _execute_sql(connection, write.statement).rowcount
    expected_count = count_before + (row_count if write.verb == "insert" else 0)
    if _count_filtered_rows(connection, write.table, dialect) < expected_count:
        raise Refused(OUTSIDE_FILTER_MESSAGE)
    return row_count


def _count_dependent_rows(
    connection: sa.Connection, write: WriteStatement, catalog: Catalog
) -> dict[str, int]:
    """Count, by table, the rows that a cascade would delete, so that the preview can warn of them."""
    counts: dict[str, int] = {}
    for join in catalog.joins:
        if join.target == write.table.key and join.origin != "inferred":
            dialect = catalog.dialect
            key = ", ".join(render_sql(build_identifier(name, dialect), dialect) for name in join.columns)
            deleted_keys = render_sql(write.select_affected(dialect, join.target_columns), dialect)
            table = format_relation(catalog.by_key[join.table], dialect)
            if count := _execute_sql(
                connection, f"SELECT COUNT(*) FROM {table} WHERE ({key}) IN ({deleted_keys})"
            ).scalar():
                counts[join.table] = counts.get(join.table, 0) + count
    return counts


def _execute_sql(connection: sa.Connection, sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})

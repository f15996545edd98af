"""Profiles columns from a sample. Row and time limits bound the load on the database."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from time import monotonic, time
from typing import Any

from insightflow.datasources.cells import to_text
from insightflow.datasources.engines.base import Row
from insightflow.datasources.engines.session import QueryTimeout, Session
from insightflow.datasources.secret_columns import has_secret_values
from insightflow.datasources.workers.pool import WorkerSession
from insightflow.errors import InvalidInput, TooLarge
from insightflow.sql.catalog import Column, Dialect, Kind, Table
from insightflow.sql.identifiers import format_relation, quote_identifier

SAMPLE_ROWS = (200, 10_000)  # minimum and maximum per table
MAX_SAMPLE_CELLS = 1_500_000  # per database
MAX_INDEXED_VALUES = 300_000  # per database, divided among its text columns
MAX_VALUE_LENGTH = 100
MAX_CATALOG_VALUES = 30

_RANGE_KINDS = ("integer", "number", "date", "datetime", "time")
_TEXT_PREFIX_TEMPLATES = {
    "mysql": "LEFT(CAST({} AS CHAR), {})",
    "clickhouse": "leftUTF8(toString({}), {})",
    "trino": "SUBSTR(CAST({} AS VARCHAR), 1, {})",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


@dataclass
class ColumnProfile:
    type: str
    kind: Kind
    has_nulls: bool
    is_unique: bool = False
    values: list[str] = field(default_factory=list)  # most frequent first
    complete: bool = False
    low: str | None = None
    high: str | None = None
    is_secret: bool = False
    distinct_ratio: float = 0


@dataclass
class TableProfile:
    rows: int | None
    columns: dict[str, ColumnProfile]
    taken: float  # Unix time; 0 if the deadline passed before this table was sampled

    def covers_table(self, table: Table) -> bool:
        return all(c.name in self.columns and self.columns[c.name].type == c.type for c in table.columns)


def profile_tables(
    session: Session | WorkerSession, tables: Sequence[Table], timeout_seconds: float
) -> dict[str, TableProfile]:
    """Sample `tables` in order, until `timeout_seconds` have elapsed."""
    deadline = monotonic() + timeout_seconds
    columns = [column for table in tables for column in table.columns]
    row_limit = max(SAMPLE_ROWS[0], min(SAMPLE_ROWS[1], MAX_SAMPLE_CELLS // max(len(columns), 1)))
    max_values = max(
        MAX_CATALOG_VALUES, MAX_INDEXED_VALUES // max(sum(column.kind == "text" for column in columns), 1)
    )
    profiles, large_tables = {}, []

    def try_query(sql: str) -> list[Row] | None:
        with suppress(QueryTimeout, InvalidInput, TooLarge):
            if (remaining_seconds := deadline - monotonic()) > 0:
                return session.fetch_all(sql, min(remaining_seconds, session.engine.sample_timeout_seconds))
        return None

    dialect = session.engine.dialect
    for table in tables:
        sampled_at = time() if monotonic() < deadline else 0
        select_list = ", ".join(_build_select_expression(column, dialect) for column in table.columns)
        rows = try_query(f"SELECT {select_list} FROM {format_relation(table, dialect)} LIMIT {row_limit + 1}")
        is_complete = rows is not None and len(rows) <= row_limit
        cells = list(zip(*rows, strict=True)) if rows else [()] * len(table.columns)
        profiles[table.key] = TableProfile(
            rows=len(rows or ()) if is_complete else max(table.rows or 0, len(rows or ())) or None,
            columns={
                c.name: _profile_column(c, cells[index], is_complete, max_values)
                for index, c in enumerate(table.columns)
            },
            taken=sampled_at,
        )
        if rows and not is_complete and not table.is_view:
            large_tables.append(table)

    # The first rows do not give a table's value ranges or rare values, so query those separately.
    for table in large_tables:
        profile, name = profiles[table.key], format_relation(table, dialect)
        if not session.engine.allows_full_scans:
            if counts := try_query(f"SELECT COUNT(*) FROM {name}"):
                profile.rows = counts[0][0]
            continue
        if not (totals := try_query(_build_totals_query(table, profile, dialect))):
            continue
        _add_totals(profile, totals[0])
        for column in table.columns:
            column_profile = profile.columns[column.name]
            if column_profile.kind == "text" and 0 < len(column_profile.values) < min(
                max_values, row_limit // 2
            ):
                distinct_rows = try_query(
                    f"SELECT DISTINCT {_build_select_expression(column, dialect)} FROM {name} LIMIT "
                    f"{max_values + 1}"
                )
                if distinct_rows is not None:
                    distinct_profile = _profile_column(
                        column,
                        [row[0] for row in distinct_rows],
                        len(distinct_rows) <= max_values,
                        max_values,
                    )
                    column_profile.values = list(
                        dict.fromkeys(column_profile.values + distinct_profile.values)
                    )
                    column_profile.complete = distinct_profile.complete
    return profiles


def apply_profile(table: Table, profile: TableProfile) -> Table:
    columns = []
    for column in table.columns:
        column_profile = profile.columns[column.name]
        columns.append(
            replace(
                column,
                kind=column_profile.kind,
                has_nulls=column_profile.has_nulls,
                is_unique=column.is_unique or column_profile.is_unique,
                distinct_ratio=column_profile.distinct_ratio,
                values=tuple(column_profile.values[:MAX_CATALOG_VALUES]),
                values_complete=column_profile.complete and len(column_profile.values) <= MAX_CATALOG_VALUES,
                is_fully_indexed=column_profile.complete,
                low=column_profile.low,
                high=column_profile.high,
            )
        )
    return replace(table, columns=tuple(columns), rows=profile.rows)


def _build_select_expression(column: Column, dialect: Dialect) -> str:
    """Return a select expression for `column` that truncates text and omits binary values."""
    name = quote_identifier(column.name, dialect)
    if dialect == "sqlite":  # SQLite does not enforce column types
        prefix = f"substr({name}, 1, {MAX_VALUE_LENGTH + 1})"
        return f"CASE typeof({name}) WHEN 'blob' THEN x'' WHEN 'text' THEN {prefix} ELSE {name} END"
    if column.kind == "text" or column.type.lower() == "uuid":
        template = _TEXT_PREFIX_TEMPLATES.get(dialect, "LEFT(CAST({} AS TEXT), {})")
        return template.format(name, MAX_VALUE_LENGTH + 1)
    return f"CASE WHEN {name} IS NOT NULL THEN 1 END" if column.kind == "other" else name


def _profile_column(
    column: Column, cells: Sequence[Any], is_complete: bool, max_values: int
) -> ColumnProfile:
    counts = Counter(cells)
    has_nulls = bool(counts.pop(None, 0)) or (column.has_nulls and not is_complete)
    column_profile = ColumnProfile(column.type, _infer_kind(column, list(counts)), has_nulls)
    if column_profile.kind == "other" and column.type.lower() != "uuid":
        return column_profile
    column_profile.is_secret = has_secret_values(column, counts)
    column_profile.is_unique = len(cells) > 1 and len(counts) == len(cells)
    column_profile.distinct_ratio = len(counts) / max(len(cells), 1)
    most_frequent = counts.most_common(max_values if column_profile.kind == "text" else MAX_CATALOG_VALUES)
    texts = (
        str(value) if column_profile.kind == "datetime" else to_text(value) for value, _ in most_frequent
    )
    column_profile.values = [text for text in texts if len(text) <= MAX_VALUE_LENGTH]
    column_profile.complete = is_complete and len(column_profile.values) == len(counts)
    if is_complete and column_profile.kind in _RANGE_KINDS:
        with suppress(TypeError, ValueError, ArithmeticError):  # mixed types, or NaN
            non_empty = [value for value in counts if value != ""]
            order = Decimal if column_profile.kind in ("integer", "number") else str
            column_profile.low, column_profile.high = (
                str(min(non_empty, key=order)),
                str(max(non_empty, key=order)),
            )
    return column_profile


def _infer_kind(column: Column, values: list[Any]) -> Kind:
    non_empty = [value for value in values if value != ""]
    if not non_empty:
        return column.kind
    if all(isinstance(value, str) for value in non_empty):
        if all(map(_ISO_DATE.fullmatch, non_empty)):
            return "date" if max(map(len, non_empty)) == 10 else "datetime"
        misdeclared = column.kind in ("integer", "number", "boolean") and column.type != "money"
        return (
            "text"
            if not column.type or (misdeclared and not all(map(_NUMBER.fullmatch, non_empty)))
            else column.kind
        )
    if not column.type and all(isinstance(value, int | float) for value in non_empty):
        return "integer" if all(isinstance(value, int) for value in non_empty) else "number"
    return column.kind


def _build_totals_query(table: Table, profile: TableProfile, dialect: Dialect) -> str:
    totals = ["COUNT(*)"]
    for column in table.columns:
        name = quote_identifier(column.name, dialect)
        has_range = profile.columns[column.name].kind in _RANGE_KINDS
        totals.append(f"COUNT({name}), " + (f"MIN({name}), MAX({name})" if has_range else "NULL, NULL"))
    return f"SELECT {', '.join(totals)} FROM {format_relation(table, dialect)}"


def _add_totals(profile: TableProfile, totals: Row) -> None:
    profile.rows = totals[0]
    for index, column_profile in enumerate(profile.columns.values()):
        non_null_count, low, high = totals[1 + 3 * index : 4 + 3 * index]
        column_profile.has_nulls = non_null_count < totals[0]
        if low not in (None, "") and type(low) is not bytes and isinstance(low, str) == isinstance(high, str):
            column_profile.low, column_profile.high = str(low), str(high)

"""DuckDB files, which also hold spreadsheets."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from insightflow.datasources.cells import load_json
from insightflow.datasources.engines.base import (
    Engine,
    Result,
    Row,
    build_disk_error,
    build_memory_error,
    iter_cursor_rows,
)
from insightflow.datasources.engines.files import get_file_version, require_file
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

OFFLINE_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_SANDBOX_CONFIG = {
    **OFFLINE_CONFIG,
    "temp_directory": "",
    "memory_limit": "2GB",
    "enable_external_access": False,
    "lock_configuration": True,
}
_BUFFER_RATIO = 0.6  # of a worker's memory limit; DuckDB also allocates outside its buffer manager
WARNINGS_SCHEMA = "_insightflow"  # in a spreadsheet's copy, if it has any warning
_SCHEMA_FILTER = f"database_name = current_database() AND schema_name <> '{WARNINGS_SCHEMA}'"


def _format_iso_duration(text: str) -> str:
    """Convert an interval such as `1 year 2 days 03:00:00` to ISO 8601."""
    date_part = "".join(count + unit.upper() for count, unit in re.findall(r"(-?\d+) ([ymd])", text))
    time_part = ""
    if match := re.search(r"(-?)(\d+):(\d+):([\d.]+)", text):
        sign, *parts = match.groups()
        time_part = "".join(
            f"{sign}{Decimal(number):f}{unit}"
            for number, unit in zip(parts, "HMS", strict=True)
            if Decimal(number)
        )
    return f"P{date_part}{time_part and 'T'}{time_part}" if date_part or time_part else "PT0S"


# Parsers for the types that the driver converts lossily. These are fetched as text.
_TEXT_PARSERS: dict[str, Callable[[str], object]] = {
    "INTERVAL": _format_iso_duration,
    "TIMESTAMP_NS": lambda text: text.replace(" ", "T"),
    "FLOAT": float,
    "JSON": load_json,
}


def open_select(connection: duckdb.DuckDBPyConnection, sql: str) -> duckdb.DuckDBPyRelation:
    """Bind `sql` without running it."""
    statements = connection.extract_statements(sql)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise InvalidInput("The connection is read-only, and takes one SELECT at a time.")
    return connection.sql(sql)


class DuckDB(Engine):
    dialect = "duckdb"
    is_embedded = True
    errors = (duckdb.Error,)

    DEFAULT_SCHEMA = "SELECT 'main'"
    TABLES = f"""
        SELECT schema_name, table_name, false, comment, estimated_size, NULL
        FROM duckdb_tables() WHERE {_SCHEMA_FILTER}
        UNION ALL SELECT schema_name, view_name, true, comment, NULL, sql FROM duckdb_views()
        WHERE {_SCHEMA_FILTER} AND NOT internal ORDER BY 1, 2"""
    COLUMNS = f"""
        SELECT schema_name, table_name, column_name, data_type, is_nullable, comment FROM duckdb_columns()
        WHERE {_SCHEMA_FILTER} AND NOT internal ORDER BY column_index"""
    KEYS = f"""
        SELECT schema_name, table_name, constraint_index, constraint_type[1], unnest(constraint_column_names),
               schema_name, referenced_table, unnest(referenced_column_names)
        FROM duckdb_constraints()
        WHERE {_SCHEMA_FILTER} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"""
    WARNINGS = f"SELECT table_name, column_name, warning FROM {WARNINGS_SCHEMA}.warnings"
    GENERATED_COLUMNS = """
        SELECT c.schema_name, c.table_name, c.column_name, c.column_default
        FROM duckdb_columns() c JOIN duckdb_tables() t USING (database_name, table_oid)
        WHERE database_name = current_database() AND c.column_default IS NOT NULL
        AND t.sql LIKE '%GENERATED ALWAYS%'"""
    FINGERPRINT = f"""
        SELECT sql FROM duckdb_tables() WHERE {_SCHEMA_FILTER}
        UNION ALL SELECT sql FROM duckdb_views() WHERE {_SCHEMA_FILTER} AND NOT internal ORDER BY 1"""

    def __init__(self, path: Path) -> None:
        self.path = path

    def connect(self) -> duckdb.DuckDBPyConnection:
        require_file(self.path)
        return duckdb.connect(self.path, read_only=True, config=self._build_config())

    def _build_config(self) -> dict[str, Any]:
        config = dict(_SANDBOX_CONFIG)
        if limits := self.limits:
            config |= {
                "memory_limit": f"{limits.memory_megabytes * _BUFFER_RATIO:.0f}MB",
                "temp_directory": str(limits.temporary_directory / "duckdb"),
                "max_temp_directory_size": f"{limits.disk_megabytes:.0f}MB",
                # DuckDB needs a minimum of memory for each thread before it can spill.
                "threads": max(1, min(os.process_cpu_count() or 1, int(limits.memory_megabytes / 250))),
            }
        return config

    @contextmanager
    def execute(
        self, connection: duckdb.DuckDBPyConnection, sql: str, timeout_seconds: float
    ) -> Iterator[Result]:
        relation = open_select(connection, sql)  # not executed: a relation would buffer its whole result
        columns, parsers = relation.columns, [_TEXT_PARSERS.get(str(kind)) for kind in relation.types]
        if not any(parsers):
            yield columns, iter_cursor_rows(connection.execute(sql))
            return
        select_list = ", ".join(
            f"#{number}{'::VARCHAR' if parse else ''}" for number, parse in enumerate(parsers, 1)
        )

        def convert_row(row: Row) -> Row:
            return [parse(cell) if parse and cell else cell for parse, cell in zip(parsers, row, strict=True)]

        yield (
            columns,
            map(convert_row, iter_cursor_rows(connection.execute(f"SELECT {select_list} FROM ({sql})"))),
        )

    def interrupt(self, connection: duckdb.DuckDBPyConnection) -> None:
        connection.interrupt()

    def translate_error(self, error: Exception) -> InsightFlowError:
        if isinstance(error, duckdb.OutOfMemoryException) and self.limits:
            if "max_temp_directory_size" in str(error):
                return build_disk_error(self.limits.disk_megabytes)
            return build_memory_error(self.limits.memory_megabytes)
        is_unavailable = isinstance(
            error, duckdb.IOException | duckdb.ConnectionException | duckdb.OutOfMemoryException
        )
        # The lines after the first quote the query, and suggest names that may be hidden.
        return (Unavailable if is_unavailable else InvalidInput)(str(error).partition("\n")[0])

    def get_data_version(self) -> str:
        return get_file_version(self.path, Path(f"{self.path}.wal"))

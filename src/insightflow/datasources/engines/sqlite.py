"""SQLite files."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from insightflow.datasources.engines.base import CONNECT_TIMEOUT_SECONDS, Engine, Result, get_column_names
from insightflow.datasources.engines.files import get_file_version, require_file
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

_MAX_VALUE_BYTES = 100_000_000
_TABLE_FILTER = "m.type IN ('table', 'view') AND m.name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"


class _Percentile:
    """The `percentile_cont` aggregate, which only some builds of SQLite include."""

    def __init__(self) -> None:
        self._numbers, self._quantile = array("d"), 0.5

    def step(self, number: float | None, quantile: float) -> None:
        if number is not None:
            self._numbers.append(float(number))
            self._quantile = quantile

    def finalize(self) -> float | None:
        import numpy as np

        return float(np.quantile(self._numbers, self._quantile)) if self._numbers else None


class SQLite(Engine):
    dialect = "sqlite"
    is_embedded = True
    errors = (sqlite3.Error,)

    DEFAULT_SCHEMA = "SELECT 'main'"
    # Shadow tables hold a full-text index's copy of its rows, hidden columns included.
    TABLES = f"""
        SELECT 'main', name, type = 'view', '', NULL, sql FROM sqlite_master m
        WHERE {_TABLE_FILTER} AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')"""
    COLUMNS = """
        SELECT 'main', {0}, name, type, NOT "notnull" AND NOT pk, ''
        FROM pragma_table_xinfo({0}) WHERE hidden != 1 ORDER BY cid"""
    KEYS = """
        WITH m AS MATERIALIZED (SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0)
        SELECT 'main', m.name, 'p', 'P', c.name, NULL, NULL, NULL, c.pk AS position
        FROM m, pragma_table_info(m.name) c WHERE c.pk
        UNION ALL
        SELECT 'main', m.name, f.id, 'F', f."from", 'main', f."table", f."to", f.seq
        FROM m, pragma_foreign_key_list(m.name) f
        UNION ALL
        SELECT 'main', m.name, i.name, 'U', c.name, NULL, NULL, NULL, c.seqno
        FROM m, pragma_index_list(m.name) i, pragma_index_info(i.name) c WHERE i."unique" AND NOT i.partial
        ORDER BY position"""
    GENERATED_COLUMNS = """
        WITH m AS MATERIALIZED (SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage > 0)
        SELECT 'main', m.name, c.name, m.sql FROM m, pragma_table_xinfo(m.name) c WHERE c.hidden IN (2, 3)"""
    FINGERPRINT = "SELECT group_concat(sql) FROM sqlite_master"

    def __init__(self, path: Path) -> None:
        self._path = path

    def _open_connection(self, mode: str) -> sqlite3.Connection:
        require_file(self._path)
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={mode}",
            uri=True,
            timeout=CONNECT_TIMEOUT_SECONDS,
            check_same_thread=False,
            isolation_level=None,
        )
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        return connection

    def connect(self) -> sqlite3.Connection:
        connection = self._open_connection("ro")
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # also stops VACUUM INTO
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        connection.create_aggregate("percentile_cont", 2, _Percentile)  # type: ignore[arg-type]
        return connection

    @contextmanager
    def execute(self, connection: sqlite3.Connection, sql: str, timeout_seconds: float) -> Iterator[Result]:
        with closing(connection.execute(sql)) as cursor:
            yield get_column_names(cursor), cursor

    def interrupt(self, connection: sqlite3.Connection) -> None:
        connection.interrupt()

    def translate_error(self, error: Exception) -> InsightFlowError:
        name = getattr(error, "sqlite_errorname", "")
        is_unavailable = any(
            code in name for code in ("BUSY", "LOCKED", "CORRUPT", "NOTADB", "CANTOPEN", "IOERR")
        )
        return (Unavailable if is_unavailable else InvalidInput)(str(error))

    def build_column_queries(self, tables: Iterable[str]) -> list[str]:
        # One query per table, so that a view over a dropped table does not fail the others.
        return [self.COLUMNS.format("'" + name.replace("'", "''") + "'") for name in tables]

    def get_data_version(self) -> str:
        return get_file_version(self._path, Path(f"{self._path}-wal"))

    @contextmanager
    def begin_write(self, timeout_seconds: float) -> Iterator[sa.Connection]:
        import sqlalchemy as sa

        def open_driver_connection() -> sqlite3.Connection:
            connection, deadline = self._open_connection("rw"), monotonic() + timeout_seconds
            connection.execute("PRAGMA foreign_keys = ON")
            connection.set_progress_handler(lambda: monotonic() > deadline, 10_000)
            return connection

        with sa.create_engine(
            "sqlite://", creator=open_driver_connection, poolclass=sa.NullPool
        ).connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

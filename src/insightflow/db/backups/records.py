"""Copies the store to and from one SQLite file, the backup format for both engines.

Tables are reflected from that file instead of `metadata`, so every earlier schema version works.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from insightflow.db.migrations import VERSION_TABLE, get_revision, upgrade_to_revision
from insightflow.db.tables.base import Timestamp

# These tables describe running processes, and are meaningless after a restore.
_TRANSIENT_TABLES = ("processes", "locks")
_BATCH_SIZE = 500


def create_file_engine(path: Path) -> sa.Engine:
    """Uses no pool and no WAL, so the file is complete and movable after each transaction."""
    url = sa.URL.create("sqlite", database=str(path))
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)


def write_snapshot(engine: sa.Engine, path: Path) -> None:
    """Writes a consistent snapshot to `path` without blocking writers."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            # Unlike a page-level copy, this omits deleted data.
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    with (
        engine.connect().execution_options(isolation_level="REPEATABLE READ") as source,
        create_file_engine(path).begin() as copy,
    ):
        upgrade_to_revision(copy, get_revision(source) or "head")
        for table in _reflect_tables(copy):
            copy_table = _build_copy_table(table)
            for rows in _read_batches(source, copy_table):
                copy.execute(copy_table.insert(), [row._asdict() for row in rows])


def copy_to_postgres(source: sa.Connection, target: sa.Connection) -> None:
    """`target` must have the same schema as `source`, and no rows."""
    driver: Any = target.connection.driver_connection
    quote = target.dialect.identifier_preparer.quote
    for table in _reflect_tables(source):
        name, columns = quote(table.name), ", ".join(quote(column.name) for column in table.columns)
        with driver.cursor() as cursor, cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
            for rows in _read_batches(source, _build_copy_table(table)):
                for row in rows:
                    # SQLite stores a NUL character, and PostgreSQL does not.
                    copy.write_row(
                        [value.replace("\0", "") if isinstance(value, str) else value for value in row]
                    )
        if (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(name, serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
        target.exec_driver_sql(f"ANALYZE {name}")


def _reflect_tables(connection: sa.Connection) -> list[sa.Table]:
    """Returns the tables in foreign key dependency order."""
    metadata = sa.MetaData()
    metadata.reflect(connection)
    return [
        table for table in metadata.sorted_tables if table.name not in (VERSION_TABLE, *_TRANSIENT_TABLES)
    ]


def _build_copy_table(table: sa.Table) -> sa.TableClause:
    """Reads timestamps as UTC, and JSON as text, which distinguishes JSON null from SQL NULL."""

    def get_copy_type(column: sa.Column[Any]) -> sa.types.TypeEngine[Any]:
        if isinstance(column.type, sa.DateTime):
            return Timestamp()
        return sa.Text() if isinstance(column.type, sa.JSON) else column.type

    return sa.table(table.name, *(sa.column(column.name, get_copy_type(column)) for column in table.columns))


def _read_batches(
    source: sa.Connection, table: sa.TableClause
) -> Iterator[Sequence[sa.Row[*tuple[Any, ...]]]]:
    columns = (
        sa.cast(column, sa.Text).label(column.name) if isinstance(column.type, sa.Text) else column
        for column in table.columns
    )
    return source.execute(sa.select(*columns).execution_options(yield_per=_BATCH_SIZE)).partitions()

"""Copies a migrated SQLite store into each new one, which is faster than running every migration."""

import sqlite3
from contextlib import closing

import sqlalchemy as sa

from insightflow.db.migrations import migrate_store


class StoreTemplate:
    def __init__(self, path):
        self._path = path
        engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=sa.NullPool)
        migrate_store(engine)

    def migrate_store(self, engine, before=None):
        """Replaces `migrate_store`. PostgreSQL, and a store that has tables, still run their migrations."""
        if engine.dialect.name == "sqlite":
            with engine.connect() as connection:
                if not sa.inspect(connection).get_table_names():
                    with closing(sqlite3.connect(self._path)) as template:
                        template.backup(connection.connection.driver_connection)
        migrate_store(engine, before)

"""LangGraph checkpoints on PostgreSQL, written through `Store.write`.

This fences them like any other write and retries the connection during an outage. It also avoids the lock
with which `PostgresSaver` serialises all threads.
"""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import DictRow, dict_row

from insightflow.db.store import Store


class FencedPostgresSaver(PostgresSaver):
    def __init__(self, store: Store) -> None:
        self._store = store
        # `setup` builds indexes outside a transaction, and takes no lock itself.
        with store.locks.acquire("set up checkpoints"), store.read() as connection:
            driver: Any = connection.execution_options(
                isolation_level="AUTOCOMMIT"
            ).connection.driver_connection
            PostgresSaver(driver).setup()
        super().__init__(driver)  # never used again: every statement goes through `_cursor`

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Generator[psycopg.Cursor[DictRow]]:
        with self._store.write() as connection:
            driver: Any = connection.connection.driver_connection
            try:
                with driver.cursor(binary=True, row_factory=dict_row) as cursor:
                    yield cursor
            except psycopg.OperationalError as error:
                # The statement bypassed SQLAlchemy, which cannot detect the disconnect.
                connection.invalidate(error)
                raise sa.exc.OperationalError(None, None, error, connection_invalidated=True) from error

"""Statement execution shared by the repositories."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from insightflow.db.store import Store


class Repository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def _fetch_all[Row](self, row_type: Callable[..., Row], query: sa.Executable) -> list[Row]:
        """The columns of `query` must have the names of `row_type`'s fields."""
        with self._store.read() as connection:
            return [row_type(**row._asdict()) for row in connection.execute(query)]

    def _fetch_first[Row](self, row_type: Callable[..., Row], query: sa.Executable) -> Row | None:
        return next(iter(self._fetch_all(row_type, query)), None)

    def _fetch_scalars(self, query: sa.Executable) -> list[Any]:
        with self._store.read() as connection:
            return list(connection.scalars(query))

    def _has_rows(self, *where: sa.ColumnElement[bool]) -> bool:
        return bool(self._fetch_scalars(sa.select(sa.exists().where(*where)))[0])

    def _execute_statements(self, *statements: sa.Executable, signal: str | None = None) -> None:
        """Runs `statements` in one transaction."""
        with self._store.write(signal=signal) as connection:
            for statement in statements:
                connection.execute(statement)

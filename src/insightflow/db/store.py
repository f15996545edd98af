"""Connections and transactions for InsightFlow's own database, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from insightflow.db.backups.create import back_up_before_migration
from insightflow.db.heartbeat import HeartbeatMonitor, get_application_name
from insightflow.db.home import prepare_home
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS, JobInterrupted, ShutdownRequested
from insightflow.db.locks import LockLost, LockManager
from insightflow.db.migrations import migrate_store
from insightflow.db.signals import SignalBus
from insightflow.db.tables.base import new_id
from insightflow.errors import InvalidInput, Unavailable
from insightflow.settings import Settings

_NETWORK_TIMEOUTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}


def configure_sqlite(connection: sqlite3.Connection, *, durable: bool) -> None:
    """Without `durable`, a power failure may lose the last commits. Use that only for recoverable data."""
    connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def create_sqlite_engine(path: Path, *, durable: bool) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), max_overflow=-1, hide_parameters=True
    )
    sa.event.listen(engine, "connect", lambda connection, _: configure_sqlite(connection, durable=durable))
    return engine


def parse_postgres_url(settings: Settings) -> sa.URL | None:
    if settings.database_url is None:
        return None
    text = settings.database_url.get_secret_value()
    if not text.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise InvalidInput(
            "INSIGHTFLOW_DATABASE_URL must look like postgresql://user:password@host/database. "
            "Leave it unset to use SQLite."
        )
    return sa.make_url(text).set(drivername="postgresql+psycopg")


def open_engine(settings: Settings, **options: Any) -> sa.Engine:
    """Runs no migrations. `options` apply only to a PostgreSQL engine."""
    if url := parse_postgres_url(settings):
        url = url.update_query_dict(_NETWORK_TIMEOUTS | dict(url.query))
        return sa.create_engine(url, hide_parameters=True, **options)
    return create_sqlite_engine(settings.home / "records.sqlite", durable=True)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.home = prepare_home(settings.home)
        self.postgres_url = parse_postgres_url(settings)
        self.process_id = new_id()
        self.heartbeat: HeartbeatMonitor | None = None
        self._job_stopping: ContextVar[Event | None] = ContextVar("stopping", default=None)
        # SQLite allows one writer. A mutex is faster than its busy-timeout polling.
        self._write_lock: AbstractContextManager[object] = nullcontext() if self.postgres_url else Lock()
        # `application_name` lets a peer terminate this process's connections when it evicts it.
        name = {"application_name": get_application_name(self.process_id)}
        self.new_engine = partial(open_engine, settings, connect_args=name)
        self.engine = self.new_engine(pool_pre_ping=True, pool_size=20, max_overflow=0)
        if self.postgres_url:
            create_autocommit_engine = partial(self.new_engine, isolation_level="AUTOCOMMIT")
            self.heartbeat = HeartbeatMonitor(
                self.process_id, create_autocommit_engine(), settings.takeover_seconds
            )
            self.signals = SignalBus(self.process_id, create_autocommit_engine())
        else:
            self.signals = SignalBus(self.process_id, None)
        self.locks = LockManager(self.heartbeat, self.engine, self.read, self._sleep_unless_stopping)
        try:
            migrate_store(self.engine, before=partial(back_up_before_migration, self.engine, settings))
        except sa.exc.OperationalError as error:
            raise Unavailable(
                f"Cannot open InsightFlow's records at {self.engine.url}: {error.orig}"
            ) from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        if self._job_stopping.get() is None:
            with self.engine.connect() as connection:
                yield connection
            return
        try:  # also covers the rollback with which a connection closes
            with self._wait_for_connection() as connection:
                yield connection
        except (LockLost, sa.exc.DBAPIError) as error:
            if isinstance(error, LockLost) or error.connection_invalidated:
                raise JobInterrupted from error
            raise

    @contextmanager
    def write(self, *, signal: str | None = None) -> Iterator[sa.Connection]:
        """One transaction. Keep it short, never nest it, and never call a model inside it.

        After the commit, the listeners for `signal` are notified in every process.
        """
        with self._write_lock, self.read() as connection, connection.begin():
            self.locks.fence_transaction(connection)
            yield connection
            if signal:
                self.signals.notify_other_processes(connection, signal)
        if signal:
            self.signals.notify_listeners(signal)

    @contextmanager
    def enter_job_context(self, stopping: Event) -> Iterator[None]:
        """In this context, a failed connection attempt is retried until `stopping` is set."""
        token = self._job_stopping.set(stopping)
        try:
            yield
        finally:
            self._job_stopping.reset(token)

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """Returns an INSERT that supports ON CONFLICT in the store's dialect."""
        return postgresql.insert(table) if self.postgres_url else sqlite.insert(table)

    def upsert(self, table: sa.Table, /, **values: Any) -> postgresql.Insert | sqlite.Insert:
        """Returns an INSERT that updates `values` instead if a row has their primary key."""
        insert = self.insert(table).values(values)
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)

    def check_integrity(self) -> None:
        """Raises `Unavailable` if the SQLite file is corrupt."""
        with self.read() as connection:
            if (
                not self.postgres_url
                and (result := connection.scalar(sa.text("PRAGMA quick_check(1)"))) != "ok"
            ):
                raise Unavailable(f"{self.engine.url.database} is damaged: {result}")

    def close(self) -> None:
        self.signals.close()
        if self.heartbeat:
            self.heartbeat.stop()
        self.engine.dispose()

    def _wait_for_connection(self) -> sa.Connection:
        while True:
            try:
                return self.engine.connect()
            except STORE_UNAVAILABLE_ERRORS:
                self._sleep_unless_stopping(0.5)

    def _sleep_unless_stopping(self, seconds: float) -> None:
        if (self._job_stopping.get() or Event()).wait(seconds):
            raise ShutdownRequested

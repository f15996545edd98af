"""Heartbeats and failure detection for the processes that share a PostgreSQL store.

Each process increments `beats` in its own row. If a peer observes no increment for `takeover_seconds` without
interruption, it deletes the row, which releases that process's locks. No clocks are compared, and a database
outage evicts no process.
"""

import logging
import os
import socket
from collections.abc import Callable
from threading import Event, Lock, Thread
from time import monotonic

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from insightflow.db.tables.processes import locks, processes

log = logging.getLogger(__name__)

_TERMINATE_CONNECTIONS = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = :name"
)


def get_application_name(process_id: str) -> str:
    return f"insightflow {process_id}"


class HeartbeatMonitor:
    def __init__(self, process_id: str, engine: sa.Engine, takeover_seconds: float) -> None:
        """`engine` is dedicated to heartbeats, so that an exhausted pool cannot delay them."""
        self.id, self._engine, self._takeover_seconds = process_id, engine, takeover_seconds
        self.interval_seconds = min(1.0, takeover_seconds / 5)
        self.on_evicted: Callable[[], None] = lambda: None
        self.unreleased_tokens: set[str] = set()  # tokens of locks whose release failed during an outage
        # When each (peer id, beats) pair was first observed.
        self._first_seen: dict[tuple[str, int], float] = {}
        self._last_check = monotonic()
        self._start_lock, self._stopped = Lock(), Event()
        self._thread = Thread(target=self._run_heartbeat_loop, name="heartbeat", daemon=True)

    def start(self) -> None:
        with self._start_lock:
            if self._thread.ident is None:
                with self._engine.connect() as connection:
                    self._register_process(connection)
                self._thread.start()

    def stop(self) -> None:
        """Deregister, so that other processes take over unfinished jobs immediately."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()
            try:
                with self._engine.connect() as connection:
                    connection.execute(processes.delete().where(processes.c.id == self.id))
            except sa.exc.DBAPIError:
                log.warning("Could not deregister: the store is unreachable. Peers will evict this process.")
        self._engine.dispose()

    def _register_process(self, connection: sa.Connection) -> None:
        row = {"host": socket.gethostname(), "pid": os.getpid(), "takeover_seconds": self._takeover_seconds}
        connection.execute(insert(processes).values(id=self.id, **row).on_conflict_do_nothing())

    def _run_heartbeat_loop(self) -> None:
        is_connected = True
        while not self._stopped.wait(self.interval_seconds):
            try:
                with self._engine.connect() as connection:
                    self._send_heartbeat(connection)
                    self._evict_dead_peers(connection)
                is_connected = True
            except sa.exc.DBAPIError as error:
                if is_connected:
                    log.warning("The store is unreachable; jobs are paused: %s", error.orig)
                is_connected, self._first_seen = False, {}

    def _send_heartbeat(self, connection: sa.Connection) -> None:
        increment = processes.update().where(processes.c.id == self.id).values(beats=processes.c.beats + 1)
        if not connection.execute(increment).rowcount:
            log.warning("This process missed its heartbeats and was evicted; registering again.")
            self.on_evicted()
            self._register_process(connection)
        if tokens := self.unreleased_tokens.copy():
            connection.execute(locks.delete().where(locks.c.token.in_(tokens)))
            self.unreleased_tokens.difference_update(tokens)

    def _evict_dead_peers(self, connection: sa.Connection) -> None:
        peers = connection.execute(processes.select().where(processes.c.id != self.id)).all()
        checked_at = monotonic()
        if checked_at - self._last_check > self._takeover_seconds / 2:
            self._first_seen = {}  # the cause of this delay may have delayed the peers too
        self._last_check = checked_at
        self._first_seen = {
            (peer.id, peer.beats): self._first_seen.get((peer.id, peer.beats), checked_at) for peer in peers
        }
        for peer in peers:
            if checked_at - self._first_seen[peer.id, peer.beats] > peer.takeover_seconds:
                # A suspended process may have an open transaction that locks rows.
                connection.execute(_TERMINATE_CONNECTIONS, {"name": get_application_name(peer.id)})
                eviction = processes.delete().where(
                    processes.c.id == peer.id, processes.c.beats == peer.beats
                )
                if connection.execute(eviction).rowcount:
                    log.warning(
                        "Evicted process %s on %s: no heartbeat within takeover_seconds.", peer.pid, peer.host
                    )

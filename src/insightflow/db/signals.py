"""Change notifications between threads and processes. They have no payload: listeners query the store."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread

import sqlalchemy as sa

log = logging.getLogger(__name__)

_NOTIFY = sa.text("SELECT pg_notify('insightflow', :payload)")


class SignalBus:
    def __init__(self, process_id: str, engine: sa.Engine | None) -> None:
        """`engine` supplies the LISTEN connection. It is None on SQLite, which has one process."""
        self._process_id, self._engine = process_id, engine
        self._listeners: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)
        self._lock, self._closed = Lock(), Event()
        self._thread = Thread(target=self._run_listener_loop, args=(engine,), name="signals", daemon=True)

    @contextmanager
    def listen(self, topic: str, callback: Callable[[], object]) -> Iterator[None]:
        """`callback` must not block. It also runs after a reconnect, as a signal may have been missed."""
        with self._lock:
            self._listeners[topic].append(callback)
            if self._engine and self._thread.ident is None:
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._listeners[topic].remove(callback)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    def notify_other_processes(self, connection: sa.Connection, topic: str) -> None:
        """Other processes are notified when the transaction on `connection` commits."""
        if self._engine:
            connection.execute(_NOTIFY, {"payload": f"{self._process_id} {topic}"})

    def notify_listeners(self, topic: str) -> None:
        with self._lock:
            listeners = list(self._listeners.get(topic, ()))
        for callback in listeners:
            try:
                callback()
            except Exception:
                log.exception("A listener for %s failed", topic)

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()
        if self._engine:
            self._engine.dispose()

    def _run_listener_loop(self, engine: sa.Engine) -> None:
        import psycopg

        while not self._closed.is_set():
            with suppress(sa.exc.DBAPIError), engine.connect() as connection:
                connection.exec_driver_sql("LISTEN insightflow")
                for topic in self._listeners.copy():
                    self.notify_listeners(topic)
                with suppress(psycopg.OperationalError):
                    self._dispatch_notifications(connection)
                connection.invalidate()
            self._closed.wait(0.25)

    def _dispatch_notifications(self, connection: sa.Connection) -> None:
        while not self._closed.is_set():
            for notification in connection.connection.notifies(timeout=0.25):
                sender, _, topic = notification.payload.partition(" ")
                if sender != self._process_id:
                    self.notify_listeners(topic)

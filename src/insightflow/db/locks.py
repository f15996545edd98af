"""Named locks. They span processes on PostgreSQL; SQLite has a single process.

A lock is a row that lives as long as its holder's heartbeat, so it survives a database restart. Every write
under a lock checks that row in the same transaction (fencing), so a holder that was suspended or partitioned,
and then replaced, cannot write.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Condition, Event

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from insightflow.db.heartbeat import HeartbeatMonitor
from insightflow.db.tables.base import new_id
from insightflow.db.tables.processes import locks
from insightflow.errors import Unavailable

_MAX_POLL_SECONDS = 2

_CLAIM = insert(locks).on_conflict_do_nothing().returning(locks.c.name)
_BY_TOKEN = locks.c.token == sa.bindparam("held")
_RELEASE = locks.delete().where(_BY_TOKEN)
_FENCE = sa.select(locks.c.name).where(_BY_TOKEN).with_for_update(read=True, key_share=True)


class LockLost(Unavailable):
    def __init__(self) -> None:
        super().__init__("This server lost its lock to another after a heartbeat timeout. Try again.")


@dataclass(frozen=True)
class _Lease:
    name: str
    token: str = field(default_factory=new_id)
    lost: Event = field(default_factory=Event)


class LockManager:
    def __init__(
        self,
        heartbeat: HeartbeatMonitor | None,
        engine: sa.Engine,
        connect: Callable[[], AbstractContextManager[sa.Connection]],
        pause: Callable[[float], None],
    ) -> None:
        self._heartbeat, self._engine = heartbeat, engine
        self._connect, self._pause = connect, pause
        self._leases: dict[str, _Lease] = {}
        self._released = Condition()
        self._context_leases: ContextVar[tuple[_Lease, ...]] = ContextVar("leases", default=())
        if heartbeat:
            heartbeat.on_evicted = self._mark_all_lost

    @contextmanager
    def acquire(self, name: str) -> Iterator[Event]:
        """Block until acquired; never call it in a transaction. The event is set if the lock is lost."""
        delay = 0.02
        while True:
            with self.try_acquire(name) as lost:
                if lost is not None:
                    yield lost
                    return
            with self._released:
                is_local = name in self._leases or self._heartbeat is None
                self._released.wait_for(lambda: name not in self._leases, 0.5)
            self._pause(0 if is_local else delay)  # a remote holder must be polled
            delay = min(delay * 2, _MAX_POLL_SECONDS)

    @contextmanager
    def try_acquire(self, name: str) -> Iterator[Event | None]:
        """Like `acquire`, but yields None immediately if another thread or process holds the lock."""
        outer = self._context_leases.get()
        if reentered := next((lease for lease in outer if lease.name == name), None):
            yield reentered.lost
            return
        lease = _Lease(name)
        with ExitStack() as stack:
            if self._leases.setdefault(name, lease) is lease:
                stack.callback(self._release_locally, lease)
                if self._heartbeat is None or self._insert_lock_row(self._heartbeat, lease, stack):
                    self._context_leases.set((*outer, lease))
                    stack.callback(self._context_leases.set, outer)
                    yield lease.lost
                    return
        yield None

    def list_held_locks(self, prefix: str) -> set[str]:
        """Returns the names that start with `prefix` and that any process holds."""
        if self._heartbeat is None:
            return {name for name in self._leases.copy() if name.startswith(prefix)}
        with self._connect() as connection:
            return set(connection.scalars(sa.select(locks.c.name).where(locks.c.name.startswith(prefix))))

    def fence_transaction(self, connection: sa.Connection) -> None:
        """Block a takeover of this context's locks until the transaction on `connection` ends."""
        # A process loses all its locks at once, so checking the oldest is sufficient.
        if self._heartbeat and (leases := self._context_leases.get()):
            oldest = leases[0]
            if connection.scalar(_FENCE, {"held": oldest.token}) is None:
                raise LockLost

    def _insert_lock_row(self, heartbeat: HeartbeatMonitor, lease: _Lease, stack: ExitStack) -> bool:
        row = {"name": lease.name, "process_id": heartbeat.id, "token": lease.token}
        try:
            with self._connect() as connection, connection.begin():
                heartbeat.start()
                is_acquired = connection.scalar(_CLAIM, row) is not None
        except sa.exc.IntegrityError:
            return False  # this process was evicted, and registers again at its next heartbeat
        except BaseException:
            heartbeat.unreleased_tokens.add(lease.token)
            raise
        if is_acquired:
            stack.callback(self._delete_lock_row, heartbeat, lease)
        return is_acquired

    def _delete_lock_row(self, heartbeat: HeartbeatMonitor, lease: _Lease) -> None:
        try:
            with self._engine.begin() as connection:
                connection.execute(_RELEASE, {"held": lease.token})
        except sa.exc.SQLAlchemyError:
            heartbeat.unreleased_tokens.add(lease.token)

    def _release_locally(self, lease: _Lease) -> None:
        with self._released:
            del self._leases[lease.name]
            self._released.notify_all()

    def _mark_all_lost(self) -> None:
        for lease in self._leases.copy().values():
            lease.lost.set()

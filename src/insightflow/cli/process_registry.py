"""Registers the processes that serve a home: one exclusive server, or any number of replicas.

Each holds a file lock for its lifetime, so a crash needs no cleanup, and writes its address next to the
lock file when it is ready.
"""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from insightflow.db.home import write_atomically
from insightflow.errors import Conflict


@dataclass(frozen=True)
class ServerAddress:
    url: str
    pid: int
    background: bool
    worker: bool
    settings: dict[str, str]
    machine: str = field(default_factory=socket.gethostname)

    @property
    def is_local(self) -> bool:
        """On another machine, `url` could reach an unrelated server, which must not receive the token."""
        return self.machine == socket.gethostname()


@dataclass(frozen=True)
class ProcessSlot:
    lock: Path

    @property
    def address_file(self) -> Path:
        return self.lock.with_suffix(".json")

    def write_address(self, address: ServerAddress) -> None:
        write_atomically(self.address_file, json.dumps(asdict(address)).encode())

    def read_address(self) -> ServerAddress | None:
        try:
            return ServerAddress(**json.loads(self.address_file.read_text()))
        except FileNotFoundError:
            return None

    def is_locked(self) -> bool:
        try:
            with FileLock(self.lock, blocking=False):
                self.address_file.unlink(missing_ok=True)  # after a crash, another process may reuse the port
                return False
        except Timeout:
            return True


class ProcessRegistry:
    def __init__(self, home: Path) -> None:
        self._home, self._replicas_directory = home, home / "replicas"
        self.exclusive_slot = ProcessSlot(home / "server.lock")

    def list_locked_slots(self) -> list[ProcessSlot]:
        return [self.exclusive_slot] if self.exclusive_slot.is_locked() else self._list_replica_slots()

    @contextmanager
    def acquire_slot(self, *, as_replica: bool) -> Iterator[ProcessSlot]:
        slot = (
            ProcessSlot(self._replicas_directory / f"{uuid4().hex}.lock")
            if as_replica
            else self.exclusive_slot
        )
        with ExitStack() as stack:
            try:
                # The timeout allows for `is_locked` calls and joining replicas, which hold the lock briefly.
                exclusive_lock = stack.enter_context(FileLock(self.exclusive_slot.lock, timeout=2))
            except Timeout:
                raise Conflict(f"Another server already runs for {self._home}.") from None
            if as_replica:
                self._replicas_directory.mkdir(exist_ok=True)
                stack.enter_context(FileLock(slot.lock))
                exclusive_lock.release()
            elif self._list_replica_slots():
                raise Conflict(f"Replicas are running on {self._home}. Stop them first.")
            stack.callback(slot.address_file.unlink, missing_ok=True)
            yield slot

    def _list_replica_slots(self) -> list[ProcessSlot]:
        slots = {
            slot: slot.is_locked()
            for slot in map(ProcessSlot, sorted(self._replicas_directory.glob("*.lock")))
        }
        for slot in (slot for slot, is_locked in slots.items() if not is_locked):
            slot.lock.unlink(missing_ok=True)
        return [slot for slot, is_locked in slots.items() if is_locked]

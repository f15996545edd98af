"""The only directory that actions write to. Each user has a subdirectory, so file names cannot collide."""

import os
import re
from datetime import UTC, datetime
from hashlib import file_digest
from pathlib import Path

from insightflow.actions.repository.attempts import list_withheld_files
from insightflow.auth.callers import OWNER, Caller
from insightflow.db.store import Store
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused
from insightflow.schemas.actions import OutboxFile


def validate_file_name(name: str) -> str:
    """Return `name` if it is a portable file name, and neither a path nor a hidden file."""
    if not name.isprintable() or len(name.encode()) > 200 or not re.fullmatch(r'[^. ][^/\\:*?"<>|]*', name):
        raise InvalidInput(
            f"{name[:80]!r} cannot be a file's name. Give a plain name such as report.csv, with no directory."
        )
    return name


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._root = store.home / "outbox"
        self._root.mkdir(exist_ok=True)

    def list_files(self, caller: Caller) -> list[OutboxFile]:
        """Newest first."""
        matches = [
            OutboxFile(
                name=path.name, size=stat.st_size, modified_at=datetime.fromtimestamp(stat.st_mtime, UTC)
            )
            for path in self._list_visible_paths(caller)
            for stat in [path.stat()]
        ]
        return sorted(matches, key=lambda file: file.modified_at, reverse=True)

    def get_path(self, caller: Caller, name: str) -> Path:
        for path in self._list_visible_paths(caller):
            if path.name == name:
                return path
        raise NotFound(f"The outbox has no file named {name!r}.")

    def get_digest(self, caller: Caller, name: str) -> str | None:
        """Return the SHA-256 digest of the file `name`, or None if it does not exist."""
        path = self._get_directory(caller) / validate_file_name(name)
        if not os.path.lexists(path):
            return None
        if not _is_regular_file(path):
            raise Refused(f"{name} in the outbox is a link or a directory. Choose another name.")
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    def write_file(self, caller: Caller, name: str, content: bytes, *, replacing: str | None) -> None:
        """Write atomically. An existing file is overwritten only if its digest equals `replacing`."""
        directory = self._get_directory(caller)
        temporary_path = directory / ".partial"
        with self._store.locks.acquire(f"outbox:{caller.id}"):
            if self.get_digest(caller, name) not in (None, replacing):
                raise Conflict(f"{name} was written after the preview was made, so it was left as it is.")
            try:
                directory.mkdir(parents=True, exist_ok=True)
                with temporary_path.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                temporary_path.replace(directory / name)
            except OSError as error:
                raise Refused(f"The outbox cannot be written to: {error.strerror}.") from error
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_directory(self, caller: Caller) -> Path:
        return self._root if caller.id == OWNER.id else self._root / caller.id

    def _list_visible_paths(self, caller: Caller) -> list[Path]:
        with self._store.read() as connection:
            withheld = list_withheld_files(connection, caller)
        paths = self._get_directory(caller).glob("[!.]*")
        return [path for path in paths if _is_regular_file(path) and path.name not in withheld]


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()

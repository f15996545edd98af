"""The original files, each stored once under the hash of its content."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Self

from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.documents.parsers.blocks import MEGABYTE
from insightflow.errors import InvalidInput, TooLarge, Unavailable

_UPLOAD_LOCK_PREFIX = "upload:"
# Increment it when a parser's output changes: stored documents are then parsed again.
PARSER_VERSION = 2


@dataclass(frozen=True)
class StagedFile:
    id: str  # the content id
    kind: str
    size: int
    path: Path
    parser_version: int

    def add_salt(self, *salts: str) -> Self:
        """A copy whose content is deduplicated only with files that have the same `salts`."""
        return replace(self, id=hashlib.sha256("\0".join([self.id, *salts]).encode()).hexdigest())

    def add_keeper_salt(self, keeper: str) -> Self:
        """An upload that was indexed at once would reveal that another user has the same file."""
        return self.add_salt(keeper) if keeper else self

    def add_encoding_salt(self, customs: Mapping[str, str]) -> Self:
        """The same bytes in another encoding are different content."""
        return self.add_salt(customs["encoding"]) if "encoding" in customs else self


def build_too_large_error(name: str, megabytes: float) -> TooLarge:
    return TooLarge(
        f"{name} is larger than the limit of {megabytes:,g} MB. "
        "Split it, or raise INSIGHTFLOW_DOCUMENT_MEGABYTES."
    )


class FileStore:
    def __init__(self, store: Store, max_megabytes: float) -> None:
        self._directory = store.home / "documents"
        self._locks = store.locks
        self._max_megabytes = max_megabytes
        self._directory.mkdir(exist_ok=True)

    def get_path(self, content_id: str) -> Path:
        return self._directory / content_id / "original"

    @contextmanager
    def stage_file(self, name: str, kind: str, file: BinaryIO) -> Iterator[StagedFile]:
        """Copies `file` to disk. The copy is deleted after the block unless it is passed to `commit_file`."""
        size = file.seek(0, os.SEEK_END)
        if size > self._max_megabytes * MEGABYTE:
            raise build_too_large_error(name, self._max_megabytes)
        file.seek(0)
        staged_path = self._directory / f"{new_id()}.part"
        prefix = kind if kind == "spreadsheet" else f"{kind}:{PARSER_VERSION}"
        digest = hashlib.sha256(prefix.encode() + b"\0")
        with self._locks.acquire(_UPLOAD_LOCK_PREFIX + staged_path.name):
            try:
                with _translate_os_errors(name), staged_path.open("wb") as copy:
                    while chunk := file.read(MEGABYTE):
                        digest.update(chunk)
                        copy.write(chunk)
                    copy.flush()
                    os.fsync(copy.fileno())
                    size = copy.tell()
                if not size:
                    raise InvalidInput(f"{name} is empty.")
                yield StagedFile(digest.hexdigest(), kind, size, staged_path, PARSER_VERSION)
            finally:
                staged_path.unlink(missing_ok=True)

    def commit_file(self, file: StagedFile) -> None:
        path = self.get_path(file.id)
        with _translate_os_errors("the file"):
            path.parent.mkdir(exist_ok=True)
            file.path.replace(path)

    def delete_file(self, content_id: str) -> None:
        # Renamed first, so that a parser that is still running cannot write into the directory.
        with suppress(FileNotFoundError):
            shutil.rmtree((self._directory / content_id).rename(self._directory / f"{new_id()}.removed"))

    def delete_temporary_files(self) -> None:
        """Cleans up after a crash. Originals are kept, even if the store has no row for them."""
        staged_paths = list(self._directory.glob("*.part"))
        active_uploads = self._locks.list_held_locks(_UPLOAD_LOCK_PREFIX)
        for path in staged_paths:
            if _UPLOAD_LOCK_PREFIX + path.name not in active_uploads:
                path.unlink(missing_ok=True)
        for directory in self._directory.glob("*.removed"):
            shutil.rmtree(directory)


@contextmanager
def _translate_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Cannot store {name} in InsightFlow's home: {error.strerror}.") from error

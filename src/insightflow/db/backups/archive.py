"""The backup format: a gzipped tar file with a manifest, then files by their path in the home directory.

With a passphrase the whole archive is encrypted and authenticated. Without one it ends in a checksum trailer.
"""

import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from hashlib import file_digest, sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from cryptography.exceptions import InvalidTag
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from insightflow.db.backups.encryption import decrypt_stream, encrypt_stream, is_encrypted
from insightflow.errors import InvalidInput

FORMAT = 1
MANIFEST = "insightflow-backup.json"
RECORDS = "records.sqlite"
# An allowlist, so that no key or log is included by default.
DIRECTORIES = ("documents", "spreadsheets", "outbox", "digests", "sample")
SAVED_SETTINGS = "settings.json"
MODEL_CHOICES = ("chat-model.json", "embedding-model.json")

_TEMPORARY_PREFIX = ".insightflow-scratch-"
_CORRUPTION_ERRORS = (tarfile.TarError, zlib.error, EOFError, ValidationError, InvalidTag)
_CHUNK_BYTES = 2**20


class NeedsPassphrase(InvalidInput):
    pass


class _ManifestHeader(BaseModel):
    """The fields that every format version has."""

    format: int
    version: str


class Manifest(_ManifestHeader):
    created_at: datetime
    home: Path
    key_digests: dict[str, str]  # by file name, to identify matching key files
    secret_key: str | None = Field(None, repr=False)  # only in an encrypted archive
    locked_keys: str | None = None  # only from version 0.1.0, which cannot read a manifest without the field


@contextmanager
def create_temporary_directory(directory: Path) -> Iterator[Path]:
    """Yields a private temporary directory, after deleting any that a killed process left in `directory`."""
    for lock in directory.glob(f"{_TEMPORARY_PREFIX}*/lock"):
        with suppress(Timeout, OSError), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_TEMPORARY_PREFIX, dir=directory) as name, FileLock(Path(name, "lock")):
        yield Path(name)


def fsync_path(path: Path) -> None:
    """Flush a file, or a directory's entries, to disk."""
    with suppress(PermissionError):  # Windows cannot open a directory
        # Windows flushes only a descriptor that is open for writing; POSIX opens a directory only to read.
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def open_for_writing(
    path: Path, manifest: Manifest, passphrase: str | None = None
) -> Iterator[tarfile.TarFile]:
    path.touch(0o600)
    with (
        path.open("wb") as output,
        nullcontext(output) if passphrase is None else encrypt_stream(output, passphrase) as stream,
        tarfile.open(fileobj=stream, mode="w|gz", compresslevel=1, dereference=True) as archive,
    ):
        content, member = manifest.model_dump_json(indent=2).encode(), tarfile.TarInfo(MANIFEST)
        member.size, member.mtime = len(content), int(manifest.created_at.timestamp())
        archive.addfile(member, io.BytesIO(content))
        yield archive
    if passphrase is None:
        with path.open("r+b") as file:
            file.write(_build_checksum_trailer(file_digest(file, "sha256").hexdigest()))
    fsync_path(path)


def is_archive(path: Path) -> bool:
    with suppress(*_CORRUPTION_ERRORS), tarfile.open(path, "r|gz") as archive:
        return getattr(archive.next(), "name", None) == MANIFEST
    return is_encrypted(path)


def read_manifest(path: Path, passphrase: str | None = None) -> Manifest:
    """Also verifies the integrity of the whole archive."""
    with _open_for_reading(path, passphrase) as archive:
        first = archive.next()
        if not (first and first.name == MANIFEST and (file := archive.extractfile(first))):
            raise tarfile.ReadError
        content = file.read(_CHUNK_BYTES)
        if (header := _ManifestHeader.model_validate_json(content)).format > FORMAT:
            raise InvalidInput(
                f"{path} was made by a newer InsightFlow, {header.version}. Upgrade to restore it."
            )
        if not (is_encrypted(path) or _has_valid_checksum(path)):
            raise tarfile.ReadError
        return Manifest.model_validate_json(content)


def extract_archive(path: Path, directory: Path, passphrase: str | None = None) -> None:
    with _open_for_reading(path, passphrase) as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts
            is_allowed = parts and parts[0] in (
                MANIFEST,
                RECORDS,
                SAVED_SETTINGS,
                *MODEL_CHOICES,
                *DIRECTORIES,
            )
            if not (
                is_allowed and ".." not in parts and member.isfile() and (file := archive.extractfile(member))
            ):
                raise tarfile.ReadError
            target = directory.joinpath(*parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy:
                shutil.copyfileobj(file, copy, _CHUNK_BYTES)
            os.utime(target, (member.mtime, member.mtime))
            fsync_path(target)
        if not (directory / RECORDS).is_file():
            raise tarfile.ReadError


def _build_checksum_trailer(digest: str) -> bytes:
    """An empty gzip member whose name is `digest`, the hash of all preceding bytes. tar ignores it."""
    return b"\x1f\x8b\x08\x08" + bytes(6) + digest.encode() + b"\0\x03" + bytes(9)


def _has_valid_checksum(path: Path) -> bool:
    digest = sha256()
    remaining_bytes = path.stat().st_size - len(_build_checksum_trailer(digest.hexdigest()))
    with path.open("rb") as file:
        while remaining_bytes > 0 and (chunk := file.read(min(remaining_bytes, _CHUNK_BYTES))):
            digest.update(chunk)
            remaining_bytes -= len(chunk)
        return file.read() == _build_checksum_trailer(digest.hexdigest())


@contextmanager
def _open_for_reading(path: Path, passphrase: str | None) -> Iterator[tarfile.TarFile]:
    """An encrypted archive is authenticated to its end when the block exits."""
    try:
        with path.open("rb") as file:
            if not is_encrypted(path):
                with tarfile.open(fileobj=file, mode="r|gz") as archive:
                    yield archive
                return
            if passphrase is None:
                raise NeedsPassphrase(
                    f"{path} is encrypted. Give its passphrase in INSIGHTFLOW_BACKUP_PASSPHRASE."
                )
            with (
                decrypt_stream(file, passphrase) as stream,
                tarfile.open(fileobj=stream, mode="r|gz") as archive,
            ):
                yield archive
                while stream.read(_CHUNK_BYTES):
                    pass
    except _CORRUPTION_ERRORS:
        raise InvalidInput(f"{path} is damaged, or is not a backup. Nothing was changed.") from None

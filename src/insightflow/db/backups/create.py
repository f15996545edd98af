"""Creates a backup. Servers can keep running meanwhile."""

import logging
import os
import tarfile
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

import sqlalchemy as sa

from insightflow.db.backups import archive, keys
from insightflow.db.backups.records import write_snapshot
from insightflow.db.migrations import get_revision
from insightflow.db.tables.base import now
from insightflow.errors import Conflict, InvalidInput, Unavailable
from insightflow.settings import Settings

log = logging.getLogger(__name__)


def write_backup(engine: sa.Engine, settings: Settings, target: Path) -> None:
    """Replaces `target` atomically, so that a failure leaves the previous backup intact."""
    _check_target(target)
    home = settings.home
    passphrase = settings.backup_passphrase.get_secret_value() if settings.backup_passphrase else None
    home_keys = keys.read_keys(home)
    manifest = archive.Manifest(
        format=archive.FORMAT,
        version=version("insightflow"),
        created_at=now(),
        home=home,
        key_digests=keys.hash_keys(home_keys),
        secret_key=home_keys.get(keys.SECRET_KEY) if passphrase else None,
    )
    try:
        _require_records(engine, settings)
        with (
            archive.create_temporary_directory(target.parent) as scratch,
            # The records must not reach the target's disk unencrypted, even as a temporary file.
            archive.create_temporary_directory(home)
            if passphrase
            else nullcontext(scratch) as records_directory,
        ):
            temporary_path, records = scratch / "draft", records_directory / archive.RECORDS
            with archive.open_for_writing(temporary_path, manifest, passphrase) as tar:
                # Scan twice: a referenced file may be added just before the snapshot or removed just after.
                added: set[tuple[str, int, int]] = set()
                _add_files(tar, home, added)
                write_snapshot(engine, records)
                _add_files(tar, home, added)
                tar.add(records, archive.RECORDS)
            temporary_path.replace(target)
        archive.fsync_path(target.parent)
    except (OSError, sa.exc.DBAPIError) as error:
        cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        raise Unavailable(
            f"No backup was written to {target}: {cause}. "
            "Check that the records can be read, and that the directory is writable and has free space."
        ) from error


def back_up_before_migration(engine: sa.Engine, settings: Settings) -> None:
    if not settings.backup_before_migration:
        return
    target = settings.home / "backups" / "before-migration.tar.gz"
    target.parent.mkdir(exist_ok=True)
    log.warning("The records are about to be upgraded. Backing up to %s first.", target)
    try:
        # No passphrase: the same data is unencrypted beside it, and the previous version must read it.
        write_backup(engine, settings.model_copy(update={"backup_passphrase": None}), target)
    except Unavailable as error:
        raise Unavailable(
            f"The records were not upgraded. {error.message} With a backup of your own, "
            "set INSIGHTFLOW_BACKUP_BEFORE_MIGRATION=false."
        ) from error


def _check_target(target: Path) -> None:
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise InvalidInput(f"Cannot write {target}. Name a file in an existing directory.")
    if target.exists() and target.stat().st_size and not archive.is_archive(target):
        raise Conflict(f"{target} exists and is not a backup, so it was left as it is. Choose another name.")


def _require_records(engine: sa.Engine, settings: Settings) -> None:
    # Connecting to SQLite would create the database file.
    if settings.home.is_dir() and (settings.database_url or (settings.home / archive.RECORDS).exists()):
        with engine.connect() as connection:
            if get_revision(connection):
                return
    raise InvalidInput(
        f"There is nothing to back up in {settings.home}. "
        "Run this on the server's machine, with its INSIGHTFLOW_HOME and INSIGHTFLOW_DATABASE_URL."
    )


def _add_files(tar: tarfile.TarFile, home: Path, added: set[tuple[str, int, int]]) -> None:
    for path in _iter_included_files(home):
        name = path.relative_to(home).as_posix()
        # Files are replaced atomically and never modified, so an open file is consistent.
        with suppress(FileNotFoundError), path.open("rb") as file:
            stat = os.fstat(file.fileno())
            if (state := (name, stat.st_size, stat.st_mtime_ns)) not in added:
                added.add(state)
                tar.addfile(tar.gettarinfo(arcname=name, fileobj=file), file)


def _iter_included_files(home: Path) -> Iterator[Path]:
    def raise_unless_missing(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    yield from (home / name for name in (archive.SAVED_SETTINGS, *archive.MODEL_CHOICES))
    for root_name in archive.DIRECTORIES:
        for directory, subdirectories, names in os.walk(home / root_name, onerror=raise_unless_missing):
            # Subdirectories of `spreadsheets` are imports in progress.
            subdirectories[:] = [
                name
                for name in subdirectories
                if root_name != "spreadsheets" and _is_included(root_name, name)
            ]
            paths = (Path(directory, name) for name in names if _is_included(root_name, name))
            yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _is_included(root_name: str, name: str) -> bool:
    is_temporary = root_name == "documents" and name.endswith((".part", ".removed"))
    return not (is_temporary or name.startswith("."))

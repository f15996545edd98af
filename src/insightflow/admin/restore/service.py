"""Unpacks, verifies and adjusts a backup in a staging directory, then moves it into the home directory."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from insightflow.admin.repository import restore as repository
from insightflow.admin.restore import adjustments, secrets
from insightflow.db.backups import archive
from insightflow.db.backups.keys import SECRET_KEY, read_keys
from insightflow.db.backups.records import copy_to_postgres, create_file_engine
from insightflow.db.home import prepare_home, read_or_create
from insightflow.db.migrations import migrate_store, upgrade_to_head
from insightflow.db.store import open_engine
from insightflow.errors import Conflict, Unavailable
from insightflow.schemas.backups import Restored
from insightflow.settings import Settings


def restore_home(
    settings: Settings,
    path: Path,
    exclusive: Callable[[], AbstractContextManager[object]],
    *,
    without_keys: bool,
) -> Restored:
    """`exclusive` must keep servers from starting. `without_keys` skips the search for `secret.key`."""
    passphrase = settings.backup_passphrase.get_secret_value() if settings.backup_passphrase else None
    home, manifest, engine = settings.home, archive.read_manifest(path, passphrase), open_engine(settings)
    try:
        _require_empty(home, engine)
        secret_key = None if without_keys else secrets.find_secret_key(manifest, home, passphrase)
        with _create_home_if_missing(home), archive.create_temporary_directory(home) as staged:
            archive.extract_archive(path, staged, passphrase)
            if key := secret_key or read_keys(home).get(SECRET_KEY):
                read_or_create(staged / SECRET_KEY, key.encode)
            records = create_file_engine(staged / archive.RECORDS)
            migrate_store(records)
            with records.begin() as connection:
                lost_secrets = [] if secret_key else secrets.list_encrypted_secrets(connection, staged)
                restored = Restored(
                    home=home,
                    created_at=manifest.created_at,
                    missing_keys=[] if secret_key else [SECRET_KEY],
                    enter_again=lost_secrets + secrets.list_api_tokens(connection),
                    interrupted_actions=repository.interrupt_running_actions(connection),
                    pending_actions=repository.count_pending_actions(connection),
                    paused_schedules=adjustments.pause_restored_schedules(connection),
                    users=repository.list_active_users(connection),
                    grants=repository.list_grants(connection),
                )
                adjustments.revoke_credentials(connection, manifest, staged, home)
                if not secret_key:
                    secrets.drop_secret_settings(staged)
                secrets.rewrite_source_urls(connection, staged, manifest.home, home, has_key=bool(secret_key))
                adjustments.delete_orphaned_data(connection, staged)
            with exclusive():
                _require_empty(home, engine)
                _install_staged(staged, home, records, engine)
        return restored
    except sa.exc.DBAPIError as error:
        raise Unavailable(f"Cannot restore the records: {error.orig}. Nothing was changed.") from error
    finally:
        engine.dispose()


def _require_empty(home: Path, engine: sa.Engine) -> None:
    """Allows what `token`, `models pull` and `doctor` create: keys, model choices and empty tables."""
    has_files = (home / archive.SAVED_SETTINGS).exists() or any(
        path.is_file() for directory in archive.DIRECTORIES for path in (home / directory).rglob("*")
    )
    is_sqlite = engine.dialect.name == "sqlite"
    on_disk = home / archive.RECORDS
    if has_files or (on_disk.exists() and repository.has_rows(create_file_engine(on_disk))):
        raise Conflict(
            f"{home} is in use: a server has run on it. Nothing was changed. "
            "Set INSIGHTFLOW_HOME to a new directory."
        )
    if not is_sqlite and repository.has_rows(engine):
        raise Conflict(
            f"The database {engine.url.database} is in use: it already holds records. Nothing was changed. "
            "Set INSIGHTFLOW_DATABASE_URL to a new database."
        )


@contextmanager
def _create_home_if_missing(home: Path) -> Iterator[None]:
    is_new = not home.exists()
    if is_new:
        prepare_home(home)
    try:
        yield
    except BaseException:
        if is_new:
            with suppress(OSError):
                home.rmdir()
        raise


def _install_staged(staged: Path, home: Path, records: sa.Engine, engine: sa.Engine) -> None:
    """Installs the records last, so that a partial restore never looks like a working home directory."""
    prepare_home(home)
    names = [*archive.DIRECTORIES, archive.SAVED_SETTINGS]
    names += [name for name, _ in read_keys(staged).items() - read_keys(home).items()]
    names += [name for name in archive.MODEL_CHOICES if not (home / name).exists()]
    if engine.dialect.name == "sqlite":
        for log in home.glob(f"{archive.RECORDS}-*"):  # WAL files of the empty database being replaced
            log.unlink()
        with _move_with_rollback(staged, home, [*names, archive.RECORDS]):
            return
    import psycopg

    try:
        with records.connect() as source, engine.connect() as target:
            upgrade_to_head(target)
            copy_to_postgres(source, target)
            with _move_with_rollback(staged, home, names):
                target.commit()
    except psycopg.Error as error:  # COPY bypasses SQLAlchemy
        raise sa.exc.DBAPIError(None, None, error) from error


@contextmanager
def _move_with_rollback(staged: Path, home: Path, names: list[str]) -> Iterator[None]:
    """Moves `names` from `staged` to `home`, and back if the block raises."""
    with ExitStack() as undo:
        for name in names:
            if (staged / name).exists():
                shutil.rmtree(home / name, ignore_errors=True)  # contains no files
                undo.callback((staged / name).replace(home / name).replace, staged / name)
        archive.fsync_path(home)
        yield
        undo.pop_all()

"""Adjusts restored records for the time that has passed since the backup."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from insightflow.admin.repository import restore as repository
from insightflow.auth.owner import load_owner_token
from insightflow.auth.repository import audit
from insightflow.db.backups.archive import Manifest
from insightflow.db.backups.keys import TOKEN, hash_keys, read_keys
from insightflow.schedules.repository import pause_schedules


def pause_restored_schedules(connection: sa.Connection) -> int:
    """The original server may still run them, or they may have been deleted since the backup."""
    return pause_schedules(connection, "Paused when a backup was restored. Resume it if it is still needed.")


def delete_orphaned_data(connection: sa.Connection, staged: Path) -> None:
    # The index is rebuilt under new names, which leaves a Qdrant server's old collections intact.
    repository.delete_index_collections(connection)
    # Delete the files of records that were added or deleted during the backup.
    record_ids = repository.list_content_and_source_ids(connection)
    for directory in staged.glob("documents/*/"):
        if directory.name not in record_ids:
            shutil.rmtree(directory)
    for copy in staged.glob("spreadsheets/*"):
        if copy.name.partition("-")[0] not in record_ids:
            copy.unlink()


def revoke_credentials(connection: sa.Connection, manifest: Manifest, staged: Path, home: Path) -> None:
    """A backup predates later revocations.

    Stages a new owner's token, unless `home` has one that the backed-up home did not.
    """
    revoked_count = repository.delete_credentials(connection)
    if hash_keys(read_keys(home)).get(TOKEN) in (None, manifest.key_digests.get(TOKEN)):
        load_owner_token(staged)
    created_at = manifest.created_at.isoformat()
    audit.record_event(
        connection, audit.SYSTEM, "restored", backup=created_at, credentials_revoked=revoked_count
    )

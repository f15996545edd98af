"""Encrypted secrets in a backup: finding their key, or restoring without it."""

import json
from pathlib import Path

import sqlalchemy as sa

from insightflow.admin.repository import restore as repository
from insightflow.auth.saved_settings import SAVABLE_FIELDS, is_secret
from insightflow.auth.secrets import Vault
from insightflow.db.backups.archive import SAVED_SETTINGS, Manifest, NeedsPassphrase, fsync_path
from insightflow.db.backups.keys import SECRET_KEY, decrypt_locked_keys, hash_keys, read_keys


def find_secret_key(manifest: Manifest, home: Path, passphrase: str | None) -> str | None:
    """The backed-up home's `secret.key`: from the backup, from `home`, or from the old home."""
    if manifest.secret_key:
        return manifest.secret_key
    if manifest.locked_keys and passphrase:
        return decrypt_locked_keys(manifest.locked_keys, passphrase).get(SECRET_KEY)
    for keys in map(read_keys, (home, manifest.home)):
        if hash_keys(keys).get(SECRET_KEY, "") == manifest.key_digests.get(SECRET_KEY):
            return keys[SECRET_KEY]
    if manifest.locked_keys:
        raise NeedsPassphrase(
            "This backup's keys are under a passphrase. Give it in INSIGHTFLOW_BACKUP_PASSPHRASE, "
            "or use --without-keys and enter the stored passwords again."
        )
    return None


def list_encrypted_secrets(connection: sa.Connection, home: Path) -> list[str]:
    """Lists the secrets that need `secret.key`, each with the way to enter it again."""
    servers = repository.list_server_names(connection)
    webhooks = repository.list_webhook_names(connection)
    connector_names = repository.list_connectors_with_secret(connection)
    return [
        *(f"The password of the database {name} (`insightflow connect`)" for name in servers),
        *(f"The connector {name} (`insightflow connectors update`)" for name in connector_names),
        *(f"The webhook {name} (`insightflow webhooks add`)" for name in webhooks),
        *(f"The setting {name} (in the web app)" for name in _read_saved_settings(home) if _is_secret(name)),
    ]


def list_api_tokens(connection: sa.Connection) -> list[str]:
    names = repository.list_token_names(connection)
    return [f"The API token {name} (its owner makes a new one)" for name in names]


def drop_secret_settings(staged: Path) -> None:
    if saved := _read_saved_settings(staged):
        public_settings = {name: value for name, value in saved.items() if not _is_secret(name)}
        (staged / SAVED_SETTINGS).write_text(json.dumps(public_settings, indent=2))
        fsync_path(staged / SAVED_SETTINGS)


def rewrite_source_urls(
    connection: sa.Connection, staged: Path, old_home: Path, new_home: Path, *, has_key: bool
) -> None:
    """Rewrites source paths from `old_home` to `new_home`. Without the key, rebuilds each encrypted URL."""
    vault = Vault(staged)
    for source in repository.list_source_locations(connection):
        location = _relocate_path(source.location, old_home, new_home, staged)
        values = {"location": location}
        if source.kind == "spreadsheet":
            if not has_key and (copy := _find_newest_copy(staged, source.id)):
                values["sealed_url"] = vault.encrypt(copy.name)
        elif not has_key or location != source.location:
            values["sealed_url"] = vault.encrypt(location)  # a server's location lacks only the password
        repository.update_source(connection, source.id, values)


def _relocate_path(location: str, old_home: Path, new_home: Path, staged: Path) -> str:
    path = Path(location)
    if path.is_relative_to(old_home) and (staged / path.relative_to(old_home)).exists():
        return str(new_home / path.relative_to(old_home))
    return location


def _find_newest_copy(staged: Path, source_id: str) -> Path | None:
    """Earlier imports of a spreadsheet are retained for a while."""
    copies = staged.glob(f"spreadsheets/{source_id}-*.duckdb")
    return max(copies, key=lambda copy: copy.stat().st_mtime, default=None)


def _read_saved_settings(home: Path) -> dict[str, object]:
    path = home / SAVED_SETTINGS
    return json.loads(path.read_bytes()) if path.exists() else {}


def _is_secret(name: str) -> bool:
    return name in SAVABLE_FIELDS and is_secret(name)

"""`backup` and `restore`. Both work on this machine's home, and neither needs a server."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from pydantic import SecretStr
from rich import filesize
from rich.table import Table

from insightflow.admin import restore as restoring
from insightflow.admin.restore.secrets import list_encrypted_secrets
from insightflow.cli.connection import load_settings
from insightflow.cli.options import JsonOption, prompt_secret
from insightflow.cli.output import build_table, error_console, format_time, print_result
from insightflow.cli.process_registry import ProcessRegistry
from insightflow.db.backups.archive import NeedsPassphrase
from insightflow.db.backups.create import write_backup
from insightflow.db.backups.keys import SECRET_KEY
from insightflow.db.store import open_engine
from insightflow.schemas.backups import BackedUp, Restored
from insightflow.settings import Settings
from insightflow.strings import format_count

ArchiveArgument = Annotated[Path, typer.Argument(metavar="FILE", help="The archive, such as backup.tar.gz.")]


def create_backup(
    file: ArchiveArgument,
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help="Ask for a passphrase, and encrypt the whole archive.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write everything in this home to one file. Servers can go on running."""
    settings = _prompt_for_passphrase(load_settings(), confirm=True) if passphrase else load_settings()
    if settings.url:
        error_console.print(
            f"This backs up {settings.home}, whichever home {settings.url} serves.", soft_wrap=True
        )
    file, engine = file.expanduser().resolve(), open_engine(settings)
    try:
        write_backup(engine, settings, file)
        with engine.connect() as connection:
            secrets = list_encrypted_secrets(connection, settings.home)
    finally:
        engine.dispose()
    result = BackedUp(
        file=file,
        bytes=file.stat().st_size,
        home=settings.home,
        has_keys=settings.backup_passphrase is not None,
        secrets=secrets,
    )
    print_result(result, as_json, *_describe_backup(result))


def restore_backup(
    file: ArchiveArgument,
    without_keys: Annotated[
        bool, typer.Option("--without-keys", help="Make new keys. Stored passwords must be entered again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Fill an empty home from a backup: into PostgreSQL, if INSIGHTFLOW_DATABASE_URL is set."""
    settings, file = load_settings(), file.expanduser()
    lock_home = partial(ProcessRegistry(settings.home).acquire_slot, as_replica=False)
    try:
        result = restoring.restore_home(settings, file, lock_home, without_keys=without_keys)
    except NeedsPassphrase:
        if not sys.stdin.isatty():
            raise
        settings = _prompt_for_passphrase(settings, confirm=False)
        result = restoring.restore_home(settings, file, lock_home, without_keys=without_keys)
    print_result(result, as_json, *_describe_restore(result), *_describe_access(result))


def _prompt_for_passphrase(settings: Settings, *, confirm: bool) -> Settings:
    passphrase = prompt_secret("Passphrase", confirm=confirm)
    return settings.model_copy(update={"backup_passphrase": SecretStr(passphrase)})


def _describe_backup(result: BackedUp) -> Iterator[str]:
    yield f"Backed up {result.home} to {result.file} ({filesize.decimal(result.bytes)})."
    if result.has_keys:
        yield "It is encrypted, and cannot be restored without the passphrase. Keep that somewhere else."
    elif result.secrets:
        yield (
            f"It holds no key. Keep the home's file {SECRET_KEY} somewhere else, and put "
            "it in the new home before you restore. Or back up with INSIGHTFLOW_BACKUP_PASSPHRASE. "
            "With neither, these would have to be entered again:"
        )
        yield from (f"  {secret}" for secret in result.secrets)


def _describe_restore(result: Restored) -> Iterator[str]:
    yield f"Restored the backup of {format_time(result.created_at)} into {result.home}."
    yield "The search index is built again at the first start."
    if result.missing_keys:
        yield f"{SECRET_KEY} is new. To keep stored passwords, restore into a home that holds the old one."
    if result.enter_again:
        yield "Enter or make these again:"
        yield from (f"  {secret}" for secret in result.enter_again)
    if result.interrupted_actions:
        yield (
            f"Under way at the backup, and not run again: "
            f"{format_count(result.interrupted_actions, 'action')}."
        )
    if result.paused_schedules:
        yield (
            f"Paused: {format_count(result.paused_schedules, 'schedule')}. "
            "Once the original server is stopped, resume each with `insightflow schedules resume`."
        )
    if result.pending_actions:
        yield (
            f"Waiting for approval: {format_count(result.pending_actions, 'action')}. "
            "Before you approve one, check that it was not carried out after the backup."
        )


def _describe_access(result: Restored) -> Iterator[str | Table]:
    yield (
        "Every token, session and invitation from before is revoked. "
        "Everyone signs in again, and `insightflow token` prints the owner's new token."
    )
    yield (
        "Accounts, passwords, grants and hidden columns are as they were at the backup. "
        "Before you start the server for others, undo what you have revoked or hidden since:"
    )
    users = [(user.name, user.email, user.role, ", ".join(user.groups)) for user in result.users]
    yield build_table(["User", "Email", "Role", "Groups"], users)
    if result.grants:
        grants = [(grant.id, grant.kind, grant.name, grant.holder) for grant in result.grants]
        yield build_table(["Grant", "Kind", "Name", "Holder"], grants)

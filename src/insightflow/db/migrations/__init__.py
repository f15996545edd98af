"""Migrates the store to the schema of this version."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from insightflow.db.views import create_views
from insightflow.errors import Unavailable

if TYPE_CHECKING:
    from alembic.config import Config

VERSION_TABLE = "insightflow_version"
_ADVISORY_LOCK_KEY = 0x1F10_0001  # an arbitrary key that no other application uses


def create_alembic_config(connection: sa.Connection) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "insightflow.db:migrations")
    config.set_main_option("file_template", "v%%(rev)s")
    return config


def list_revisions() -> list[str]:
    """Oldest first. Parsed from file names, so that a start with no migration does not import Alembic."""
    return sorted(path.stem.removeprefix("v") for path in Path(__file__).parent.glob("versions/v*.py"))


def get_revision(connection: sa.Connection) -> str | None:
    """Returns None for a new store."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision not in (None, *list_revisions()):
        raise Unavailable("These records were written by a newer InsightFlow. Upgrade it to open them.")
    return revision


def upgrade_to_revision(connection: sa.Connection, revision: str) -> None:
    from alembic import command

    command.upgrade(create_alembic_config(connection), revision)


def upgrade_to_head(connection: sa.Connection, before: Callable[[], None] | None = None) -> None:
    """Runs in the caller's transaction, so a crash keeps the old schema and concurrent processes serialise.

    `before` is called if an existing store is about to be migrated.
    """
    # Python's SQLite driver does not begin a transaction before DDL.
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_KEY})"
    )
    revision = get_revision(connection)
    if revision == max(list_revisions(), default=None):
        return
    if revision and before:
        before()
    upgrade_to_revision(connection, "head")
    create_views(connection)


def migrate_store(engine: sa.Engine, before: Callable[[], None] | None = None) -> None:
    with engine.begin() as connection:
        upgrade_to_head(connection, before)

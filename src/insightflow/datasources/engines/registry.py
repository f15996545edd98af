"""Maps URL schemes to source kinds, and source kinds to `Engine` subclasses. Register a new engine here."""

from pathlib import Path

import sqlalchemy as sa

from insightflow.datasources.engines.base import Engine
from insightflow.extras import require_extra
from insightflow.schemas.databases import SourceKind

KINDS_BY_URL_SCHEME: dict[str, SourceKind] = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "clickhouse": "clickhouse",
    "trino": "trino",
}
SERVER_KINDS = tuple(dict.fromkeys(KINDS_BY_URL_SCHEME.values()))
WRITABLE_KINDS: tuple[SourceKind, ...] = ("sqlite", "postgresql", "mysql")


def create_engine(kind: SourceKind, url: str) -> Engine:
    """Import the driver of `kind` on first use."""
    if kind == "sqlite":
        from insightflow.datasources.engines.sqlite import SQLite

        return SQLite(Path(url))
    if kind == "postgresql":
        from insightflow.datasources.engines.postgres import Postgres

        return Postgres(sa.make_url(url))
    if kind == "mysql":
        from insightflow.datasources.engines.mysql import MySQL

        return MySQL(sa.make_url(url))
    if kind == "clickhouse":
        require_extra(kind, "clickhouse_connect")
        from insightflow.datasources.engines.clickhouse import ClickHouse

        return ClickHouse(sa.make_url(url))
    if kind == "trino":
        require_extra(kind, "trino")
        from insightflow.datasources.engines.trino import Trino

        return Trino(sa.make_url(url))
    from insightflow.datasources.engines.duck import DuckDB

    return DuckDB(Path(url))

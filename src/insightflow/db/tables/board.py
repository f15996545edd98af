"""Dashboards, and the pinned queries that are their tiles. Result rows are never stored."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

dashboards = sa.Table(
    "dashboards",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),  # a user's default dashboard has that user's id
    sa.Column("keeper", sa.String(32), nullable=False, index=True),  # as in `grants`
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("filters", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
)

pins = sa.Table(
    "pins",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    # No foreign key: SQLite adds one by rebuilding the table, which would cascade to `uses`.
    sa.Column("dashboard_id", sa.String(32), nullable=False, index=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("width", sa.Integer, nullable=False, server_default="6"),
    sa.Column("title", sa.Text, nullable=False),
    # The id survives a rename. The name matches a source that was removed and reconnected.
    sa.Column("source_id", sa.String(32), nullable=False),
    sa.Column("source_name", sa.Text, nullable=False),
    sa.Column("sql", sa.Text, nullable=False),
    sa.Column("chart", sa.JSON(none_as_null=True)),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
)

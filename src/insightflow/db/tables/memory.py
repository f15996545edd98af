"""Facts that a user asked the assistant to remember."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

memories = sa.Table(
    "memories",
    metadata,
    sa.Column("id", sa.String(36), primary_key=True),
    sa.Column("owner", sa.String(32), nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Column("replaces", sa.JSON, nullable=False, server_default="[]"),
    sa.Index(None, "owner", "created_at"),
)

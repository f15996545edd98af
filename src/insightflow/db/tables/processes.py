"""The processes that share a PostgreSQL store, and the locks that they hold. Both are empty on SQLite."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("beats", sa.BigInteger, nullable=False, default=0),
    sa.Column("takeover_seconds", sa.Float, nullable=False),
    sa.Column("joined_at", Timestamp, nullable=False, default=now),
    info={"transient": True},
)

locks = sa.Table(
    "locks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("process_id", sa.ForeignKey("processes.id", ondelete="CASCADE"), nullable=False),
    sa.Column("token", sa.String(32), nullable=False, unique=True),  # unique per acquisition
    info={"transient": True},
)

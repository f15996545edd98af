"""News digests and their schedules."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata

digest_schedules = sa.Table(
    "digest_schedules",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),  # case-folded `topic`
    sa.Column("period", sa.String(10), nullable=False),
    sa.Column("start", Timestamp, nullable=False),
    sa.Column("next_at", Timestamp, nullable=False, index=True),
    sa.UniqueConstraint("owner", "key", "period"),
)

digests = sa.Table(
    "digests",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("period", sa.String(10), nullable=False),
    sa.Column("status", sa.String(10), nullable=False, index=True),
    sa.Column("markdown", sa.Text),
    sa.Column("file", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("schedule_id", sa.ForeignKey("digest_schedules.id", ondelete="SET NULL"), index=True),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Index(None, "owner", "created_at"),
)

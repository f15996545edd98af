"""Golden questions saved from a review. They outlive their conversations."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

golden_questions = sa.Table(
    "golden_questions",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),  # a digest of the question's words
    sa.Column("golden", sa.JSON, nullable=False),
    sa.Column("source_ids", sa.JSON, nullable=False, server_default="{}"),  # by the names in `golden`
    sa.Column("created_at", Timestamp, nullable=False, default=now),
)

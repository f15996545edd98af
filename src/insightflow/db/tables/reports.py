"""Reports. `content` is a `ReportContent`, with its rows and quotations."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

reports = sa.Table(
    "reports",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner", sa.String(32), nullable=False, index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("sample", sa.Boolean, nullable=False, default=False),  # outlives the sample company
    # The turn that last wrote it. No foreign key: a report outlives its conversation.
    sa.Column("turn_id", sa.String(32), nullable=False),
    sa.Column("data_as_of", Timestamp, nullable=False, default=now),
    sa.Column("updated_at", Timestamp, nullable=False, default=now, onupdate=now),
)

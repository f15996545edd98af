"""Runs of golden questions."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

evaluation_runs = sa.Table(
    "evaluation_runs",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner", sa.String(32), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("threshold", sa.Float, nullable=False),
    sa.Column("questions", sa.JSON, nullable=False),
    sa.Column("total", sa.Integer, nullable=False),
    sa.Column("done", sa.Integer, nullable=False, default=0),
    sa.Column("passed", sa.Integer, nullable=False, default=0),
    sa.Column("error", sa.Text),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Index(None, "owner", "created_at"),
)

evaluation_results = sa.Table(
    "evaluation_results",
    metadata,
    sa.Column(
        "run_id", sa.String(32), sa.ForeignKey("evaluation_runs.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("passed", sa.Boolean, nullable=False),
    sa.Column("faults", sa.JSON, nullable=False),
    sa.Column("answer", sa.JSON, nullable=False),
    sa.Column("trace", sa.JSON, nullable=False),
    # False if the answer used the run owner's memories or a user's private data. Other admins then see
    # only whether it passed.
    sa.Column("is_shared", sa.Boolean, nullable=False, server_default=sa.false()),
)

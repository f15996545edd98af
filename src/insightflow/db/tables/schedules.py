"""Scheduled queries and their runs."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata

# The definition is the payload of the approved action with the same id, so it cannot change after approval.
schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("id", sa.ForeignKey("actions.id"), primary_key=True),
    sa.Column("owner", sa.String(32), nullable=False, index=True),
    sa.Column("next_at", Timestamp, index=True),  # NULL while paused
    sa.Column("pause_reason", sa.Text),
    sa.Column("error", sa.Text),  # of the latest run
    sa.Column("is_owner_notified", sa.Boolean, nullable=False, default=False),  # of the current failures
    sa.Column("matched_keys", sa.JSON, nullable=False, default=list),  # rows that met an alert's condition
    sa.Column("unread_count", sa.Integer, nullable=False, server_default="0"),  # of in-app messages
)

schedule_runs = sa.Table(
    "schedule_runs",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("schedule_id", sa.ForeignKey("schedules.id", ondelete="CASCADE"), nullable=False),
    sa.Column("due_at", Timestamp, nullable=False, index=True),
    sa.Column("status", sa.String(20), nullable=False, index=True),
    sa.Column("outcome", sa.Text),
    sa.Column("action_id", sa.ForeignKey("actions.id")),  # the delivery
    sa.Column("matched_keys", sa.JSON, nullable=False, default=list),
    sa.Index(None, "schedule_id", "due_at"),
)

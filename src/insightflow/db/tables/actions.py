"""Actions, their attempts, their recipients and endpoints, and the audit log."""

import sqlalchemy as sa

from insightflow.db.tables.base import Serial, Timestamp, metadata

actions = sa.Table(
    "actions",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("turn_id", sa.String(64), index=True),
    sa.Column("idempotency_key", sa.String(64)),  # the turn, and the action's index in it
    sa.Column("kind", sa.String(64), nullable=False),
    sa.Column("delivery_kind", sa.String(64)),  # of a schedule's runs; its grant and rule also apply
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("status", sa.String(20), nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("preview", sa.JSON, nullable=False),
    sa.Column("premise", sa.Text),  # the external state that the preview showed
    sa.Column("outcome", sa.Text),
    sa.Column("files", sa.JSON, nullable=False, default=list),
    sa.Column(
        "unreported", sa.Boolean, nullable=False, default=False, index=True
    ),  # outcome not yet in its turn
    sa.Column("proposed_by", sa.Text, nullable=False),
    sa.Column("editors", sa.JSON, nullable=False, default=list),
    sa.Column("announced", sa.Boolean, nullable=False, default=False),  # approvers were notified
    sa.Column("decided_by", sa.Text),
    sa.Column("created_at", Timestamp, nullable=False, index=True),
    sa.Column("expires_at", Timestamp, nullable=False),
    sa.UniqueConstraint("idempotency_key", name="uq_actions_turn_id"),  # named before the column's rename
    sa.Index(None, "status", "expires_at"),
    sa.Index(None, "proposed_by", "created_at"),
)

# Query results captured at proposal time. Deleted when the action reaches a final status.
action_files = sa.Table(
    "action_files",
    metadata,
    sa.Column("action_id", sa.ForeignKey("actions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

action_attempts = sa.Table(
    "action_attempts",
    metadata,
    sa.Column("action_id", sa.ForeignKey("actions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("status", sa.String(20), nullable=False),
    sa.Column("sentence", sa.Text, nullable=False),
    sa.Column("file", sa.Text, index=True),
)

action_rules = sa.Table(
    "action_rules",
    metadata,
    sa.Column("kind", sa.String(64), primary_key=True),
    sa.Column("second_person", sa.Boolean, nullable=False),
    sa.Column("notify", sa.Boolean, nullable=False),
)

contacts = sa.Table(
    "contacts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("addresses", sa.JSON, nullable=False),
)

webhook_endpoints = sa.Table(
    "webhook_endpoints",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("sealed_url", sa.Text, nullable=False),
    sa.Column("sealed_secret", sa.Text, nullable=False),
)

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("at", Timestamp, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("event", sa.String(40), nullable=False),
    sa.Column("action_id", sa.String(32), index=True),
    sa.Column("version", sa.Integer),
    sa.Column("detail", sa.JSON, nullable=False),
)

"""Allow several actions in one turn."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    # The unique column is renamed, because SQLite drops a constraint only by rebuilding the table,
    # which would cascade to its files and attempts.
    op.execute("ALTER TABLE actions RENAME COLUMN turn_id TO idempotency_key")
    op.add_column("actions", sa.Column("turn_id", sa.String(length=64), nullable=True))
    op.execute("UPDATE actions SET turn_id = idempotency_key")
    op.create_index(op.f("ix_actions_turn_id"), "actions", ["turn_id"], unique=False)

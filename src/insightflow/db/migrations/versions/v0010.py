"""Add scheduled queries and their runs."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("owner", sa.String(length=32), nullable=False),
        sa.Column("next_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("pause_reason", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("is_owner_notified", sa.Boolean(), nullable=False),
        sa.Column("matched_keys", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["actions.id"], name=op.f("fk_schedules_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedules")),
    )
    op.create_index(op.f("ix_schedules_next_at"), "schedules", ["next_at"], unique=False)
    op.create_index(op.f("ix_schedules_owner"), "schedules", ["owner"], unique=False)
    op.create_table(
        "schedule_runs",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("schedule_id", sa.String(length=32), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.String(length=20), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("action_id", sa.String(length=32), nullable=True),
        sa.Column("matched_keys", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["action_id"], ["actions.id"], name=op.f("fk_schedule_runs_action_id")),
        sa.ForeignKeyConstraint(
            ["schedule_id"], ["schedules.id"], name=op.f("fk_schedule_runs_schedule_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedule_runs")),
    )
    op.create_index(op.f("ix_schedule_runs_due_at"), "schedule_runs", ["due_at"], unique=False)
    op.create_index(
        op.f("ix_schedule_runs_schedule_id_due_at"), "schedule_runs", ["schedule_id", "due_at"], unique=False
    )
    op.create_index(op.f("ix_schedule_runs_status"), "schedule_runs", ["status"], unique=False)
    op.add_column("actions", sa.Column("delivery_kind", sa.String(length=64), nullable=True))

"""Keep usage counts of deleted turns, saved corrections and shared evaluation results."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "deleted_turns",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("conversation_id", sa.String(length=32), nullable=False),
        sa.Column("owner", sa.String(length=32), nullable=False),
        sa.Column("rehearsal", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(length=24), nullable=True),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("open_verdict", sa.String(length=8), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deleted_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deleted_turns")),
    )
    op.create_index(op.f("ix_deleted_turns_created_at"), "deleted_turns", ["created_at"], unique=False)
    op.create_index(op.f("ix_deleted_turns_deleted_at"), "deleted_turns", ["deleted_at"], unique=False)
    if op.get_bind().dialect.name == "sqlite":
        # SQLite rebuilds the table, which fails while a view names it. Views are recreated after migrations.
        op.execute("DROP VIEW IF EXISTS log_agent_runs")
    with op.batch_alter_table("agent_runs") as batch:
        batch.drop_constraint(op.f("fk_agent_runs_turn_id"), type_="foreignkey")
    op.add_column(
        "evaluation_results",
        sa.Column("is_shared", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("marks", sa.Column("saved_question", sa.Text(), nullable=True))
    op.add_column("marks", sa.Column("saved_source", sa.Text(), nullable=True))

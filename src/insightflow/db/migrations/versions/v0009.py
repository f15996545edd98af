"""Reports, and the data that each one used."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "reports",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("owner", sa.String(length=32), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("sample", sa.Boolean(), nullable=False),
        sa.Column("turn_id", sa.String(length=32), nullable=False),
        sa.Column("data_as_of", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
    )
    op.create_index(op.f("ix_reports_owner"), "reports", ["owner"], unique=False)
    with op.batch_alter_table("uses") as batch:
        batch.add_column(sa.Column("report_id", sa.String(length=32), nullable=True))
        batch.create_foreign_key(
            op.f("fk_uses_report_id"), "reports", ["report_id"], ["id"], ondelete="CASCADE"
        )
    op.create_index(op.f("ix_uses_report_id"), "uses", ["report_id"], unique=False)

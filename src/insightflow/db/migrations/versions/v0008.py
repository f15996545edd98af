"""Add dashboards, and move each user's pins to their default dashboard."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "dashboards",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("keeper", sa.String(length=32), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("filters", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_dashboards")),
    )
    op.create_index(op.f("ix_dashboards_keeper"), "dashboards", ["keeper"], unique=False)
    op.execute(
        "INSERT INTO dashboards (id, keeper, name, created_at) "
        "SELECT owner, owner, 'Board', min(created_at) FROM pins GROUP BY owner"
    )
    op.drop_index(op.f("ix_pins_owner"), table_name="pins")
    op.execute("ALTER TABLE pins RENAME COLUMN owner TO dashboard_id")
    op.create_index(op.f("ix_pins_dashboard_id"), "pins", ["dashboard_id"], unique=False)
    op.add_column("pins", sa.Column("width", sa.Integer(), server_default="6", nullable=False))

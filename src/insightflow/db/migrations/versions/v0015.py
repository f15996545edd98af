"""Count the unread messages of a schedule that is delivered in the app."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("schedules", sa.Column("unread_count", sa.Integer(), server_default="0", nullable=False))

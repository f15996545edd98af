"""Keep the texts that a memory replaced."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("memories", sa.Column("replaces", sa.JSON(), server_default="[]", nullable=False))

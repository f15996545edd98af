"""Record each content's parser version and each passage's warning."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("contents", sa.Column("parser_version", sa.Integer(), server_default="0", nullable=False))
    op.add_column("passages", sa.Column("warning", sa.Text(), nullable=True))
    op.add_column(
        "documents", sa.Column("reparsing", sa.Boolean(), server_default=sa.false(), nullable=False)
    )

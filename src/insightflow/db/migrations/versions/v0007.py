"""Add user attributes, restricted grants, and the restrictions under which stored results were made."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "user_attributes",
        sa.Column("person_id", sa.String(length=32), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name=op.f("fk_user_attributes_person_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("person_id", "name", "value", name=op.f("pk_user_attributes")),
    )
    op.add_column("grants", sa.Column("restriction", sa.Text(), nullable=True))
    op.add_column("grants", sa.Column("restriction_digest", sa.String(length=64), nullable=True))
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "use_restrictions",
        sa.Column("id", serial, nullable=False),
        sa.Column("use_id", serial, nullable=False),
        sa.Column("restriction_digest", sa.String(length=64), nullable=True),
        sa.Column("attribute", sa.Text(), nullable=True),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("value_count", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["use_id"], ["uses.id"], name=op.f("fk_use_restrictions_use_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_use_restrictions")),
    )
    op.create_index(op.f("ix_use_restrictions_use_id"), "use_restrictions", ["use_id"])

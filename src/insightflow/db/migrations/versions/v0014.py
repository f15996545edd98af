"""Record when the identity provider last confirmed each linked user."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("user_identities", sa.Column("confirmed_at", sa.DateTime(timezone=True), nullable=True))
    op.execute(
        "UPDATE user_identities SET confirmed_at = "
        "(SELECT signed_in_at FROM people WHERE people.id = user_identities.person_id)"
    )

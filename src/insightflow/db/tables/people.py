"""Users and groups."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

# A removed user's row keeps only the name, so that the audit log stays readable.
people = sa.Table(
    "people",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("email", sa.Text, unique=True),  # in lower case
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("state", sa.String(16), nullable=False, default="active"),  # active, disabled or removed
    sa.Column("password_hash", sa.Text),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Column("signed_in_at", Timestamp),
)

# One row per value.
user_attributes = sa.Table(
    "user_attributes",
    metadata,
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
)

# A removed user's rows remain, so that signing in does not recreate the account.
user_identities = sa.Table(
    "user_identities",
    metadata,
    sa.Column("issuer", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False),
    sa.Column("confirmed_at", Timestamp),  # the last sign-in through the provider
    sa.UniqueConstraint("person_id", "issuer"),
)

groups = sa.Table(
    "people_groups",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),  # case-folded `name`
)

memberships = sa.Table(
    "memberships",
    metadata,
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    sa.Column(
        "group_id", sa.ForeignKey("people_groups.id", ondelete="CASCADE"), primary_key=True, index=True
    ),
)

"""Links, cookies and tokens. Only digests are stored, so a copy of the store cannot authenticate."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata, now

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("digest", sa.String(64), nullable=False, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),  # link, invitation, cookie, token or used_state
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("issuer_id", sa.String(32)),  # of an invitation
    sa.Column("name", sa.Text, nullable=False, default=""),  # token name, or User-Agent for a cookie
    sa.Column("address", sa.Text, nullable=False, default=""),
    sa.Column("scopes", sa.JSON, nullable=False, default=["full"]),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Column("used_at", Timestamp),
    sa.Column("expires_at", Timestamp, nullable=False, index=True),
)

# Attempts that failed or are being verified.
password_attempts = sa.Table(
    "password_attempts",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column(
        "account", sa.String(64), nullable=False, index=True
    ),  # a digest, because users mistype passwords into the email field
    sa.Column("address", sa.Text, nullable=False, index=True),
    sa.Column("at", Timestamp, nullable=False, index=True),
)

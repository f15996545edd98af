"""Grants, and the data that each turn, action and pin used.

`keeper` is the id of the user who owns a private resource, or empty for the organisation's.
"""

import sqlalchemy as sa

from insightflow.db.tables.base import Serial, Timestamp, metadata, now

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),  # digest of target and grantee
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("target", sa.Text, nullable=False),  # a source's or document's id; otherwise a name
    sa.Column("keeper", sa.String(32), nullable=False),
    # If both are NULL, the grant applies to every user.
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE")),
    sa.Column("group_id", sa.ForeignKey("people_groups.id", ondelete="CASCADE")),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    # A `Restriction` as JSON, and its SHA-256. Both are NULL if the grant covers its whole target.
    sa.Column("restriction", sa.Text),
    sa.Column("restriction_digest", sa.String(64)),
    sa.Index(None, "kind", "target"),
)

# Rows outlive their source or document, because the answer that quotes it does.
# There is one row per source or document, plus one per column that was read.
uses = sa.Table(
    "uses",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("turn_id", sa.ForeignKey("turns.id", ondelete="CASCADE"), index=True),
    sa.Column("action_id", sa.ForeignKey("actions.id", ondelete="CASCADE"), index=True),
    sa.Column("pin_id", sa.ForeignKey("pins.id", ondelete="CASCADE"), index=True),
    sa.Column("report_id", sa.ForeignKey("reports.id", ondelete="CASCADE"), index=True),
    sa.Column("target", sa.String(32), nullable=False),  # a source's or document's id
    sa.Column("keeper", sa.String(32), nullable=False),
    sa.Column("source_name", sa.Text),  # at the time of use, as in the stored answer
    sa.Column("table_name", sa.Text),  # with `column_name`, a result of `find_references`
    sa.Column("column_name", sa.Text),
    sa.Column(
        "revision", sa.Integer, nullable=False, server_default="0"
    ),  # of the source, at the time of use
)

# The access under which a source was used: one row per restricted grant, plus one per attribute value that
# its filters read. A use with no row, or with a NULL digest, had unrestricted access.
use_restrictions = sa.Table(
    "use_restrictions",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("use_id", sa.ForeignKey("uses.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("restriction_digest", sa.String(64)),
    sa.Column("attribute", sa.Text),
    sa.Column("value", sa.Text),
    sa.Column("value_count", sa.Integer),  # set if an additional value could narrow the filter
)

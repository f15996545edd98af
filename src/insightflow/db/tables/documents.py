"""Documents, their contents and passages, watched directories and connectors."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata

# One row for each distinct file, however many documents have it.
contents = sa.Table(
    "contents",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # a hash of the kind, the parser version and the bytes
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("run", sa.String, nullable=False),  # unique per parse; a change cancels the earlier one
    sa.Column("readable", sa.Boolean, nullable=False, default=False),  # all its passages are stored
    sa.Column("progress", sa.Float, nullable=False, default=0),
    sa.Column("error", sa.Text),
    sa.Column(
        "blameless", sa.Boolean, nullable=False, default=False
    ),  # failed because of a model or index outage
    sa.Column("warnings", sa.JSON, nullable=False, default=list),
    sa.Column("title", sa.Text, nullable=False, default=""),
    sa.Column("pages", sa.Integer),
    sa.Column("passages", sa.Integer, nullable=False, default=0),
    sa.Column("queued_at", Timestamp, nullable=False),
    sa.Column("parser_version", sa.Integer, nullable=False, server_default="0"),
    sa.Index(None, "status", "queued_at"),
)

passages = sa.Table(
    "passages",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("content_id", sa.ForeignKey("contents.id", ondelete="CASCADE"), nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("page", sa.Integer),
    sa.Column("headings", sa.JSON, nullable=False),
    sa.Column("table_header", sa.Text),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("spans", sa.JSON, nullable=False),  # each line's position on the page
    sa.Column("warning", sa.Text),  # what the parser could not read on this page or in this file
    sa.UniqueConstraint("content_id", "position"),
)

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("path", sa.Text, nullable=False, unique=True),
    sa.Column("collection", sa.Text, nullable=False),
    sa.Column("identity", sa.String, nullable=False),  # the directory's device and inode
    sa.Column("problem", sa.Text),
    sa.Column("scanned_at", Timestamp),
)

connectors = sa.Table(
    "connectors",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),  # also of its collection
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("scope", sa.Text),
    sa.Column("region", sa.Text),
    sa.Column("username", sa.Text),
    sa.Column("encrypted_secret", sa.Text),
    sa.Column("interval_minutes", sa.Integer, nullable=False),
    sa.Column("allow_empty", sa.Boolean, nullable=False, default=False),  # for the requested sync only
    sa.Column("next_sync_at", Timestamp, nullable=False),
    sa.Column("synced_at", Timestamp),
    sa.Column("problem", sa.Text),
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("origin", sa.Text, index=True),
    sa.Column("collection", sa.Text, index=True),
    sa.Column("conversation_id", sa.String, index=True),
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("keeper", sa.String(32), nullable=False, default=""),  # empty for the organisation
    sa.Column("content_id", sa.ForeignKey("contents.id"), nullable=False, index=True),  # the newest version
    sa.Column("live_id", sa.ForeignKey("contents.id"), index=True),  # the version that search sees
    # `content_id` holds the same bytes as `live_id`, for a newer parser.
    sa.Column("reparsing", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("source", sa.Text),
    sa.Column("customs", sa.JSON, nullable=False, default=dict),  # a spreadsheet's date and decimal formats
    sa.Column("watch_id", sa.ForeignKey("watches.id", ondelete="SET NULL"), index=True),
    sa.Column("stamp", sa.String),  # of a watched file or a synced item: changes whenever it does
    sa.Column("url", sa.Text),  # of a synced item
    sa.Column("updated_at", Timestamp, nullable=False),
)

# Index collections: the live one, plus one that is being built for a new embedding model.
shelves = sa.Table(
    "shelves",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("embedder", sa.Text, nullable=False),
    sa.Column("dimensions", sa.Integer, nullable=False),
    sa.Column("live", sa.Boolean, nullable=False),
    sa.Column("wanted_by", sa.String(32)),  # on the next live collection: the process that chose it
)

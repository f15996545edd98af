"""Connected databases."""

import sqlalchemy as sa

from insightflow.db.tables.base import Timestamp, metadata

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),  # case-folded `name`
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("location", sa.Text, nullable=False),
    sa.Column("sealed_url", sa.Text, nullable=False),
    sa.Column("customs", sa.JSON, nullable=False),  # a spreadsheet's date and decimal formats
    sa.Column("file_version", sa.Text, nullable=False),  # of a connected spreadsheet, when it was last read
    sa.Column("document_id", sa.String(32), unique=True),  # set on a spreadsheet that was added as a document
    sa.Column("conversation_id", sa.String(32), index=True),  # set when only that conversation may use it
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("keeper", sa.String(32), nullable=False, default=""),  # empty for the organisation
    sa.Column("writable", sa.Boolean, nullable=False),
    sa.Column("tables", sa.Integer, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),  # incremented to invalidate every process's cache
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("teaching", sa.Text, nullable=False),
    sa.Column("profile", sa.LargeBinary),
    sa.Column(
        "schema_snapshot", sa.Text
    ),  # JSON; NULL for a source of version 0.1.0 that has not been read since
    sa.Column("pending_changes", sa.Integer, nullable=False, server_default="0"),
)

# Names are case-folded, with a row for each way to spell the table. Rows outlive their source, as answers do.
hidden_columns = sa.Table(
    "hidden_columns",
    metadata,
    sa.Column("source_id", sa.String(32), primary_key=True),
    sa.Column("table_name", sa.Text, primary_key=True),
    sa.Column("column_name", sa.Text, primary_key=True),  # empty for the whole table
    sa.Column(
        "revision", sa.Integer, nullable=False
    ),  # of the source, when it was hidden; 0 if it always was
)

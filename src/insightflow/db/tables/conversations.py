"""Conversations, turns, messages and traces."""

import sqlalchemy as sa

from insightflow.db.tables.base import Serial, Timestamp, metadata, now

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("owner", sa.String(32), nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("summary", sa.Text, nullable=False, default=""),
    sa.Column("summarised_to", sa.BigInteger, nullable=False, default=0),  # a message id
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Column("updated_at", Timestamp, nullable=False, default=now),
    sa.Index(None, "owner", "updated_at"),
)


def _conversation_id() -> sa.Column[str]:
    key = sa.ForeignKey("conversations.id", ondelete="CASCADE")
    return sa.Column("conversation_id", sa.String(32), key, nullable=False)


turns = sa.Table(
    "turns",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _conversation_id(),
    sa.Column("owner", sa.String(32), nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("state", sa.String(16), nullable=False),  # open, waiting (for approval) or ended
    sa.Column("rehearsal", sa.Boolean, nullable=False, default=False),
    sa.Column("stop_asked", sa.Boolean, nullable=False, default=False),
    sa.Column("starts", sa.Integer, nullable=False, default=0),
    sa.Column("question", sa.Text),  # the message, rewritten as a standalone question
    sa.Column("status", sa.String(24)),
    sa.Column("score", sa.Float),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Index(None, "conversation_id", "state"),
    sa.Index(None, "state"),
    sa.Index(None, "status", "created_at", "rehearsal", "score"),
    sa.Index(None, "created_at"),
)

# The usage counts of turns whose conversation was deleted. It holds no text.
deleted_turns = sa.Table(
    "deleted_turns",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("conversation_id", sa.String(32), nullable=False),
    sa.Column("owner", sa.String(32), nullable=False),
    sa.Column("rehearsal", sa.Boolean, nullable=False),
    sa.Column("status", sa.String(24)),
    sa.Column("score", sa.Float),
    sa.Column("open_verdict", sa.String(8)),  # of a mark that no admin had reviewed
    sa.Column("created_at", Timestamp, nullable=False, index=True),
    sa.Column("deleted_at", Timestamp, nullable=False, default=now, index=True),
)


def _turn_id() -> sa.Column[str]:
    return sa.Column("turn_id", sa.String(32), sa.ForeignKey("turns.id", ondelete="CASCADE"), nullable=False)


messages = sa.Table(
    "messages",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    _conversation_id(),
    _turn_id(),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("answer", sa.JSON(none_as_null=True)),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Index(None, "conversation_id", "id"),
    sa.Index(None, "turn_id"),
)

events = sa.Table(
    "events",
    metadata,
    _turn_id(),
    sa.Column("n", sa.Integer, nullable=False),
    sa.Column("type", sa.String(24), nullable=False),
    sa.Column("data", sa.Text, nullable=False),  # JSON, streamed as it is stored
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.PrimaryKeyConstraint("turn_id", "n"),
)

marks = sa.Table(
    "marks",
    metadata,
    _turn_id(),
    sa.Column("verdict", sa.String(8), nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("marked_at", Timestamp, nullable=False),
    sa.Column("closed", sa.Boolean, nullable=False, default=False),
    sa.Column("verified", sa.Boolean, nullable=False, default=False),
    sa.Column("golden", sa.Boolean, nullable=False, default=False),
    # The question and source name under which an admin last saved a correction.
    sa.Column("saved_question", sa.Text),
    sa.Column("saved_source", sa.Text),
    sa.PrimaryKeyConstraint("turn_id"),
    sa.Index(None, "closed", "marked_at"),
)

# Intermediate results of a running turn, so that its checkpoints store ids instead of rows.
findings = sa.Table(
    "findings",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _turn_id(),
    sa.Column("data", sa.Text, nullable=False),
    sa.Index(None, "turn_id"),
)

agent_runs = sa.Table(
    "agent_runs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("turn_id", sa.String(32), nullable=False),  # no foreign key: the row outlives its turn
    sa.Column("agent", sa.String(24), nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Index(None, "turn_id"),
    sa.Index(None, "created_at"),
)

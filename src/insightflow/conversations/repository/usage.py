"""Keeps the usage counts of a deleted conversation, without its text."""

import sqlalchemy as sa

from insightflow.db.tables.conversations import agent_runs, deleted_turns, marks, turns


def archive_usage(connection: sa.Connection, conversation_id: str) -> None:
    """Must run in the transaction that deletes the conversation."""
    in_conversation = turns.c.conversation_id == conversation_id
    counts = (
        sa.select(
            *turns.c["id", "conversation_id", "owner", "created_at", "status", "score", "rehearsal"],
            marks.c.verdict.label("open_verdict"),
        )
        .outerjoin_from(turns, marks, (marks.c.turn_id == turns.c.id) & ~marks.c.closed)
        .where(in_conversation)
    )
    connection.execute(deleted_turns.insert().from_select(list(counts.selected_columns.keys()), counts))
    # An error message can quote the question. The empty string still counts as a failure.
    connection.execute(
        agent_runs.update()
        .where(agent_runs.c.turn_id.in_(sa.select(turns.c.id).where(in_conversation)))
        .where(agent_runs.c.error.is_not(None))
        .values(error="")
    )

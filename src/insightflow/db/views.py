"""Views for analytics tools. Their columns are stable across migrations, and contain no user text."""

from typing import Any

import sqlalchemy as sa

from insightflow.db.tables.conversations import agent_runs, deleted_turns, turns
from insightflow.db.tables.evaluation import evaluation_results as results
from insightflow.db.tables.evaluation import evaluation_runs as runs
from insightflow.db.tables.models import model_calls as calls

# Views are recreated only after a migration, so a change here requires one.
VIEWS: dict[str, sa.Select[*tuple[Any, ...]] | sa.CompoundSelect[*tuple[Any, ...]]] = {
    "log_turns": sa.union_all(
        *(
            sa.select(
                table.c.id.label("turn_id"),
                table.c.conversation_id,
                table.c.owner.label("person_id"),
                table.c.created_at.label("asked_at"),
                *table.c["status", "score"],
                table.c.rehearsal.label("is_evaluation"),
            )
            for table in (turns, deleted_turns)
        )
    ),
    "log_agent_runs": sa.select(
        *agent_runs.c["id", "turn_id"],
        agent_runs.c.created_at.label("ended_at"),
        *agent_runs.c["agent", "seconds"],
        agent_runs.c.error.is_not(None).label("failed"),
    ),
    "log_model_calls": sa.select(
        *calls.c["id", "turn_id"],
        calls.c.caller_id.label("person_id"),
        calls.c.at.label("ended_at"),
        *calls.c["agent", "model", "temperature"],
        *calls.c["prompt_tokens", "cached_tokens", "completion_tokens", "seconds"],
        calls.c.error.is_not(None).label("failed"),
    ),
    "log_evaluation_runs": sa.select(
        runs.c.id.label("run_id"),
        runs.c.owner.label("person_id"),
        runs.c.created_at.label("started_at"),
        *runs.c["name", "threshold", "total", "done", "passed"],
        runs.c.error.is_not(None).label("failed"),
    ),
    "log_evaluation_results": sa.select(
        *results.c["run_id", "position", "passed"],
        results.c.answer["status"].as_string().label("status"),
        results.c.answer["score"].as_float().label("score"),
        results.c.answer["usage"]["seconds"].as_float().label("seconds"),
    ),
}


def create_views(connection: sa.Connection) -> None:
    is_sqlite = connection.dialect.name == "sqlite"
    for name, query in VIEWS.items():
        if is_sqlite:  # on PostgreSQL, DROP would discard the privileges granted on the view
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        connection.execute(sa.schema.CreateView(query, name, or_replace=not is_sqlite))

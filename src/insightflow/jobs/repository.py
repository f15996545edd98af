"""Queries on DBOS's workflow table, on PostgreSQL."""

import sqlalchemy as sa


def list_dead_executor_ids(connection: sa.Connection) -> list[str]:
    """Returns the ids of the processes that have pending jobs and no heartbeat row."""
    query = sa.text(
        "SELECT DISTINCT executor_id FROM dbos.workflow_status "
        "WHERE status = 'PENDING' AND executor_id NOT IN (SELECT id FROM processes)"
    )
    return list(connection.scalars(query))


def get_unlocked_jobs(connection: sa.Connection) -> dict[str, str | None]:
    """Maps the id of each pending job that holds no lock to its queue name."""
    query = sa.text(
        "SELECT workflow_uuid, queue_name FROM dbos.workflow_status WHERE status = 'PENDING' "
        "AND NOT EXISTS (SELECT FROM locks WHERE starts_with(workflow_uuid, locks.name || ':'))"
    )
    return {row.workflow_uuid: row.queue_name for row in connection.execute(query)}

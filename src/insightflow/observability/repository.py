"""Queries for the health check and the backlog metric."""

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.actions import actions
from insightflow.db.tables.conversations import turns
from insightflow.db.tables.documents import contents

_UNFINISHED_STATES = {
    "turns": (turns.c.state, ("open", "waiting")),
    "actions": (actions.c.status, ("pending", "approved", "running")),
    "documents": (contents.c.status, ("pending", "reading", "searchable")),
}


def is_store_reachable(store: Store) -> bool:
    try:
        with store.read() as connection:
            return bool(connection.scalar(sa.select(1)))
    except sa.exc.DBAPIError, sa.exc.TimeoutError:
        return False


def count_unfinished_work(store: Store) -> dict[tuple[str, str], int]:
    """Returns the row count by kind and state."""
    backlog: dict[tuple[str, str], int] = {}
    with store.read() as connection:
        for kind, (column, states) in _UNFINISHED_STATES.items():
            query = sa.select(column, sa.func.count()).where(column.in_(states)).group_by(column)
            counts = dict(connection.execute(query).all())
            backlog |= {(kind, state): counts.get(state, 0) for state in states}
    return backlog

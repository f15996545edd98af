"""The append-only audit log of changes to actions, users and grants."""

import sqlalchemy as sa
from pydantic import JsonValue

from insightflow.db.tables.actions import audit_log
from insightflow.db.tables.base import now

SYSTEM = "insightflow"


def record_event(
    connection: sa.Connection,
    actor: str,
    event: str,
    action_id: str | None = None,
    version: int | None = None,
    /,
    **detail: JsonValue,
) -> None:
    """Writes on `connection`, so that the entry commits atomically with the change that it describes."""
    connection.execute(
        audit_log.insert().values(
            at=now(), actor=actor, event=event, action_id=action_id, version=version, detail=detail
        )
    )

"""Queries on the audit log."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import is_action_withheld
from insightflow.db.tables.actions import actions, audit_log
from insightflow.db.tables.people import people
from insightflow.schemas.actions import AuditEntry
from insightflow.schemas.answers import WITHHELD


def list_audit_entries(
    connection: sa.Connection,
    caller: Caller,
    *,
    action_id: str | None,
    after: int,
    before: int | None,
    newest_first: bool,
    limit: int,
) -> list[AuditEntry]:
    """The detail of an action that is withheld from `caller` is redacted."""
    actor_name = sa.func.coalesce(people.c.name, audit_log.c.actor).label("actor_name")
    query = (
        sa.select(audit_log, actor_name, is_action_withheld(caller).label("withheld"))
        .outerjoin_from(audit_log, people, people.c.id == audit_log.c.actor)
        .outerjoin(actions, actions.c.id == audit_log.c.action_id)
        .where(audit_log.c.id > after)
        .order_by(audit_log.c.id.desc() if newest_first else audit_log.c.id)
        .limit(limit)
    )
    if before is not None:
        query = query.where(audit_log.c.id < before)
    if action_id:
        query = query.where(audit_log.c.action_id == action_id)
    return [
        AuditEntry.model_validate({**row, "detail": {"summary": WITHHELD}} if row["withheld"] else row)
        for row in connection.execute(query).mappings()
    ]

"""Queries on the attempts to execute an action."""

from dataclasses import asdict, dataclass
from typing import Literal

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import is_action_withheld
from insightflow.db.store import Store
from insightflow.db.tables.actions import action_attempts, actions


@dataclass(frozen=True)
class AttemptResult:
    status: Literal["started", "done", "partly_done", "failed", "outcome_unknown"]
    sentence: str  # describes the success or the failure
    file: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.status in ("done", "partly_done")


def get_attempts(connection: sa.Connection, action_id: str) -> dict[tuple[int, int], AttemptResult]:
    """Return the results by part index and attempt number, in order of attempt number."""
    query = action_attempts.select().where(action_attempts.c.action_id == action_id)
    rows = connection.execute(query.order_by(action_attempts.c.number))
    return {(row.part, row.number): AttemptResult(row.status, row.sentence, row.file) for row in rows}


def save_attempt(
    connection: sa.Connection, store: Store, action_id: str, part: int, number: int, result: AttemptResult
) -> None:
    """A `started` result is a plain INSERT, so a second start of the same attempt raises."""
    values = {"action_id": action_id, "part": part, "number": number, **asdict(result)}
    if result.status == "started":
        connection.execute(action_attempts.insert().values(values))
    else:
        connection.execute(store.upsert(action_attempts, **values))


def list_withheld_files(connection: sa.Connection, caller: Caller) -> set[str]:
    """Return the outbox files of `caller` that were last written by an action that is now withheld."""
    query = (
        sa.select(action_attempts.c.file, is_action_withheld(caller).label("withheld"))
        .join_from(action_attempts, actions)
        .where(action_attempts.c.file.is_not(None), actions.c.proposed_by == caller.id)
        .order_by(actions.c.created_at)
    )
    latest = {row.file: row.withheld for row in connection.execute(query)}
    return {name for name, is_withheld in latest.items() if is_withheld}

"""Moves an action to a final status, and resumes the turn that waits for it."""

import logging
from collections.abc import Sequence

from pydantic import JsonValue

from insightflow.actions import authorization
from insightflow.actions.repository import actions
from insightflow.auth.repository import audit
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.errors import Refused
from insightflow.jobs.kinds import TURN_JOB
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.actions import Action, ActionStatus

log = logging.getLogger(__name__)

WITHDRAWN = "Withdrawn, so nothing was done."
_EXPIRED = (
    "The approval expired before it was carried out, so nothing was done. Ask again if you still want it."
)


class ActionLifecycle:
    def __init__(self, store: Store, jobs: JobQueue) -> None:
        self._store, self._jobs = store, jobs

    def finalize_action(
        self,
        action: Action,
        status: ActionStatus,
        outcome: str,
        *,
        actor_id: str | None = None,
        files: Sequence[str] = (),
        notify_turn: bool = True,
        **detail: JsonValue,
    ) -> bool:
        """Set a final `status`. Return False if the stored action has changed since `action` was read."""
        turn_id = action.turn_id if notify_turn else None
        with self._store.write() as connection:
            if not actions.update_if_unchanged(
                connection,
                action,
                status=status,
                outcome=outcome,
                files=list(files),
                decided_by=actor_id or action.decided_by,
                unreported=turn_id is not None,
            ):
                return False
            actions.replace_files(connection, action.id, {})
            actor = actor_id or audit.SYSTEM
            audit.record_event(
                connection, actor, status, action.id, action.version, outcome=outcome, **detail
            )
        if turn_id:
            self.resume_turn(turn_id)
        return True

    def expire_action(self, action: Action) -> None:
        self.finalize_action(action, "expired", _EXPIRED)

    def withdraw_if_unauthorized(self, action: Action) -> None:
        try:
            with self._store.read() as connection:
                authorization.authorize_requester(connection, action)
        except Refused as error:
            self.finalize_action(action, "withdrawn", f"{WITHDRAWN} {error.message}")

    def withdraw_unauthorized_actions(self) -> None:
        with self._store.read() as connection:
            pending = actions.list_pending_actions(connection)
        for action in pending:
            self.withdraw_if_unauthorized(action)

    def resume_turn(self, turn_id: str) -> None:
        """`unreported` is cleared after the job is submitted, so the sweep retries after a crash or error."""
        try:
            self._jobs.submit(TURN_JOB, turn_id, attempt=new_id())
        except Exception:
            log.exception("Could not report an action's outcome to turn %s", turn_id)
            return
        with self._store.write() as connection:
            actions.mark_reported(connection, turn_id)

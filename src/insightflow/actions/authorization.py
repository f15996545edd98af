"""Authorization: who may approve an action, and whether its requester still has the required grants."""

from collections.abc import Iterator

import sqlalchemy as sa

from insightflow.actions.repository.actions import VisibleActionRow, find_visible_action, is_authorized
from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import list_users_with_role, load_caller
from insightflow.errors import Refused
from insightflow.schemas.actions import Action, Preview
from insightflow.schemas.answers import WITHHELD


def redact_action(caller: Caller, row: VisibleActionRow) -> Action:
    """Return the action as `caller` may see it."""
    action = row.action.model_copy()
    if action.status == "pending":
        action.cannot_approve = get_approval_error(caller, row)
    if row.is_withheld:
        action.payload, action.preview, action.files = {}, Preview(summary=WITHHELD), []
        if action.outcome and action.status != "withdrawn":  # an outcome can name recipients and tables
            action.outcome = WITHHELD
    return action


def get_approval_error(caller: Caller, row: VisibleActionRow, *, editing: bool = False) -> str | None:
    """Return why `caller` may not approve, or None. An editor counts as an author, like the requester."""
    if not (caller.is_admin or caller.is_approver):
        return "An approver or an admin must approve this."
    if row.needs_second_person and (editing or caller.id in (row.action.proposed_by, *row.editors)):
        return "Someone who neither asked for this nor edited it must approve it."
    return None


def iter_approvers(connection: sa.Connection, action_id: str) -> Iterator[Caller]:
    for user in list_users_with_role(connection, "admin", "approver"):
        caller = Caller(user.id, user.role == "admin", user.role == "approver", email=user.email)
        if _may_approve(connection, caller, action_id):
            yield caller


def require_approver(connection: sa.Connection, caller: Caller, action_id: str) -> None:
    """Raise `Refused` if no user may approve the action, since it could only expire."""
    if not (_may_approve(connection, caller, action_id) or any(iter_approvers(connection, action_id))):
        raise Refused(
            "Nobody could approve this. It needs an approver or an admin, other than you, "
            "who may use all that it draws on."
        )


def authorize_requester(connection: sa.Connection, action: Action) -> Caller:
    """Return the requester, or raise `Refused`. An action runs with their grants, never the approver's."""
    caller = load_caller(connection, action.proposed_by)
    if not is_authorized(connection, caller, action):
        raise Refused("Whoever asked for it may no longer do this, or use what it draws on.")
    return caller


def _may_approve(connection: sa.Connection, caller: Caller, action_id: str) -> bool:
    row = find_visible_action(connection, caller, action_id)
    return row is not None and not row.is_withheld and get_approval_error(caller, row) is None

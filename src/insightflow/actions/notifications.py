"""Emails that InsightFlow sends to its own users, without an approval."""

import logging

from insightflow.actions import authorization
from insightflow.actions.kinds.base import Attempt
from insightflow.actions.kinds.email import Email, EmailKind
from insightflow.actions.repository.actions import mark_announced
from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import get_user_names
from insightflow.db.store import Store
from insightflow.errors import InsightFlowError
from insightflow.settings import Settings

log = logging.getLogger(__name__)


def notify_approvers(settings: Settings, store: Store, mail: EmailKind, action_id: str) -> None:
    """The email has none of the action's content and no approval link."""
    if not (settings.smtp_url and settings.public_url):
        return
    with store.write() as connection:
        action = mark_announced(connection, action_id)
        if action is None:
            return
        requester = get_user_names(connection, [action.proposed_by])[action.proposed_by]
        approvers = [
            user
            for user in authorization.iter_approvers(connection, action_id)
            if user.id != action.proposed_by
        ]
    body = (
        f"{requester} asks for approval of an action: {action.kind.replace('_', ' ')}.\n\n"
        f"Sign in to see it and decide: {settings.public_url}/approvals/\n"
    )
    for approver in approvers:
        send_notice(settings, mail, approver, action_id, "An action waits for approval", body)


def send_notice(settings: Settings, mail: EmailKind, user: Caller, key: str, subject: str, body: str) -> bool:
    """Make one attempt, and return whether it succeeded. `key` identifies what the notice is about."""
    if not (settings.smtp_url and user.email):
        return False
    attempt = Attempt(f"{key}-{user.id}", user, None, {}, begin=lambda: None)
    try:
        mail.execute(Email(to=[user.email], subject=subject, body=body), attempt)
    except InsightFlowError as error:  # the web app shows the same state
        log.warning("Could not send the notice %s: %s", attempt.key, error.message)
        return False
    return True

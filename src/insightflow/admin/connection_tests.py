"""Connection tests for the mail server and webhooks."""

from pydantic import JsonValue

from insightflow.actions.service import ActionService
from insightflow.auth.callers import Caller
from insightflow.schemas.actions import Action


def send_mail(caller: Caller, actions: ActionService, to: str, wait: float) -> Action:
    body = "An admin sent this to check that InsightFlow can send mail. It needs no reply."
    return _run_test_action(
        caller, actions, "email", {"to": [to], "subject": "A test from InsightFlow", "body": body}, wait
    )


def send_webhook(caller: Caller, actions: ActionService, endpoint: str, wait: float) -> Action:
    return _run_test_action(
        caller, actions, "webhook", {"endpoint": endpoint, "body": {"type": "insightflow.test"}}, wait
    )


def _run_test_action(
    caller: Caller, actions: ActionService, kind: str, payload: dict[str, JsonValue], wait: float
) -> Action:
    """Requesting the test counts as its approval, also in the audit log."""
    caller.require_admin("send a test")
    action = actions.propose_action(caller, kind, payload)
    actions.approve_action(caller, action.id, action.version)
    return actions.get_action(caller, action.id, wait=wait)

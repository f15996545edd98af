import pytest
from standardwebhooks import Webhook

from insightflow.auth.callers import OWNER

PAYLOAD = {"endpoint": "crm", "body": {"text": "Grüße", "n": 1}}


@pytest.fixture
def stack(build_stack):
    return build_stack(delivery_seconds=1)


@pytest.fixture(autouse=True)
def secret(stack, webhook_receiver):
    return stack.actions.directory.set_endpoint(OWNER, "CRM", webhook_receiver.url).secret


def test_a_webhook_is_signed_and_retried_under_one_id(stack, webhook_receiver, secret):
    webhook_receiver.statuses = [503, None]
    action = stack.propose("webhook", PAYLOAD)
    assert webhook_receiver.received == [] and "s3cret" not in action.model_dump_json()

    assert stack.approve(action).outcome == "Delivered the webhook to CRM."

    assert [Webhook(secret).verify(d.raw, d.headers) for d in webhook_receiver.received] == [
        PAYLOAD["body"]
    ] * 3
    assert len({delivery.headers["webhook-id"] for delivery in webhook_receiver.received}) == 1
    attempts = stack.actions.audit.list_entries(OWNER, action_id=action.id)[2:-1]
    assert [entry.detail["status"] for entry in attempts] == ["failed", "outcome_unknown", "done"]


def test_only_a_2xx_is_success_and_no_redirect_is_followed(stack, webhook_receiver):
    for statuses, expected in [
        ([500, 429, 500], "failed"),
        ([400], "failed"),
        ([307], "failed"),
        ([504, 400], "outcome_unknown"),
    ]:
        webhook_receiver.received.clear()
        webhook_receiver.statuses = list(statuses)
        assert stack.run_action("webhook", PAYLOAD).status == expected
        assert [delivery.path for delivery in webhook_receiver.received] == ["/hook/s3cret-path"] * len(
            statuses
        )


def test_a_webhook_is_not_sent_to_a_url_that_was_set_after_its_preview(stack, webhook_receiver):
    action = stack.propose("webhook", PAYLOAD)
    stack.actions.directory.set_endpoint(OWNER, "crm", f"{webhook_receiver.url}/other")

    failed = stack.approve(action)

    assert failed.status == "failed"
    assert webhook_receiver.received == []
    assert "another URL" in failed.outcome

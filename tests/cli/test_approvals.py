import io

import pytest

from insightflow.cli.approvals import prompt_for_decision
from insightflow.client import Client
from insightflow.settings import Settings
from tests.support.actions import (
    EMAIL_PAYLOAD,
    MailServer,
    WebhookReceiver,
    create_email_draft,
    script_actions,
)


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def settings(tmp_path, scripted, mail):
    return Settings(home=tmp_path / "home", smtp_url=mail.url, **scripted.settings)


def propose_action(server, kind, payload):
    return server.call("POST", "actions", json={"kind": kind, "payload": payload})["id"]


def test_actions_are_listed_edited_approved_and_rejected(cli, server, mail, scripted):
    script_actions(scripted, create_email_draft("finance"))
    cli.run("contacts", "add", "finance", "finance@example.com")
    ask_output = cli.run("ask", "Email finance: the van is booked").stdout
    (first,) = [action["id"] for action in cli.run_json("approvals")]
    second = propose_action(server, "email", EMAIL_PAYLOAD)
    assert "To: finance@example.com" in ask_output
    assert f"insightflow approvals approve {first}" in ask_output

    edited = cli.run("approvals", "edit", first, "--set", "to=a@example.com, b@example.com").stdout
    assert f"approve {first} --version 2" in edited
    assert "at version 2" in cli.run("approvals", "approve", first, status=1).stderr
    done = cli.run_json("approvals", "approve", first, "--version", "2", "--set", "subject=2027")
    rejected = cli.run("approvals", "reject", second, "--reason", "No").stdout

    assert done["status"] == "done"
    assert rejected == "Rejected, so nothing was done. Reason: No\n"
    assert [(m.recipients, m.message["Subject"]) for m in mail.received] == [
        (["a@example.com", "b@example.com"], "2027")
    ]


def test_at_a_terminal_an_action_is_edited_and_then_approved(server, mail, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("edit\nbdoy=x\nedit\nbody=Goodbye\napprove\n"))

    with Client(server.url, server.token) as client:
        assert prompt_for_decision(client, client.actions.propose("email", EMAIL_PAYLOAD)).status == "done"

    assert [item.text for item in mail.received] == ["Goodbye\n"]


def test_webhooks_the_outbox_and_the_audit_log(cli, server, directory):
    with WebhookReceiver() as receiver:
        receiver.statuses = [400]
        assert "whsec_" in cli.run("webhooks", "add", "crm", receiver.url).stdout
        hook = propose_action(server, "webhook", {"endpoint": "crm", "body": {}})
        assert "answered HTTP 400" in cli.run("approvals", "approve", hook, status=1).stdout
    file = propose_action(server, "file", {"name": "a.txt", "content": "text"})
    server.call("POST", f"hitl/{file}/approve", json={"version": 1})

    cli.run("outbox", "a.txt")
    cli.run("audit", "--export", "audit.csv")

    assert (directory / "a.txt").read_text() == "text"
    assert "owner,Owner,webhook_set" in (directory / "audit.csv").read_text()
    assert "Saved a.txt in the outbox." in cli.run("audit", "--action", file).stdout

"""Schedules that are drafted in chat, and managed through the client and the command line."""

import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from insightflow.cli.schedules import schedules
from insightflow.client import Client
from insightflow.db.tables.base import now
from tests.support.actions import create_email_draft, run_sql
from tests.support.people import register_user

SCHEDULED = {"type": "scheduled", "actions": []}
TODAY = now().astimezone().date()
MONDAY = TODAY - timedelta(days=TODAY.weekday())
LAST_MONDAY = MONDAY - timedelta(weeks=1)
REVENUE_SQL = f"SELECT SUM(amount) AS revenue FROM sales WHERE day >= '{LAST_MONDAY}' AND day < '{MONDAY}'"
DRAFT = {
    "type": "recurring",
    "replaces": None,
    "result": 1,
    "to": ["finance"],
    "endpoint": None,
    "cron": "0 8 * * MON",
    "time_zone": "Europe/Paris",
    "attachment": None,
    "condition": None,
    "dates": {str(LAST_MONDAY): "week", str(MONDAY): "week"},
    "title": "Weekly revenue",
}


@pytest.fixture(scope="module")
def site(model_and_server, tmp_path_factory):
    model, server = model_and_server
    path = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    run_sql(path, "CREATE TABLE sales (day DATE, amount INTEGER)")
    run_sql(path, f"INSERT INTO sales VALUES ('{LAST_MONDAY}', 45), ('{MONDAY}', 12)")
    server.connect("shop", path)
    server.call("PUT", "contacts/finance", json={"addresses": ["finance@example.com"]})
    return model, register_user(server, "Ana", "admin")


def ask_about_result(site, message, *replies, conversation_id=None):
    model, user = site
    if conversation_id is None:
        conversation_id = user.call("POST", "conversations")["id"]
        query = {"source": "shop", "sql": REVENUE_SQL}
        user.call("POST", f"conversations/{conversation_id}/queries", json=query)
    model.queue_route(intent="action")
    for reply in replies:
        model.reply(reply)
    return user.ask(message, conversation_id=conversation_id)


def test_a_result_is_scheduled_with_relative_dates_and_then_corrected(site):
    first = ask_about_result(site, "Send this to finance each Monday", SCHEDULED, DRAFT)
    [action] = first["actions"]
    assert action["payload"]["to"] == ["finance@example.com"]
    assert "'{{today/w-1w}}'" in action["payload"]["sql"]

    correction = DRAFT | {"replaces": 1, "cron": "0 9 * * MON"}
    second = ask_about_result(site, "At 9", SCHEDULED, correction, conversation_id=first["conversation_id"])

    assert "at 09:00 on Monday (Europe/Paris)" in second["actions"][0]["preview"]["summary"]
    assert site[1].call("GET", f"actions/{action['id']}")["status"] == "withdrawn"


def test_an_alert_looks_up_its_value_and_is_delivered_in_the_app_without_a_mail_server(site):
    model, user = site
    condition = {"column": "revenue", "operator": "<", "threshold": 30}
    model.queue_route(intent="question", sources=["shop"], lookup="Revenue last week?", then_act=True)
    model.reply(REVENUE_SQL).reply(SCHEDULED)
    model.reply(DRAFT | {"type": "alert", "to": ["me"], "condition": condition})

    [action] = user.ask("Let me know if a week brings in under 30")["actions"]

    assert action["preview"]["summary"].startswith("Alert Ana in the app when revenue is below 30")


@pytest.mark.parametrize(
    ("changes", "question"),
    [
        ({"to": ["stranger@example.com"]}, "Who should get it?"),
        ({"dates": {}}, "Which period should each run cover?"),
        ({"cron": "Mondays"}, "When should it run"),
        ({"type": "alert"}, "Which value should I check"),
    ],
)
def test_a_draft_that_is_invalid_twice_becomes_a_question(site, changes, question):
    answer = ask_about_result(site, "Send this regularly", SCHEDULED, DRAFT | changes, DRAFT | changes)
    assert question in answer["text"]
    assert answer["actions"] == []


def test_a_request_that_was_mistaken_for_a_schedule_is_drafted_once(site):
    email = {"actions": [create_email_draft("finance", result=1)]}
    answer = ask_about_result(site, "Send this to finance", SCHEDULED, DRAFT | {"type": "now"}, email)
    assert [action["kind"] for action in answer["actions"]] == ["email"]


def test_the_command_line_manages_a_schedule(site, monkeypatch):
    _, user = site
    monkeypatch.setenv("INSIGHTFLOW_URL", user.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", user.token)

    def run_command(*arguments):
        return CliRunner().invoke(schedules, arguments, catch_exceptions=False).stdout

    options = ["--title", "Low", "--cron", "0 8 * * *", "--to", user.email, "--period", "week"]
    action = json.loads(
        run_command("add", "shop", REVENUE_SQL, *options, "--alert", "revenue < 30", "--json")
    )
    with Client(user.url, user.token) as client:
        client.actions.approve(action["id"], 1, wait=60)
    assert "revenue is below 30" in run_command("show", action["id"])
    assert "Nothing has been delivered" in run_command("messages", action["id"])
    assert "Paused by Ana." in run_command("pause", action["id"])
    assert "Next run" in run_command("resume", action["id"])
    run_command("delete", action["id"])
    assert "Nothing is scheduled." in run_command("list")

"""Metrics, drafts and dbt import, through the client, the command line, chat and MCP."""

import sqlite3
import sys
from contextlib import closing

import pytest

from insightflow.cli import main
from insightflow.client import Client
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.analysis import ChangeRequest
from insightflow.schemas.databases import Teaching
from tests.support.analyst import SHOP
from tests.support.people import register_user
from tests.support.scripted import CutOff

INCOME = {"name": "income", "table": "orders", "expression": "SUM(total)", "filter": "status = 'paid'"}
CHANGE = {"table": "orders", "column": "orders.staff_id", "current": "2", "baseline": "1", "filter": ""}


def build_metric_draft(name, expression):
    return {"name": name, "description": "", "expression": expression, "date_column": ""}


STAFF_DRAFT = {
    "description": "One employee.",
    "columns": {"age": "In years", "hired": "First day", "last_name": "Such as Okoro", "password": "Secret"},
    "metrics": [build_metric_draft("headcount", "COUNT(*)"), build_metric_draft("payroll", "SUM(pay)")],
}


@pytest.fixture(scope="module")
def connected_client(model_and_server, tmp_path_factory):
    _, server = model_and_server
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"BEGIN; {SHOP}; COMMIT")
    server.connect("shop", path)
    with Client(server.url, server.token) as client:
        yield client


@pytest.fixture
def client(connected_client):
    tables = {"staff": {"columns": {"age": {"description": "By an admin."}}}}
    connected_client.sources.teach("shop", Teaching(metrics=[INCOME], tables=tables))
    return connected_client


@pytest.fixture
def run_command(model_and_server, monkeypatch, capsys):
    monkeypatch.setenv("INSIGHTFLOW_URL", model_and_server[1].url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", model_and_server[1].token)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["insightflow", *map(str, arguments)])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr()

    return run_command


def test_a_draft_is_validated_and_saves_nothing(model_and_server, client):
    model, saved = (
        model_and_server[0].reply({"tables": {"staff": STAFF_DRAFT}}),
        client.sources.teaching("shop"),
    )

    proposal = client.sources.draft_teaching("shop", ["staff"])

    assert proposal.additions.model_dump(exclude_defaults=True) == {
        "tables": {
            "staff": {"description": "One employee.", "columns": {"hired": {"description": "First day"}}}
        },
        "metrics": [{"name": "headcount", "table": "staff", "expression": "COUNT(*)"}],
    }
    assert proposal.warnings == ["The metric “payroll” was left out. There is no column named pay in staff."]
    assert "password" not in str(model.requests[-1])
    assert client.sources.teaching("shop") == saved


def test_the_draft_command_covers_every_table_despite_a_failed_call(model_and_server, client, run_command):
    reply = {"tables": {"staff": STAFF_DRAFT}}
    model, request_count = model_and_server[0], len(model_and_server[0].requests)
    model.reply(*[lambda prompt: reply if "TABLE staff" in prompt else CutOff("{")] * 3)

    output = run_command("draft", "shop", "--accept")

    assert "".join(model.prompts[request_count:]).count("CREATE TABLE") == 8
    assert "cut off" in output.err
    assert client.sources.query("shop", "SELECT METRIC('headcount') FROM staff").rows == [[3]]


def test_a_dbt_preview_can_be_merged_from_its_yaml(client, run_command, tmp_path):
    (tmp_path / "schema.yml").write_text("models: [{name: stores, description: A shop.}, {name: vans}]")
    (tmp_path / "profiles.yml").write_text("never: [read")

    output = run_command("import-dbt", "shop", tmp_path)
    assert "vans" in output.err
    assert "stores" not in client.sources.teaching("shop").tables

    (tmp_path / "additions.yaml").write_text(output.out)
    run_command("teach", "shop", tmp_path / "additions.yaml", "--merge")
    assert client.sources.teaching("shop").tables.keys() == {"staff", "stores"}


def test_a_change_analysis_takes_a_metric_by_name(client):
    analysis = client.sources.explain_change("shop", ChangeRequest(metric="Income", **CHANGE))
    assert analysis.current.value == 25
    assert "The metric “income”" in analysis.text


def test_a_why_question_cannot_replace_the_formula(model_and_server, client):
    drafts = [CHANGE | {"metric": metric, "claim": "none"} for metric in ("SUM(total)", "METRIC('income')")]
    model = model_and_server[0].queue_route("why", sources=["shop"]).reply(*drafts)
    answer = client.ask("Why does income differ between the first two employees?")
    assert "Set metric to METRIC('income')" in model.prompts[-1]
    assert "The metric “income”" in answer.text


def test_a_report_names_its_metric(model_and_server, client):
    model = model_and_server[0].queue_route("report", sources=["shop"])
    section = {"heading": "Earnings", "question": "What did we earn?", "source": "shop"}
    model.reply_when("", "We earned 74.").reply_when(
        "read-only SQL query", "SELECT METRIC('income') FROM orders"
    )
    model.reply_when(
        "You plan a report", {"title": "Earnings", "pages": 0, "words": 0, "sections": [section]}
    )

    answer = client.ask("Write a report on earnings")

    [section] = client.reports.get(answer.report_id).sections
    assert section.query.rows == [[74]]
    assert "It uses the metric “income”." in section.notes


def test_mcp_lists_and_computes_metrics(client):
    def call_tool(name, **arguments):
        reply = client.mcp("tools/call", {"name": name, "arguments": {"source": "shop", **arguments}})
        return reply["result"]["structuredContent"]

    assert call_tool("describe_source")["metrics"][0]["name"] == "income"
    assert call_tool("run_query", sql="SELECT METRIC('income') FROM orders")["rows"] == [[74]]


def test_a_restricted_user_gets_only_the_metrics_and_rows_of_their_grant(model_and_server, client):
    server, user = model_and_server[1], register_user(model_and_server[1], "Ana")
    age = {"name": "mean age", "table": "staff", "expression": "AVG(age)"}
    client.sources.merge_teaching("shop", Teaching(metrics=[age]))
    rules = {"orders": {"row_filter": "staff_id = 3"}, "staff": {"hidden_columns": ["age"]}}
    server.call(
        "POST", "grants", json={"kind": "database", "name": "shop", "person": user.id, "tables": rules}
    )

    with Client(server.url, user.token) as restricted:
        assert [metric.name for metric in restricted.sources.catalogue("shop").metrics] == ["income"]
        assert restricted.sources.query("shop", "SELECT METRIC('income') FROM orders").rows == [[13]]
        with pytest.raises(InvalidInput, match="names no metric"):
            restricted.sources.query("shop", "SELECT METRIC('mean age') FROM staff")
        with pytest.raises(Refused):
            restricted.sources.draft_teaching("shop")

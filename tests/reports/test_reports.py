"""Reports from end to end, on one server."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from insightflow.cli.reports import reports as report_commands
from insightflow.client import Client
from insightflow.errors import InsightFlowError, NotFound, Refused
from tests.support.people import register_user
from tests.support.reports import script_report
from tests.support.shop import COUNT, POLICY, create_shop

BY_COUNTRY = "SELECT country, COUNT(*) AS customer_count FROM customers GROUP BY country ORDER BY country"
FIRST_NAME = "SELECT name FROM customers WHERE id = 1"


@pytest.fixture
def site(model_and_server, tmp_path):
    """A database of its own, and a report on it with two sections."""
    model, server = model_and_server
    path = create_shop(tmp_path)
    server.connect("shop", path)
    script_report(
        model, ("Countries", "shop", "Customers per country?"), ("First", "shop", "Who is customer 1?")
    )
    model.reply(BY_COUNTRY, FIRST_NAME)
    with Client(server.url, server.token) as client:
        answer = client.ask("Write a report on our customers")
        assert answer.status == "answered", answer.text
        model.requests.clear()
        yield SimpleNamespace(
            model=model, server=server, client=client, path=path, answer=answer, id=answer.report_id
        )
        for source in server.call("GET", "sources"):
            server.call("DELETE", f"sources/{source['name']}")


def execute_sql(site, sql):
    with closing(sqlite3.connect(site.path)) as database:
        database.executescript(sql)


def revise_report(site, *edits, queries=()):
    site.model.reply({"edits": list(edits)}, *queries)
    return site.client.reports.revise(site.id, "Change it")


def test_a_report_is_stored_with_its_queries(site):
    report = site.client.reports.get(site.id)
    assert [section.text for section in report.sections] == [
        "The first row is France with 2.",
        "The first row is Alder.",
    ]
    assert report.summary == "These are the findings."
    assert report.list_queries() == site.answer.queries
    assert site.model.auxiliary["summary"].requests == []


def test_a_follow_up_drops_a_chart_with_one_model_call(site):
    site.model.queue_route("revise_report", follow_up=True)
    site.model.reply({"edits": [{"action": "display", "section": 1, "display": "none"}]})
    answer = site.client.ask("Drop the chart", conversation_id=site.answer.conversation_id)
    assert answer.report_id == site.id
    [prompt] = site.model.prompts
    assert "Section 1, Countries, with chart 1" in prompt
    assert "France" not in prompt
    assert site.client.reports.get(site.id).sections[0].display == "none"


def test_a_new_section_leaves_the_others_as_they_were(site):
    before = site.client.reports.get(site.id)
    execute_sql(site, "DELETE FROM customers WHERE id = 2")
    revise_report(
        site,
        {"action": "add", "heading": "Total", "source": "shop", "question": "How many?"},
        queries=[COUNT],
    )
    *kept, added = site.client.reports.get(site.id).sections
    assert kept == before.sections
    assert added.query.rows == [[2]]


def test_an_unanswered_section_says_so(site):
    site.model.reply_when("Moon sales?", "NONE")
    answer = revise_report(
        site, {"action": "add", "heading": "Moon", "source": "shop", "question": "Moon sales?"}
    )
    assert answer.status == "unsure"
    assert (
        site.client.reports.get(site.id).sections[-1].text.startswith("This section could not be answered.")
    )


def test_a_refresh_rewrites_only_what_changed(site):
    site.client.reports.refresh(site.id)
    assert site.model.prompts == []

    site.server.call("PATCH", "sources/shop", json={"name": "store"})
    execute_sql(site, "INSERT INTO customers VALUES (4, 'Dogwood', 'France')")
    report = site.client.reports.refresh(site.id)
    assert [section.text for section in report.sections] == [
        "The first row is France with 3.",
        "The first row is Alder.",
    ]
    assert len(site.model.prompts) == 2  # that section, and the summary

    site.server.call("PATCH", "sources/store", json={"name": "outlet"})
    assert site.client.reports.get(site.id).sections[0].query.source == "outlet"


def test_a_refresh_keeps_no_stale_figure(site):
    execute_sql(site, "INSERT INTO customers VALUES (4, 'Dogwood', 'France'), (5, 'Elm', 'France')")
    site.model.reply("France has 2.5.", "France has 2.5.", "There are 77.", "There are 77.")
    report = site.client.reports.refresh(site.id)
    assert report.sections[0].text == "France: 4; Spain: 1."
    assert report.summary == ""


def test_a_failed_refresh_changes_nothing(site):
    before = site.client.reports.get(site.id)
    execute_sql(site, "DELETE FROM customers WHERE id = 2; ALTER TABLE customers DROP COLUMN name")
    with pytest.raises(InsightFlowError):
        site.client.reports.refresh(site.id)
    assert site.client.reports.get(site.id).sections == before.sections


def test_hiding_a_column_withholds_the_report_and_its_revisions(site):
    revision = revise_report(site, {"action": "rename", "section": 0, "text": "Renamed"})
    site.server.call(
        "PUT",
        "sources/shop/teaching",
        json={"tables": {"customers": {"columns": {"name": {"hidden": True}}}}},
    )
    for call in (
        site.client.reports.get,
        site.client.reports.refresh,
        lambda id: list(site.client.reports.export(id)),
    ):
        with pytest.raises(Refused, match="withheld"):
            call(site.id)
    assert site.client.reports.list()[0].withheld
    assert site.client.reports.revise(site.id, "Shorter").status == "blocked"
    assert "Alder" not in site.server.http.get(f"turns/{revision.turn_id}").text


def test_rows_refreshed_under_a_wider_grant_are_withheld_when_it_is_narrowed(site):
    ana = register_user(site.server, "Ana")
    grant = {"kind": "database", "name": "shop", "person": ana.id}
    restricted = grant | {"tables": {"customers": {"row_filter": "country = 'Spain'"}}}
    site.server.call("POST", "grants", json=restricted)
    script_report(site.model, ("Total", "shop", "How many customers?"))
    site.model.reply(COUNT)
    path = f"reports/{ana.ask('Write a report')['report_id']}"
    assert ana.call("GET", path)["sections"][0]["query"]["rows"] == [[1]]
    assert site.server.http.get(path).status_code == 404

    site.server.call("POST", "grants", json=grant | {"unrestricted": True})
    assert ana.call("POST", f"{path}/refresh")["sections"][0]["query"]["rows"] == [[3]]
    site.server.call("POST", "grants", json=restricted)
    assert ana.http.get(path).status_code == 403


def test_a_document_section_is_cited_and_flagged_when_the_document_changes(site):
    site.server.add_document("returns.md", POLICY)
    site.model.reply_when(
        "What is the return period?", "Goods may be returned within 30 days of delivery [1]."
    )
    revise_report(
        site,
        {
            "action": "add",
            "heading": "Returns",
            "source": "returns.md",
            "question": "What is the return period?",
        },
    )
    section = site.client.reports.refresh(site.id).sections[-1]
    assert section.status == "answered"
    assert section.citations[0].quote in POLICY

    site.server.call("DELETE", "documents/returns.md")
    site.server.add_document("returns.md", POLICY.replace("30", "60"))
    report = site.client.reports.refresh(site.id)
    assert report.sections[-1].status == "unsure"
    assert "may be out of date" in report.sections[-1].caveats[-1]


def test_an_email_attaches_the_report(site):
    site.model.queue_route("action", follow_up=True)
    site.model.reply(
        {"actions": [{"kind": "email", "to": ["board@example.com"], "result": 1, "subject": "Review"}]}
    )
    [action] = site.client.ask(
        "Email it to board@example.com", conversation_id=site.answer.conversation_id
    ).actions
    assert site.server.http.get(f"actions/{action.id}/files/report.pdf").content.startswith(b"%PDF")


def test_the_command_line_and_mcp_reach_a_report(site, tmp_path):
    env = {"INSIGHTFLOW_URL": site.server.url, "INSIGHTFLOW_TOKEN": site.server.token}
    result = site.client.mcp("tools/call", {"name": "refresh_report", "arguments": {"report_id": site.id}})
    assert result["result"]["structuredContent"]["version"] == 2
    assert "France with 2" in CliRunner().invoke(report_commands, ["show", site.id], env=env).output
    CliRunner().invoke(report_commands, ["export", site.id, str(tmp_path / "review.md")], env=env)
    assert "| France | 2 |" in (tmp_path / "review.md").read_text()
    CliRunner().invoke(report_commands, ["delete", site.id], env=env)
    with pytest.raises(NotFound):
        site.client.reports.get(site.id)

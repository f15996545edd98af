"""Restricted grants through the API and every feature that reads a source, on both kinds of store."""

import json
from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from insightflow.cli.grants import grants
from insightflow.cli.users import users
from insightflow.db.tables.base import now
from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.llm.chat import Scope
from insightflow.schemas.analysis import ChangeRequest
from insightflow.schemas.answers import COMBINED_SOURCE, WITHHELD
from insightflow.schemas.board import DashboardChange, DashboardFilter, FilterColumn, NewPin
from insightflow.schemas.grants import TableRule
from insightflow.schemas.schedules import ScheduleDefinition
from tests.api.test_mcp import invoke_tool
from tests.support.actions import run_sql
from tests.support.reports import script_report
from tests.support.server import wait_until
from tests.support.user_clients import create_user_with_client, upload_and_wait

DEALS = """
CREATE TABLE deals AS SELECT column1 client, column2 region, column3 closed, column4 amount FROM (VALUES
    ('Alder', 'north', '2025-01-10', 100), ('Alder', 'north', '2025-02-10', 130),
    ('Quince', 'south', '2025-01-12', 5000), ('Quince', 'south', '2025-02-12', 77777))"""
TOTAL = "SELECT SUM(amount) AS total FROM deals"
ROWS = "SELECT * FROM deals"
BY_REGION = {"deals": TableRule(row_filter="region = :user.region")}
SECRETS = ("quince", "south", "77777", "77,777")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site_settings(request):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    return {"database_url": url}


@pytest.fixture(scope="module")
def company(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("crm") / "crm.sqlite"
    run_sql(path, DEALS)
    site.server.connect("crm", path)
    site.scripted.reply_when("", "NOT_FOUND").reply_when("read-only SQL query", TOTAL)
    site.client.groups.create("sales")
    with ExitStack() as stack:
        ana = create_user_with_client(stack, site.server, "Ana")
        bo = create_user_with_client(stack, site.server, "Bo", "approver")
        for user in (ana, bo):
            site.client.groups.add("sales", user.email)
        for kind in ("file", "email"):
            site.client.grants.add("action", kind, everyone=True)
        yield SimpleNamespace(ana=ana, bo=bo)


@pytest.fixture
def ana(site, company):
    site.client.grants.add("database", "crm", group="sales", tables=BY_REGION)
    set_regions(site, company.ana, "north")
    return company.ana


def set_regions(site, user, *regions):
    site.client.people.change(user.email, attributes={"region": regions})


def find_leaks(*values):
    text = json.dumps(values, default=str).lower()
    return [secret for secret in SECRETS if secret in text]


def get_answer_text(user, answer):
    return user.call("GET", f"conversations/{answer.conversation_id}/messages")[-1]["text"]


def test_only_admins_set_attributes(site, ana):
    with pytest.raises(Refused):
        ana.client.people.change(ana.email, attributes={"region": "south"})
    with pytest.raises(InvalidInput, match="built in"):
        site.client.people.change(ana.email, attributes={"groups": "board"})
    assert site.client.people.change(ana.email, attributes={"team": "a"}).attributes["region"] == ["north"]
    assert site.client.people.change(ana.email, attributes={"team": []}).attributes == {"region": ["north"]}


def test_no_filtered_out_value_reaches_a_prompt_or_a_response(site, ana):
    site.client.ask("What is the total amount of deals?")
    assert find_leaks(site.scripted.prompts)
    site.scripted.requests.clear()
    answer = ana.client.ask("What is the total amount of deals?")
    assert answer.queries[0].rows == [[230]]
    assert "Only the rows that you have access to" in answer.text
    assert "Alder" in "".join(site.scripted.prompts)
    responses = [ana.call("GET", path) for path in ("suggestions", f"turns/{answer.turn_id}/trace")]
    export = b"".join(ana.client.sources.export("crm", ROWS))
    assert find_leaks(site.scripted.prompts, answer, responses, export) == []
    assert ana.client.sources.catalogue("crm").tables[0].rows == 2


def test_an_answer_is_withheld_while_access_is_narrower(site, ana):
    set_regions(site, ana, "north", "south")
    wide = ana.client.ask("What is the total amount of deals?")
    set_regions(site, ana, "north")
    narrow = ana.client.ask("What is the total amount of deals?")
    assert get_answer_text(ana, wide) == WITHHELD
    assert find_leaks(ana.http.get(f"turns/{wide.turn_id}/trace").text) == []
    assert get_answer_text(ana, narrow) == narrow.text
    set_regions(site, ana, "north", "south")
    assert get_answer_text(ana, wide) == wide.text
    assert get_answer_text(ana, narrow) == narrow.text


def test_an_additional_excluded_value_narrows_access(site, ana):
    excluding = {"deals": TableRule(row_filter="region NOT IN (:user.region)")}
    site.client.grants.add("database", "crm", group="sales", tables=excluding)
    answer = ana.client.ask("What is the total amount of deals?")
    assert get_answer_text(ana, answer) == answer.text
    set_regions(site, ana, "north", "south")
    assert get_answer_text(ana, answer) == WITHHELD


def test_restricting_a_grant_withholds_its_answers_and_withdraws_its_actions(site, ana):
    assert site.client.grants.add("database", "crm", group="sales").tables == BY_REGION
    site.client.grants.add("database", "crm", group="sales", unrestricted=True)
    answer = ana.client.ask("What is the total amount of deals?")
    action = ana.client.actions.propose("file", {"name": "all.csv", "source": "crm", "sql": ROWS})
    site.client.grants.add("database", "crm", group="sales", tables=BY_REGION)
    assert get_answer_text(ana, answer) == WITHHELD
    assert ana.client.actions.get(action.id).status == "withdrawn"
    assert find_leaks(ana.http.get(f"actions/{action.id}/files/all.csv").text) == []


def test_an_approver_sees_no_rows_beyond_their_own(site, company, ana):
    bo, export = company.bo, {"name": "deals.csv", "source": "crm", "sql": ROWS}
    set_regions(site, bo, "south")
    action = ana.client.actions.propose("file", export)
    with pytest.raises(NotFound):
        bo.client.actions.get(action.id)
    email = {"to": ["bo@example.com"], "subject": "Deals", "body": "Hello"}
    note = ana.client.actions.propose("email", email)
    with pytest.raises(Refused, match="can read more of crm"):
        bo.client.actions.edit(note.id, 1, {"attachments": [export]})
    set_regions(site, bo, "north", "south")
    assert find_leaks(b"".join(bo.client.actions.file(action.id, "deals.csv"))) == []
    assert bo.client.actions.approve(action.id, 1, wait=60).status == "done"


def test_a_restricted_spreadsheet_has_no_passages_and_no_file(site, ana):
    sheet = upload_and_wait(site.server, "leads.csv", "name,region\nAlder,north\nQuince,south\n")
    site.client.grants.add("document", sheet["id"], person=ana.email)
    assert find_leaks(ana.call("POST", "search", json={"query": "Quince"}))
    table = site.client.sources.catalogue(sheet["source"]).tables[0].name
    site.client.grants.add("database", sheet["source"], person=ana.email, tables={table: BY_REGION["deals"]})
    assert find_leaks(ana.call("POST", "search", json={"query": "name region"})) == []
    assert ana.http.get(f"documents/{sheet['id']}/file").status_code == 404
    combined = f"""
        SELECT name, SUM(amount) FROM source_query('crm', $${ROWS}$$) d
        FULL JOIN source_query('{sheet["source"]}', $$SELECT * FROM {table}$$) l
            ON l.name = d.client GROUP BY 1"""
    assert ana.client.sources.query(COMBINED_SOURCE, combined).rows == [["Alder", 230]]
    with pytest.raises(NotFound):
        ana.client.sources.query(COMBINED_SOURCE, f"SELECT * FROM document_table('{sheet['id']}', 1)")
    site.server.call("DELETE", f"documents/{sheet['id']}")


def test_a_shared_dashboard_runs_with_the_viewers_rows(site, ana):
    dashboard = site.client.dashboards.create("Deals")
    site.client.pins.add(NewPin(title="Total", source="crm", sql=TOTAL, dashboard_id=dashboard.id))
    by_client = DashboardFilter(
        name="Client", kind="category", columns=[FilterColumn(table="deals", column="client")]
    )
    site.client.dashboards.change(dashboard.id, DashboardChange(filters=[by_client]))
    site.client.grants.add("dashboard", dashboard.id, person=ana.email)
    assert ana.client.dashboards.refresh(dashboard.id)[0].query.rows == [[230]]
    assert ana.client.dashboards.list_filter_choices(dashboard.id, "Client").values == ["Alder"]


def test_a_schedule_runs_with_its_owners_current_rows(site, ana):
    set_regions(site, ana, "north", "south")
    site.client.grants.add("action", "schedule", everyone=True)
    definition = ScheduleDefinition(
        title="Deals", source="crm", sql=ROWS, cron="0 8 * * *", time_zone="UTC", to=["bo@example.com"]
    )
    action = ana.client.scheduled_queries.propose(definition)
    assert site.client.actions.approve(action.id, 1, wait=60).status == "done"
    set_regions(site, ana, "north")
    site.app.services.scheduled_queries.runner.submit_due_runs(now() + timedelta(days=1))
    [run] = wait_until(
        lambda: [run for run in site.client.scheduled_queries.list_runs(action.id) if run.status != "pending"]
    )
    delivery = site.client.actions.get(run.action_id)
    assert "Alder" in json.dumps(delivery.payload)
    assert find_leaks(delivery) == []


def test_a_change_analysis_and_an_overview_read_the_filtered_rows(site, ana):
    analyses, scope = site.app.services.analyses, Scope(ana.caller)
    request = ChangeRequest(table="deals", metric="SUM(amount)", column="closed", current="2025-02")
    analysis = analyses.explain_change(scope, "crm", request)
    assert analysis.change == 30
    assert find_leaks(analysis, analyses.build_overview(scope, "crm")) == []


def test_a_report_is_withheld_if_it_was_refreshed_under_wider_access(site, ana):
    script_report(site.scripted, ("Deals", "crm", "What is the total amount of deals?"))
    ana.client.ask("Write a report on deals")
    [info] = ana.client.reports.list()
    assert ana.client.reports.get(info.id).list_queries()[0].rows == [[230]]
    set_regions(site, ana, "north", "south")
    ana.client.reports.refresh(info.id)
    set_regions(site, ana, "north")
    with pytest.raises(Refused):
        ana.client.reports.get(info.id)


def test_mcp_reads_the_filtered_rows(site, ana):
    result = invoke_tool(site.server, ana.token, "run_query", source="crm", sql=TOTAL)
    assert result.structured_content["rows"] == [[230]]


def test_an_admin_restricts_a_grant_and_views_as_the_user_from_the_cli(site, company, ana):
    def run_command(command, *arguments):
        environment = {"INSIGHTFLOW_URL": site.server.url, "INSIGHTFLOW_TOKEN": site.server.token}
        result = CliRunner().invoke(command, arguments, env=environment)
        assert result.exit_code == 0, result.output
        return result.stdout

    rules = ("--all-tables", "--where", "Deals:client = :user.client", "--hide", "deals.region")
    assert "deals without region" in run_command(grants, "add", "database", "crm", "--group", "sales", *rules)
    assert (
        "not set"
        in json.loads(run_command(grants, "view-as", ana.email, "crm", "--json"))["tables"][0]["error"]
    )
    run_command(users, "attributes", ana.email, "client=Alder")
    assert "230" in run_command(grants, "view-as", ana.email, "crm", TOTAL)
    entry = site.server.call("GET", "audit", params={"newest_first": True})[0]
    assert entry["event"] == "viewed_as"
    assert entry["detail"] == {"person": ana.id, "name": "crm", "sql": TOTAL}
    with pytest.raises(Refused):
        company.bo.client.grants.view_as(ana.email, "crm")

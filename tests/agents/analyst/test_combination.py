"""Questions across sources, through a running server."""

import sqlite3
from contextlib import closing

import pytest

from insightflow.cli.answers import render_answer
from insightflow.schemas.answers import WITHHELD, Answer
from tests.support.people import register_user

QUESTION = "How does revenue compare with the budget in each region?"
REVENUE = "SELECT region, SUM(total) AS revenue FROM orders GROUP BY region"
BUDGET = "SELECT area, amount FROM budget"
JOIN = (
    "SELECT s.region, s.revenue - b.amount AS variance FROM sales s JOIN budget b ON s.region = b.area "
    "ORDER BY 1"
)
VARIANCES = [["East", -100], ["North", 200]]
TARGETS = """# Targets

| Region | Target |
|---|---|
| North | $1,500 |
| East | $250 |
| West | $50 |
| Total | $1,800 |
"""


@pytest.fixture(scope="module")
def site(model_and_server, tmp_path_factory):
    model, server = model_and_server
    directory = tmp_path_factory.mktemp("sources")
    with closing(sqlite3.connect(directory / "sales.sqlite")) as sales, sales:
        sales.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, total INTEGER)")
        regions = ["North"] * 1200 + ["East"] * 300 + ["South"] * 5
        sales.executemany("INSERT INTO orders (region, total) VALUES (?, 1)", [(each,) for each in regions])
    (directory / "budget.csv").write_text("area,amount\nNorth,1000\nEast,400\nSOUTH,7\n")
    server.connect("sales", directory / "sales.sqlite")
    server.connect("budget", directory / "budget.csv")
    server.add_document("targets.md", TARGETS)
    server.model = model
    return server


def script_plan(model, steps, *joins, **decision):
    """`steps` holds a source and a model reply for each step."""
    model.queue_route(decision.pop("intent", "plan"), **decision)
    planned = [
        {"source": source, "question": f"Figures of {source} per region?", "needs": []} for source, _ in steps
    ]
    model.auxiliary["routing"].reply({"steps": planned})
    model.reply(*(reply for _, reply in steps)).auxiliary["combination"].reply(*joins)


def ask_for_variance(site, user=None):
    script_plan(site.model, [("sales", REVENUE), ("budget", BUDGET)], JOIN)
    return (user or site).ask(QUESTION)


def test_plan_over_two_sources_ends_in_one_joined_result(site):
    summary_count = len(site.model.auxiliary["summary"].requests)
    answer = ask_for_variance(site)
    assert answer["status"] == "answered"
    (query,) = answer["queries"]
    assert query["rows"] == VARIANCES
    assert [each["sql"] for each in query["inputs"]] == [REVENUE, BUDGET]
    assert "“South” (differs from “SOUTH” only in case or spacing)" in answer["text"]
    assert "Join on: sales.region = budget.area" in site.model.auxiliary["combination"].prompts[-1]
    assert len(site.model.auxiliary["summary"].requests) == summary_count + 1
    assert site.call("POST", "sources/@combined/query", json={"sql": query["sql"]})["rows"] == VARIANCES
    printed = "\n".join(map(str, render_answer(Answer(**answer))))
    assert "From budget, 3 rows:" in printed


def test_truncated_step_is_joined_in_full_and_double_counting_is_corrected(site):
    select = "SELECT region, SUM(total) AS revenue, {} AS budget "
    select += "FROM sales JOIN budget ON region = area GROUP BY 1"
    steps = [("sales", "SELECT id, region, total FROM orders"), ("budget", BUDGET)]
    script_plan(site.model, steps, select.format("SUM(amount)"), select.format("MAX(amount)"))
    answer = site.ask(QUESTION)
    assert sorted(answer["queries"][0]["rows"]) == [["East", 300, 400], ["North", 1200, 1000]]
    assert "A join repeats rows of budget" in site.model.auxiliary["combination"].prompts[-1]
    assert answer["status"] == "answered"


def test_join_that_matches_nothing_is_unsure(site):
    wrong = "SELECT region FROM sales JOIN budget ON revenue = amount"
    script_plan(site.model, [("sales", REVENUE), ("budget", BUDGET)], wrong, wrong)
    answer = site.ask(QUESTION)
    assert answer["reasons"] == ["No row of budget matches a row of sales."]


@pytest.mark.parametrize(
    ("replies", "status"), [(["NONE"], "answered"), (["SELECT absent FROM sales"] * 3, "unsure")]
)
def test_steps_stand_when_they_are_not_joined(site, replies, status):
    script_plan(site.model, [("sales", REVENUE), ("budget", BUDGET)], *replies)
    site.model.reply_when("Answer the request in one or two sentences", "Both are shown.")
    answer = site.ask(QUESTION)
    assert [query["source"] for query in answer["queries"]] == ["sales", "budget"]
    assert answer["status"] == status


def test_follow_ups_join_and_refine_an_earlier_result(site):
    site.model.queue_route(sources=["sales"]).reply(REVENUE)
    conversation_id = site.ask("Revenue per region")["conversation_id"]
    join = JOIN.replace("sales", "earlier_result")
    script_plan(site.model, [("budget", BUDGET)], join, follow_up=True, question=QUESTION)
    assert site.ask("Against the budget?", conversation_id=conversation_id)["queries"][0]["rows"] == VARIANCES

    refinement = "SELECT region FROM earlier_result WHERE variance < 0"
    script_plan(site.model, [], refinement, intent="question", follow_up=True, question="Which fell short?")
    (query,) = site.ask("Which fell short?", conversation_id=conversation_id)["queries"]
    assert query["rows"] == [["East"]]


def test_table_in_a_document_is_joined_whole(site):
    join = "SELECT s.region, revenue - target AS gap FROM sales s JOIN targets t USING (region) ORDER BY 1"
    script_plan(site.model, [("targets.md", "The target for North is $1,500 [1]."), ("sales", REVENUE)], join)
    answer = site.ask("How does revenue compare with the targets?")
    (query,) = answer["queries"]
    assert query["rows"] == [["East", 50], ["North", -300]]
    assert {each["name"]: each["row_count"] for each in query["inputs"]} == {"sales": 3, "targets.md": 3}
    member = register_user(site, "Document Outsider")
    site.call("POST", "grants", json={"kind": "database", "name": "sales", "person": member.email})
    assert member.http.post("sources/@combined/query", json={"sql": query["sql"]}).status_code == 404


def test_action_exports_a_joined_result(site):
    sql = ask_for_variance(site)["queries"][0]["sql"]
    payload = {"name": "variance.csv", "source": "@combined", "sql": sql}
    action = site.call("POST", "actions", json={"kind": "file", "payload": payload})
    content = site.http.get(f"actions/{action['id']}/files/variance.csv").content
    assert content.decode("utf-8-sig").splitlines() == ["region,variance", "East,-100", "North,200"]


def test_dashboard_filter_applies_to_every_input_or_to_none(site):
    pin = {"title": "Variance", "source": "@combined", "sql": ask_for_variance(site)["queries"][0]["sql"]}
    dashboard_id = site.call("POST", "pins", json=pin)["dashboard_id"]

    def refresh_tile(*columns):
        references = [{"table": table, "column": column} for table, column in columns]
        filters = [{"name": "Region", "kind": "category", "columns": references}]
        site.call("PATCH", f"dashboards/{dashboard_id}", json={"filters": filters})
        request = {"filters": {"Region": {"values": ["East"]}}}
        (tile,) = site.call("POST", f"dashboards/{dashboard_id}/refresh", json=request)
        return tile

    tile = refresh_tile(("orders", "region"))
    assert tile["unapplied_filters"] == ["Region"]
    assert tile["query"]["rows"] == VARIANCES
    assert refresh_tile(("orders", "region"), ("budget", "area"))["query"]["rows"] == [["East", -100]]


def test_stored_answer_and_pin_follow_renames_hiding_and_grants(site):
    member = register_user(site, "Budget Reader")
    grants = [
        site.call("POST", "grants", json={"kind": "database", "name": name, "person": member.email})
        for name in ("sales", "budget")
    ]
    answer = ask_for_variance(site, member)
    pin = member.call(
        "POST", "pins", json={"title": "Variance", "source": "@combined", "sql": answer["queries"][0]["sql"]}
    )

    def get_stored_answer():
        return member.call("GET", f"conversations/{answer['conversation_id']}/messages")[-1]["answer"]

    site.call("PATCH", "sources/budget", json={"name": "plan"})
    assert "source_query('plan'" in get_stored_answer()["queries"][0]["sql"]
    assert member.call("POST", f"pins/{pin['id']}/refresh")["rows"] == VARIANCES
    site.call("PATCH", "sources/plan", json={"name": "budget"})

    site.call(
        "PUT", "sources/sales/teaching", json={"tables": {"orders": {"columns": {"total": {"hidden": True}}}}}
    )
    assert get_stored_answer()["text"] == WITHHELD
    assert member.call("GET", "pins") == []
    site.call("PUT", "sources/sales/teaching", json={})
    assert len(member.call("GET", "pins")) == 1

    site.call("DELETE", f"grants/{grants[1]['id']}")
    assert get_stored_answer()["text"] == WITHHELD
    assert member.call("GET", "pins") == []


@pytest.fixture(scope="module")
def ask_about_long_table(site):
    rows = "\n".join(f"| Vessel {number} | {number * 37 % 601:,} |" for number in range(1, 601))
    site.add_document("landings.md", f"# Landings\n\n| Vessel | Crates |\n|---|---|\n{rows}\n")

    def ask(reader_reply, table_number, sql=None):
        site.model.queue_route(sources=["landings.md"]).reply(reader_reply)
        site.model.auxiliary["table_choice"].reply({"table": table_number})
        site.model.auxiliary["table_query"].reply(*filter(None, [sql]))
        return site.ask("Which vessel landed the most crates?", sources=["landings.md"])

    return ask


@pytest.mark.parametrize("reader_reply", ["NOT_FOUND", "That vessel landed crates [2]."])
def test_a_ranking_over_a_table_that_does_not_fit_is_answered_by_sql(ask_about_long_table, reader_reply):
    answer = ask_about_long_table(
        reader_reply, 1, "SELECT vessel, crates FROM landings ORDER BY 2 DESC LIMIT 1"
    )
    assert answer["status"] == "answered"
    (query,) = answer["queries"]
    assert query["rows"] == [["Vessel 536", 600]]
    assert [each["row_count"] for each in query["inputs"]] == [600]


def test_an_answer_from_some_rows_is_unsure_if_the_table_cannot_be_queried(ask_about_long_table):
    answer = ask_about_long_table("That vessel landed crates [2].", 1)
    assert answer["status"] == "unsure"
    assert "Only some rows of the table were read." in answer["reasons"]


def test_a_table_is_not_queried_unless_the_model_asks_for_it(site, ask_about_long_table):
    query_count = len(site.model.auxiliary["table_query"].requests)
    assert ask_about_long_table("NOT_FOUND", 0)["status"] == "not_found"
    assert "It has 600 rows" in site.model.auxiliary["table_choice"].prompts[-1]
    assert len(site.model.auxiliary["table_query"].requests) == query_count

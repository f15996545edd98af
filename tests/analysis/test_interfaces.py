"""Both analyses of the sample company, through chat, the client, the command line and MCP."""

import sqlite3
import sys
from contextlib import closing
from datetime import date, datetime

import pytest

from insightflow.cli import main
from insightflow.client import Client
from insightflow.errors import NotFound
from insightflow.sample import SampleFiles
from insightflow.sample.sales import DUTY_COUNTRY, populate_database
from insightflow.schemas.analysis import ChangeRequest
from tests.analysis.market import analyze_change
from tests.support.people import register_user

TODAY = datetime.now().astimezone().date()
YEAR = TODAY.year - 1
REQUEST = {
    "table": "orders",
    "metric": "SUM(orders.total)",
    "column": "orders.order_date",
    "current": str(YEAR),
}
DRAFT = REQUEST | {"baseline": "previous", "filter": "", "claim": "none"}


@pytest.fixture(scope="module")
def client(model_and_server, tmp_path_factory):
    _, server = model_and_server
    sample = SampleFiles(tmp_path_factory.mktemp("sample"))
    sample.write_files(TODAY)
    server.connect("sales", sample.database)
    server.add_document(
        "news.md", f"# Markets\n\nIn {YEAR}, the {DUTY_COUNTRY} changed its import duty. Orders followed."
    )
    server.add_document("old.md", f"# Offices\n\nIn 1999, we opened in the {DUTY_COUNTRY}.")
    with Client(server.url, server.token) as client:
        yield client


@pytest.mark.parametrize("year", [2027, 2028])
def test_the_sample_company_has_a_change_to_explain(connect_database, year):
    database = connect_database("CREATE TABLE placeholder (id INTEGER)")
    with closing(sqlite3.connect(database.url)) as connection:
        populate_database(connection, date(year, 1, 20))
    database.connect("DROP TABLE placeholder")

    top = analyze_change(database, **REQUEST | {"current": str(year - 1)}).contributors[0]

    assert top.member == DUTY_COUNTRY
    assert top.is_significant


def test_chat_explains_a_change_from_the_cached_prefix_and_cites_a_document(model_and_server, client):
    model, _ = model_and_server
    model.queue_route(sources=["sales"]).reply("SELECT COUNT(*) FROM orders")
    client.ask("How many orders are there?")
    model.queue_route("why", sources=["sales"]).reply(DRAFT | {"metric": "SUM(takings)"}, DRAFT)

    answer = client.ask("Why did revenue change last year?")

    plain, first, corrected = model.requests[-3:]
    assert first["messages"][0] == plain["messages"][0]
    assert "no column takings" in corrected["messages"][-1]["content"]
    assert answer.status == "answered"
    assert f"{DUTY_COUNTRY} (customer country) stands out" in answer.text
    assert answer.queries[0].chart.kind == "waterfall"
    assert [each.quote for each in answer.citations] == [
        f"In {YEAR}, the {DUTY_COUNTRY} changed its import duty. Orders followed."
    ]
    assert DUTY_COUNTRY.encode() in b"".join(client.sources.export("sales", answer.queries[0].sql))


def test_chat_falls_back_to_a_plain_query(model_and_server, client):
    model, _ = model_and_server
    model.queue_route("why", sources=["sales"]).reply(
        DRAFT | {"metric": "MAX(total)"}, "SELECT MAX(total) FROM orders"
    )

    assert len(client.ask("Why is the largest order so large?").queries[0].rows) == 1


def test_chat_gives_an_overview_and_questions_to_ask_next(model_and_server, client):
    model, _ = model_and_server
    model.queue_route("overview", sources=[])

    answer = client.ask("What is in this data?")

    assert answer.text == client.sources.get_overview("sales").text
    assert answer.choices[0].question == f"Why did the total of orders change from {YEAR - 1} to {YEAR}?"
    assert answer.choices[0].question in [each.question for each in client.suggestions()]


def test_typed_requests_follow_grants(model_and_server, client):
    _, server = model_and_server
    user = register_user(server, "Ana")
    with Client(server.url, user.token) as restricted:
        with pytest.raises(NotFound):
            restricted.sources.explain_change("sales", ChangeRequest(**REQUEST))
        rules = {"orders": {"row_filter": "id % 2 = 0"}, "customers": {"hidden_columns": ["city"]}}
        server.call(
            "POST", "grants", json={"kind": "database", "name": "sales", "person": user.id, "tables": rules}
        )

        analysis = restricted.sources.explain_change("sales", ChangeRequest(**REQUEST))
        overview = restricted.sources.get_overview("sales")

    even_orders = "SELECT SUM(total), COUNT(*) FROM orders WHERE id % 2 = 0"
    [[total, _]] = client.sources.query("sales", f"{even_orders} AND order_date LIKE '{YEAR}%'").rows
    [[_, row_count]] = client.sources.query("sales", even_orders).rows
    assert analysis.current.value == total
    assert "customers.city" not in [each.dimension for each in analysis.contributors]
    assert analysis.citations == []
    assert f"orders: {row_count:,} rows" in overview.text
    assert "invoices" not in overview.text


def test_mcp_explains_a_change(client):
    reply = client.mcp(
        "tools/call", {"name": "explain_change", "arguments": {"source": "sales", "request": REQUEST}}
    )

    assert reply["result"]["structuredContent"]["contributors"][0]["member"] == DUTY_COUNTRY


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["why", "sales", "orders", "SUM(total)", "--column", "order_date", "--current", "last year"],
            "news.md",
        ),
        (["overview", "sales"], "Ask: Why did"),
    ],
)
def test_commands_print_the_analysis(model_and_server, client, monkeypatch, capsys, arguments, expected):
    _, server = model_and_server
    monkeypatch.setenv("INSIGHTFLOW_URL", server.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", server.token)
    monkeypatch.setattr(sys, "argv", ["insightflow", *arguments])

    with pytest.raises(SystemExit, match="0"):
        main()

    assert expected in capsys.readouterr().out

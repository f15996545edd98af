"""Dashboards through the client, chat and the CLI, on one server."""

import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from insightflow.cli.dashboards import dashboards as commands
from insightflow.client import Client
from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.schemas.board import (
    DashboardChange,
    DashboardFilter,
    FilterColumn,
    FilterValue,
    NewPin,
    PinChange,
)
from tests.support.people import register_user
from tests.support.shop import COUNT, create_shop

BY_COUNTRY = "SELECT country, COUNT(*) AS n FROM customers GROUP BY country"
FRANCE = {"Country": FilterValue(values=["France"])}


def build_filter(name, table, column, kind="category"):
    return DashboardFilter(name=name, kind=kind, columns=[FilterColumn(table=table, column=column)])


@pytest.fixture(scope="module")
def owner(model_and_server, tmp_path_factory):
    server, directory = model_and_server[1], tmp_path_factory.mktemp("sources")
    with closing(sqlite3.connect(directory / "payroll.sqlite")) as payroll:
        payroll.executescript("CREATE TABLE wages (grade TEXT); INSERT INTO wages VALUES ('Quillfeather');")
    server.connect("shop", create_shop(directory))
    server.connect("payroll", directory / "payroll.sqlite")
    with Client(server.url, server.token) as client:
        yield client


@pytest.fixture(scope="module")
def viewer(model_and_server, owner):
    user = register_user(model_and_server[1], "Ana")
    owner.grants.add("database", "shop", person=user.email)
    with Client(user.url, user.token) as client:
        yield client


@pytest.fixture
def dashboard_id(owner):
    dashboard_id = owner.dashboards.create("Weekly").id
    owner.pins.add(NewPin(title="Customers", source="shop", sql=COUNT, dashboard_id=dashboard_id))
    sql = "SELECT grade FROM wages WHERE grade = 'Quillfeather'"
    owner.pins.add(NewPin(title="Quillfeather", source="payroll", sql=sql, dashboard_id=dashboard_id))
    filters = [build_filter("Country", "customers", "country"), build_filter("Grade", "wages", "grade")]
    owner.dashboards.change(dashboard_id, DashboardChange(filters=filters))
    yield dashboard_id
    owner.dashboards.delete(dashboard_id)


def test_a_tile_reports_a_filter_that_does_not_apply(owner, dashboard_id):
    customers, wages = owner.dashboards.refresh("weekly", FRANCE)
    assert customers.query.rows == [[2]]
    assert customers.unapplied_filters == []
    assert wages.query.rows == [["Quillfeather"]]
    assert wages.unapplied_filters == ["Country"]
    assert owner.dashboards.list_filter_choices(dashboard_id, "Country").values == ["France", "Spain"]


def test_invalid_filters_are_rejected(owner, dashboard_id):
    with pytest.raises(InvalidInput, match="no filter named 'City'"):
        owner.dashboards.refresh(dashboard_id, {"City": FilterValue(values=["Lyon"])})
    with pytest.raises(InvalidInput, match="takes `values`"):
        owner.dashboards.refresh(dashboard_id, {"Country": FilterValue(start="2024-01-01")})
    with pytest.raises(InvalidInput, match=r"date column named customers\.name"):
        change = DashboardChange(filters=[build_filter("Day", "customers", "name", "date")])
        owner.dashboards.change(dashboard_id, change)


def test_a_viewer_sees_only_what_their_grants_allow(owner, viewer, dashboard_id):
    with pytest.raises(NotFound):
        viewer.dashboards.get(dashboard_id)
    grant = owner.grants.add("dashboard", dashboard_id, person="ana@example.com")
    assert grant.name == "Weekly"

    layout = viewer.dashboards.get(dashboard_id)
    customers, wages = viewer.dashboards.refresh(dashboard_id, FRANCE)
    assert customers.query.rows == [[2]]
    assert wages.pin is None
    assert [each.name for each in layout.filters] == ["Country"]
    responses = repr([layout, wages, viewer.dashboards.suggest_filters(dashboard_id)]).casefold()
    assert [text for text in ("quillfeather", "wages", "payroll", "grade") if text in responses] == []
    with pytest.raises(InvalidInput):
        viewer.dashboards.list_filter_choices(dashboard_id, "Grade")

    owner.grants.revoke(grant.id)
    assert viewer.dashboards.list() == []


def test_a_viewer_cannot_edit_or_share(owner, viewer, dashboard_id):
    owner.grants.add("dashboard", dashboard_id, everyone=True)
    with pytest.raises(Refused):
        viewer.dashboards.delete(dashboard_id)
    with pytest.raises(Refused):
        viewer.pins.add(NewPin(title="Mine", source="shop", sql=BY_COUNTRY, dashboard_id=dashboard_id))
    with pytest.raises(Refused):
        viewer.grants.add("dashboard", dashboard_id, everyone=True)
    with pytest.raises(NotFound):
        viewer.pins.delete(viewer.dashboards.get(dashboard_id).tiles[0].id)


def test_a_hidden_column_withholds_its_tile_and_filter(model_and_server, owner, viewer, dashboard_id):
    owner.pins.add(NewPin(title="Countries", source="shop", sql=BY_COUNTRY, dashboard_id=dashboard_id))
    owner.grants.add("dashboard", dashboard_id, everyone=True)
    model_and_server[1].call(
        "PUT",
        "sources/shop/teaching",
        json={"tables": {"customers": {"columns": {"country": {"hidden": True}}}}},
    )
    try:
        layout = viewer.dashboards.get(dashboard_id)
    finally:
        model_and_server[1].call("PUT", "sources/shop/teaching", json={})
    assert [tile.pin is None for tile in layout.tiles] == [False, True, True]
    assert layout.filters == []


def test_a_pin_moves_from_the_default_dashboard(owner, dashboard_id):
    pin = owner.pins.add(NewPin(title="Countries", source="shop", sql=BY_COUNTRY))
    assert owner.dashboards.list()[0].is_default
    owner.pins.change(pin.id, PinChange(dashboard_id=dashboard_id, position=0, width=12))
    assert owner.pins.list() == []
    first_tile = owner.dashboards.get(dashboard_id).tiles[0]
    assert first_tile.id == pin.id
    assert first_tile.width == 12


def test_removing_a_user_deletes_their_shared_dashboard(model_and_server, owner):
    user = register_user(model_and_server[1], "Bo")
    dashboard_id = user.call("POST", "dashboards", json={"name": "Temporary"})["id"]
    user.call("POST", "grants", json={"kind": "dashboard", "name": dashboard_id, "everyone": True})
    assert owner.dashboards.get(dashboard_id).can_edit is False
    model_and_server[1].call("DELETE", f"people/{user.id}")
    with pytest.raises(NotFound):
        owner.dashboards.get(dashboard_id)


def test_a_sentence_drafts_a_dashboard_from_the_answered_questions(model_and_server, owner):
    model = model_and_server[0]
    questions = ["How many customers are there?", "What is the weather?", "Customers per country?"]
    tiles = [{"source": "shop", "question": question} for question in questions]
    model.queue_route("dashboard").auxiliary["routing"].reply({"name": "Customers", "tiles": tiles})
    model.reply(COUNT, "NONE", BY_COUNTRY)
    answer = owner.ask("Make a dashboard about our customers")

    assert answer.status == "answered"
    assert "Left out: “What is the weather?”" in answer.text
    layout = owner.dashboards.get(answer.dashboard_id)
    assert layout.name == "Customers"
    assert [tile.pin.title for tile in layout.tiles] == [questions[0], questions[2]]
    assert owner.dashboards.refresh(layout.id, FRANCE)[1].query.rows == [["France", 2]]


def test_no_dashboard_is_saved_without_a_tile(model_and_server, owner):
    model, existing = model_and_server[0], owner.dashboards.list()
    model.auxiliary["routing"].reply({"name": "Rain", "tiles": [{"source": "shop", "question": "Rain?"}]})
    model.reply("NONE")
    assert owner.ask("The weather", mode="dashboard").status == "not_found"
    assert owner.dashboards.list() == existing


def test_the_cli_builds_and_filters_a_dashboard(model_and_server, owner, monkeypatch):
    monkeypatch.setenv("INSIGHTFLOW_URL", model_and_server[1].url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", model_and_server[1].token)

    def run_command(*arguments):
        return CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout

    run_command("create", "Terminal")
    tile_id = json.loads(run_command("pin", "Terminal", "Countries", "shop", BY_COUNTRY, "--json"))["id"]
    run_command("filter", "Terminal", "Country", "customers.country")
    output = run_command("show", "Terminal", "--filter", "Country=Spain")
    assert "Spain" in output
    assert "France" not in output
    with pytest.raises(InvalidInput, match="width: must be less than or equal to 12"):
        run_command("move", tile_id, "--width", "13")
    run_command("delete", "Terminal")
    assert "Terminal" not in run_command("list")


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_filter_values_stay_data_on_a_database_server(request, owner, engine):
    url, label = request.getfixturevalue(engine).create_database(), "O'Neil \\' --"
    driver = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}[engine]
    with sa.create_engine(
        sa.make_url(url).set(drivername=driver), poolclass=sa.NullPool
    ).begin() as connection:
        connection.execute(sa.text("CREATE TABLE visits (label VARCHAR(20), seen_at TIMESTAMP)"))
        rows = [
            (label, "2024-01-31 23:00:00"),
            (label, "2024-02-01 00:00:00"),
            ("Other", "2024-01-02 00:00:00"),
        ]
        for row_label, seen_at in rows:
            connection.execute(
                sa.text(f"INSERT INTO visits VALUES (:label, '{seen_at}')"), {"label": row_label}
            )
    owner.sources.connect(engine, url)
    owner.dashboards.create(engine)
    owner.pins.add(
        NewPin(title="Visits", source=engine, sql="SELECT COUNT(*) FROM visits", dashboard_id=engine)
    )
    filters = [build_filter("Label", "visits", "label"), build_filter("Day", "visits", "seen_at", "date")]
    owner.dashboards.change(engine, DashboardChange(filters=filters))

    values = {"Label": FilterValue(values=[label]), "Day": FilterValue(end="2024-01-31")}
    assert owner.dashboards.refresh(engine, values)[0].query.rows == [[1]]


def test_the_sample_has_metrics_and_a_budget_table(owner):
    source = owner.sample.add().source
    documents = {each.name: owner.documents.wait(each).id for each in owner.documents.list() if each.sample}
    [[rate]] = owner.sources.query(source, "SELECT METRIC('late payment rate') FROM invoices").rows
    assert 0 < rate < 100
    variances = owner.sources.query(
        "@combined",
        f"SELECT a.country, revenue - budget FROM document_table('{documents['annual-report.pdf']}', 2) AS b "
        f"JOIN source_query('{source}', $$SELECT country, SUM(total) AS revenue FROM orders "
        "JOIN customers ON customers.id = customer_id GROUP BY country$$) AS a ON a.country = b.country",
    )
    assert len(variances.rows) == 6
    owner.sample.remove()


def test_the_sample_has_a_dashboard_until_it_is_removed(owner):
    owner.sample.add()
    results = owner.dashboards.refresh("Sales overview", {"Country": FilterValue(values=["Germany"])})
    assert [result.error for result in results if result.error] == []
    assert [result.pin.title for result in results if result.unapplied_filters] == [
        "Average list price by category"
    ]
    [waterfall] = [result.query for result in results if result.query.chart.kind == "waterfall"]
    *changes, total = (value for _, value in waterfall.rows)
    assert sum(changes) == total > 0
    owner.sample.remove()
    assert [each for each in owner.dashboards.list() if each.sample] == []

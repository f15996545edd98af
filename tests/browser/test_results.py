import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    ask_question,
    check_accessibility,
    download_from_menu,
    get_button,
    select_menu_item,
)
from tests.support.scripted import Stall
from tests.support.server import wait_until

TOTALS = "SELECT depot, SUM(miles) AS total_miles FROM trips GROUP BY depot"
QUESTION = "What are the total miles of trips for each depot?"
RECORD_CANVAS_TEXT = """() => {
    window.drawnText = new Set();
    const {fillText} = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        drawnText.add(text);
        fillText.call(this, text, ...rest);
    };
}"""


@pytest.fixture(scope="module")
def fleet(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "fleet.sqlite"
    with closing(sqlite3.connect(path)) as fleet, fleet:
        fleet.execute("CREATE TABLE trips (id INTEGER PRIMARY KEY, depot TEXT, miles INTEGER)")
        rows = [(n, ("Hull", "York", "<b>Ely</b>")[n % 3], n) for n in range(1, 901)]
        fleet.executemany("INSERT INTO trips VALUES (?, ?, ?)", rows)
    site.connect("fleet", path)
    site.model.reply(TOTALS)
    yield path, site.ask(QUESTION, sources=["fleet"])["conversation_id"]
    site.call("DELETE", "sources/fleet")


@pytest.fixture
def page(page, fleet):
    page.goto(f"/?c={fleet[1]}")
    return page


def run_query(page, sql):
    page.get_by_role("tab", name="SQL").click()
    page.get_by_role("textbox", name="SQL").fill(sql)
    get_button(page, "Run").click()


def test_rows_and_chart_are_shown_while_the_text_is_written(page, site):
    site.model.reply(TOTALS).auxiliary["summary"].reply(stall := Stall(after="Hull is one of the depots."))
    page.goto("/")
    turn = ask_question(page, QUESTION)
    preview = turn.get_by_role("region", name="Result, not checked yet")
    expect(preview).to_contain_text("135,450")
    expect(preview.get_by_role("img", name="A bar chart")).to_be_visible()
    stall.release.set()
    expect(preview).to_have_count(0)
    expect(turn).to_contain_text("Hull is one of the depots.")


def test_a_chart_changes_kind_and_is_downloaded_three_ways(page):
    expect(page.get_by_role("img", name="A bar chart of Total miles by Depot")).to_be_visible()
    check_accessibility(page)
    select_menu_item(page, "Chart type: bar", "Pie")
    expect(page.get_by_role("img", name="A pie chart")).to_be_visible()
    assert download_from_menu(page, "Download", "PNG picture").startswith(b"\x89PNG")
    assert b"Hull,135450" in download_from_menu(page, "Download", "CSV")
    assert download_from_menu(page, "Download", "Excel").startswith(b"PK")


def test_edited_sql_passes_the_guard_and_a_long_table_sorts_with_few_rows_in_the_page(page, expected_errors):
    expected_errors.append("403")
    run_query(page, "DELETE FROM trips")
    expect(page.get_by_role("article").get_by_role("alert")).to_be_visible()

    run_query(page, "SELECT id, depot, miles * 10 AS tenths FROM trips")
    expect(page.get_by_text("900 rows")).to_be_visible()
    rows = page.get_by_role("row")
    expect(rows.nth(2).get_by_role("cell")).to_have_text(["2", "<b>Ely</b>", "20"])
    get_button(page, "Tenths").dblclick()
    expect(rows.nth(1).get_by_role("cell")).to_have_text(["900", "Hull", "9000"])
    page.get_by_role("group", name="Rows").evaluate("rows => rows.scrollTo(0, rows.scrollHeight)")
    expect(rows.last.get_by_role("cell")).to_have_text(["1", "York", "10"])
    assert rows.count() < 50
    check_accessibility(page)

    get_button(page, "Back to the original").click()
    expect(page.get_by_role("img", name="A bar chart")).to_be_visible()


def test_unnamed_columns_are_put_into_words_and_only_amounts_get_separators(page):
    run_query(
        page,
        "SELECT 2024 AS year, '007' AS code, NULL AS gap, 0.00012 AS tiny, COUNT(*), SUM(miles) FROM trips",
    )
    expect(page.get_by_role("cell")).to_have_text(["2024", "007", "empty", "0.00012", "900", "405,450"])
    expect(page.get_by_role("columnheader")).to_have_text(
        ["Year", "Code", "Gap", "Tiny", "Count", "Total miles"]
    )


def test_a_pin_keeps_its_chart_and_refreshes_without_the_model(page, site, fleet):
    select_menu_item(page, "Chart type: bar", "Line")
    get_button(page, "Pin to board").click()
    expect(get_button(page, "Pin to board")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Board", exact=True).click()
    tile, calls = page.get_by_role("region", name=QUESTION), len(site.model.requests)
    expect(tile.get_by_role("img", name="A line chart")).to_be_visible()
    check_accessibility(page)

    with closing(sqlite3.connect(fleet[0])) as database, database:
        database.execute("INSERT INTO trips VALUES (901, 'Bath', 12)")
    tile.get_by_role("tab", name="Table").click()
    get_button(page, "Refresh").click()
    expect(tile.get_by_role("cell", name="Bath")).to_be_visible()
    assert len(site.model.requests) == calls
    with closing(sqlite3.connect(fleet[0])) as database, database:
        database.execute("DELETE FROM trips WHERE id = 901")

    select_menu_item(page, f"Options for {QUESTION}", "Unpin", tile)
    get_button(page.get_by_role("dialog"), "Unpin").click()
    expect(page.get_by_text("Nothing is pinned yet")).to_be_visible()


def test_years_postcodes_and_identifiers_get_no_thousands_separator(page):
    run_query(
        page, "SELECT 2021 AS founded, 10115 AS plz, 48213 AS invoice, 1234.5 AS fee, SUM(miles) n FROM trips"
    )
    expect(page.get_by_role("cell")).to_have_text(["2021", "10115", "48213", "1,234.50", "405,450"])


@pytest.mark.parametrize(
    ("width", "prefix", "bar_count"), [(1280, "Country ", 24), (360, "Country ", 100), (360, "", 12)]
)
def test_every_bar_is_labelled(page, width, prefix, bar_count):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(RECORD_CANVAS_TEXT)
    run_query(
        page,
        f"SELECT '{prefix}' || (id + 2000) AS code, miles FROM trips ORDER BY id * 37 % 97 LIMIT {bar_count}",
    )
    expect(page.get_by_text(f"fleet · {bar_count} rows")).to_be_visible()
    page.get_by_role("tab", name="Chart").click()
    pattern = re.compile(rf"{prefix}2\d{{3}}")
    wait_until(lambda: len(list(filter(pattern.fullmatch, page.evaluate("[...drawnText]")))) == bar_count)
    check_accessibility(page)


def test_pin_title_describes_a_follow_up_or_an_edited_query(page, site):
    standalone = "What are the total miles of trips for each depot, highest first?"
    sql = f"{TOTALS} ORDER BY total_miles DESC"
    site.model.reply(TOTALS)
    conversation_id = site.ask(QUESTION, sources=["fleet"])["conversation_id"]
    site.model.queue_route(follow_up=True, question=standalone, sources=["fleet"]).reply(sql)
    site.ask("Highest first, please", conversation_id=conversation_id)
    page.goto(f"/?c={conversation_id}")
    turn = page.get_by_role("article").nth(1)
    pin_button = get_button(turn, "Pin to board")
    pin_button.click()
    expect(pin_button).to_have_attribute("aria-pressed", "true")

    run_query(turn, "SELECT COUNT(*) FROM trips")
    expect(pin_button).to_have_attribute("aria-pressed", "false")
    pin_button.click()
    expect(pin_button).to_have_attribute("aria-pressed", "true")

    pins = site.call("GET", "pins")
    reading = site.call("POST", f"pins/{pins[1]['id']}/refresh")["reading"]
    assert [pin["title"] for pin in pins] == [standalone, reading]
    for pin in pins:
        site.call("DELETE", f"pins/{pin['id']}")


def test_refresh_runs_a_tiles_edited_query(page, site, fleet):
    pin = site.call("POST", "pins", json={"title": "Miles", "source": "fleet", "sql": TOTALS})
    page.goto("/board/")
    run_query(page, "SELECT COUNT(*) FROM trips")
    expect(page.get_by_role("definition")).to_have_text("900")
    check_accessibility(page)
    with closing(sqlite3.connect(fleet[0], autocommit=True)) as database:
        database.execute("INSERT INTO trips VALUES (901, 'Bath', 12)")
        get_button(page, "Refresh").click()
        expect(page.get_by_role("definition")).to_have_text("901")
        database.execute("DELETE FROM trips WHERE id = 901")
    site.call("DELETE", f"pins/{pin['id']}")

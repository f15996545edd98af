import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.analysis.market import REQUEST, build_market_script
from tests.support.browser import ask_question, check_accessibility


@pytest.fixture
def market(site, tmp_path):
    with closing(sqlite3.connect(tmp_path / "market.db")) as database:
        database.executescript(build_market_script())
    site.connect("market", tmp_path / "market.db")
    yield
    site.call("DELETE", "sources/market")


def test_an_overview_leads_to_a_waterfall(page, site, market):
    page.goto("/")
    site.model.queue_route("overview", sources=["market"])
    overview = ask_question(page, "What stands out?")
    site.model.queue_route("why", sources=["market"])
    site.model.reply(REQUEST | {"baseline": "previous", "filter": "", "claim": "none"})

    overview.get_by_role("button", name="Why did the total amount of sales change").click()

    answer = page.get_by_role("article").nth(1)
    expect(answer).to_contain_text("Côte d'Or (shop region) stands out")
    expect(answer.get_by_role("img", name="A waterfall chart").first).to_be_visible()
    check_accessibility(page)

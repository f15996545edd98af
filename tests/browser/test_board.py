import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, fill_fields, get_button, select_menu_item
from tests.support.shop import COUNT


@pytest.fixture
def dashboard_cleanup(site):
    yield
    site.call("DELETE", "dashboards/Customers")


@pytest.mark.usefixtures("dashboard_cleanup")
def test_a_drafted_dashboard_is_filtered(page, site):
    tiles = [{"source": "shop", "question": "How many customers are there?"}]
    site.model.auxiliary["routing"].reply({"name": "Customers", "tiles": tiles})
    site.model.reply(COUNT)
    page.goto("/board/")
    get_button(page, "New dashboard").click()
    fill_fields(page, {"What should it show?": "Our customers"})
    get_button(page, "Create").click()
    expect(page.get_by_role("heading", name="Customers", exact=True)).to_be_visible()
    expect(page.get_by_role("definition")).to_have_text("3")

    sql = "SELECT 'Start' AS step, 9 AS n UNION ALL SELECT 'Lost', -2 UNION ALL SELECT 'End', 7"
    pin = {"title": "Steps", "source": "shop", "sql": sql, "chart": {"kind": "waterfall", "x": 0, "y": [1]}}
    site.call("POST", "pins", json=pin | {"dashboard_id": "Customers"})
    page.reload()
    select_menu_item(page, "Country: All", "France")
    page.keyboard.press("Escape")
    expect(page.get_by_role("definition")).to_have_text("2")
    tile = page.get_by_role("region", name="Steps")
    expect(tile).to_contain_text("Not filtered by Country")
    expect(tile.get_by_role("img", name="A waterfall chart")).to_be_visible()
    check_accessibility(page)

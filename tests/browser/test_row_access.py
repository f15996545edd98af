"""An admin restricts a grant, sets an attribute, and views the database as the user."""

import pytest
from playwright.sync_api import expect

from tests.support.actions import run_sql
from tests.support.browser import check_accessibility, get_button, select_menu_item
from tests.support.people import register_user
from tests.support.scripted import ScriptedModel
from tests.support.server import ServerProcess

DEALS = """
CREATE TABLE deals AS SELECT column1 client, column2 region, column3 margin
FROM (VALUES ('Alder', 'north', 10), ('Quince', 'south', 90))"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A second user would change what the shared site shows to other tests."""
    directory = tmp_path_factory.mktemp("row-access")
    run_sql(directory / "crm.sqlite", DEALS)
    with ScriptedModel() as model, ServerProcess(directory / "home", model.env) as site:
        site.connect("crm", directory / "crm.sqlite")
        yield site


def test_an_admin_restricts_a_grant_and_views_as_the_user(site, new_page):
    register_user(site, "Ana")
    page = new_page(site)
    dialog = page.get_by_role("dialog")
    page.goto("/people/")
    select_menu_item(page, "Options for Ana", "Edit role and groups")
    dialog.get_by_label("Attributes").fill("region = north")
    get_button(dialog, "Save").click()
    expect(dialog).to_have_count(0)

    page.goto("/databases/?source=crm")
    page.get_by_role("tab", name="Access").click()
    get_button(page, "Restricted grant").click()
    dialog.get_by_label("For", exact=True).select_option(label="Ana")
    dialog.get_by_role("checkbox", name="deals").check()
    dialog.get_by_label("Row filter of deals").fill("region = :user.region")
    dialog.get_by_role("checkbox", name="margin").check()
    check_accessibility(page)
    get_button(dialog, "Save").click()
    expect(page.get_by_text("deals without margin where region = :user.region")).to_be_visible()

    view = page.get_by_role("region", name="View as a user")
    view.get_by_label("User").select_option(label="Ana")
    get_button(view, "View").click()
    expect(view.get_by_role("listitem")).to_contain_text("region = 'north'")
    view.get_by_label("SQL").fill("SELECT * FROM deals")
    get_button(view, "View").click()
    expect(view.get_by_role("cell")).to_have_text(["Alder", "north"])
    check_accessibility(page)

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, fill_fields, get_button, select_menu_item
from tests.support.people import PASSWORD
from tests.support.scripted import ScriptedModel
from tests.support.server import ServerProcess


def test_a_link_signs_in_once_and_leaves_nothing_for_scripts(new_page, site, expected_errors):
    page, link = new_page(), site.call("POST", "session/links")["url"]
    page.goto("/")
    expect(page.get_by_text("insightflow open")).to_be_visible()
    check_accessibility(page)

    page.goto(link)
    expect(page.get_by_label("Your question")).to_be_focused()
    assert page.url == f"{site.url}/"
    assert page.evaluate("document.cookie") == ""

    assert "People" not in page.get_by_role("navigation", name="Pages").inner_text()

    select_menu_item(page, "Theme", "Dark")
    page.reload()
    expect(page.get_by_role("list", name="Questions to try")).to_contain_text("shop")
    expect(page.locator("html")).to_have_class("dark")
    check_accessibility(page)

    get_button(page, "Sign out").click()
    get_button(page.get_by_role("dialog"), "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expected_errors.append("401")
    page.goto(link)
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("link")


def test_a_phone_reaches_every_page_from_the_menu(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    get_button(page, "Menu").click()
    page.get_by_role("link", name="Board", exact=True).click()
    expect(page.get_by_role("heading", name="Board", exact=True)).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


class TestFirstRun:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, tmp_path_factory):
        with ScriptedModel() as model, ServerProcess(tmp_path_factory.mktemp("empty"), model.env) as site:
            yield site

    def test_the_sample_is_added_then_removed_after_confirmation_and_a_file_can_follow(self, page, site):
        page.goto("/")
        expect(get_button(page, "Try the sample company")).to_be_visible()
        check_accessibility(page)
        get_button(page, "Try the sample company").click()
        suggestions = page.get_by_role("list", name="Questions to try")
        expect(suggestions.get_by_role("button").first).to_be_visible()

        get_button(page, "Remove the sample").click()
        expect(page.get_by_role("dialog")).to_contain_text("pins")
        check_accessibility(page)
        assert site.call("GET", "sample")["added"]
        get_button(page.get_by_role("dialog"), "Remove").click()
        expect(page.get_by_role("heading", name="Welcome to InsightFlow")).to_be_visible()
        assert site.call("GET", "sources") == site.call("GET", "documents") == []

        file = {"name": "vans.csv", "mimeType": "text/csv", "buffer": b"depot,miles\nHull,5\nYork,7\n"}
        page.get_by_label("Files", exact=True).set_input_files(file)
        expect(suggestions).to_contain_text("vans")

    def test_the_owner_gets_a_password_and_a_first_colleague(self, page):
        page.goto("/settings/?tab=memories")
        page.get_by_role("link", name="Invite colleagues").click()
        page.get_by_role("link", name="Add your name and email address").click()
        get_button(page, "Edit your name and address").click()
        fill_fields(page, {"Name": "Olive", "Email address": "olive@example.com"})
        page.keyboard.press("Enter")
        get_button(page, "Set a password").click()
        fill_fields(page, {"New password": PASSWORD})
        page.keyboard.press("Enter")
        expect(get_button(page, "Change password")).to_be_visible()

        page.go_back()
        expect(page.get_by_role("tab")).to_have_text(["People", "Groups"])
        get_button(page, "Invite").click()
        fill_fields(page, {"Name": "Ana", "Email address": "ana@example.com"})
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("works only on this machine")
        get_button(page, "Done").click()
        expect(page.get_by_role("tab", name="Access to data")).to_be_visible()

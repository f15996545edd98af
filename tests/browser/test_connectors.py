from playwright.sync_api import expect

from tests.support.browser import ask_question, check_accessibility, get_button
from tests.support.confluence import TOKEN, USERNAME, FakeConfluence, Page
from tests.support.librarian import build_cited_reply
from tests.support.server import wait_until


def test_a_wiki_is_connected_cited_and_deleted(page, site, expected_errors):
    expected_errors.append("Failed to load resource")  # the wrong token
    with FakeConfluence() as confluence:
        confluence.pages["7"] = Page("Parking", "<p>Bicycles go in shed 12.</p>")
        page.goto("/documents/")
        page.get_by_role("tab", name="Wikis and drives").click()
        get_button(page, "Connect a wiki or drive").click()
        fields = {"New collection": "wiki", "URL": confluence.url, "Space key": "ENG"}
        for label, value in (fields | {"Email address": USERNAME, "API token": "wrong"}).items():
            page.get_by_label(label, exact=True).fill(value)
        submit = page.get_by_role("dialog").get_by_role("button", name="Connect")
        submit.click()
        expect(page.get_by_role("dialog")).to_contain_text("denied access")
        check_accessibility(page)
        page.get_by_label("API token").fill(TOKEN)
        submit.click()
        expect(page.get_by_text("1 document · checked")).to_be_visible()
        connectors_url = page.url

    wait_until(lambda: site.call("GET", "documents/Parking.html")["status"] == "complete")
    site.model.queue_route("documents", sources=["wiki"])
    site.model.reply(build_cited_reply("Bicycles go in shed 12 <Bicycles>."))
    page.goto("/")
    ask_question(page, "Where do bicycles go?")
    link = page.get_by_role("link", name="Open the original")
    expect(link).to_have_attribute("href", f"{confluence.url}/spaces/ENG/pages/7")

    page.goto(connectors_url)
    get_button(page, "Delete wiki").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No wiki or drive is connected")).to_be_visible()

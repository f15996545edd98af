from playwright.sync_api import expect

from tests.support.reports import script_report

BY_COUNTRY = "SELECT country, COUNT(*) AS customer_count FROM customers GROUP BY country ORDER BY country"


def test_a_report_is_opened_revised_downloaded_and_deleted(page, site):
    script_report(
        site.model, ("Countries", "shop", "Customers per country?"), ("Returns", "returns.md", "Returns?")
    )
    site.model.reply(BY_COUNTRY, "Goods may be returned within 30 days of delivery [1].")
    page.goto("/")
    page.get_by_role("textbox").fill("Write a report on our customers")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open the report").click()
    section = page.get_by_role("region", name="Countries", exact=True)
    expect(section).to_contain_text("The first row is France with 2.")

    site.model.reply({"edits": [{"action": "rename", "section": 0, "text": "Board pack"}]})
    page.get_by_label("What to change").fill("Call it Board pack")
    page.get_by_role("button", name="Revise").click()
    expect(page.get_by_role("heading", name="Board pack")).to_be_visible()

    page.get_by_role("button", name="Download report").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Word").click()
    assert download.value.suggested_filename == "board-pack.docx"

    page.get_by_role("link", name="Reports").click()
    page.get_by_role("button", name="Delete Board pack").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No reports yet")).to_be_visible()

from playwright.sync_api import expect

from tests.support.browser import get_button


def test_an_ambiguous_total_is_previewed_and_its_exclusion_is_shown_on_the_board(page, site):
    page.goto("/documents/")
    file = {"name": "fares.csv", "mimeType": "text/csv", "buffer": b"line,fare\nA,100\nB,500\nTotal,601\n"}
    page.get_by_label("Files", exact=True).and_(page.locator("input")).set_input_files(file)
    get_button(page, "Retry fares.csv").click()
    expect(page.get_by_role("dialog")).to_contain_text("it leaves 2 that add up to 600")
    page.get_by_label("A Total that does not add up is").select_option("Excluded")
    get_button(page, "Read it").click()
    expect(page.get_by_role("listitem").filter(has_text="fares.csv")).to_contain_text("Ready")

    pin = site.call(
        "POST", "pins", json={"title": "Fares", "source": "fares", "sql": "SELECT SUM(fare) FROM fares"}
    )
    page.goto("/board/")
    expect(page.get_by_text("Totals were left out, so that none counts twice: line 4.")).to_be_visible()
    site.call("DELETE", f"pins/{pin['id']}")
    site.call("DELETE", "documents/fares.csv")

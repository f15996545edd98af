from playwright.sync_api import expect

from tests.support.browser import check_accessibility, get_button
from tests.support.scripted import Fail


def test_a_failed_call_is_counted_and_found_in_the_log(page, site):
    site.model.reply_when("oddest names", Fail(400, "<b>out of ink</b>"))
    site.ask("Which customers have the oddest names?", sources=["shop"], mode="sql")
    attempts = sum("oddest names" in prompt for prompt in site.model.prompts)
    errors = site.call("GET", "dashboard")["calls"]["errors"]
    page.goto("/dashboard/")
    expect(page.get_by_text(f"{errors} failed call")).to_be_visible()
    for chart in ("Tokens per agent", "latency", "Answers by status", "Mean score"):
        expect(page.get_by_role("img", name=chart)).to_be_visible()
    check_accessibility(page)

    page.get_by_role("tab", name="Model calls").click()
    page.get_by_label("Search questions and errors").fill("oddest")
    expect(page.locator("tbody tr")).to_have_count(attempts + 1)  # with the routing call
    expect(page.locator("tbody")).to_contain_text("<b>out of ink</b>")
    check_accessibility(page)
    get_button(page, "Show the trace").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Analyst")
    page.keyboard.press("Escape")
    page.get_by_label("Result").select_option("Succeeded")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("Search questions and errors").fill("out of ink")
    expect(page.get_by_text("No model call matches")).to_be_visible()

"""Playwright helpers shared by the browser tests."""

from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"


def get_button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def select_menu_item(page, menu, item, within=None):
    get_button(within or page, menu).click()
    page.get_by_role("menu").get_by_text(item, exact=True).click()


def ask_question(page, question):
    """Returns the turn, once its question is on the page."""
    turns = page.get_by_role("article")
    page.get_by_label("Your question").fill(question)
    turn_count = turns.count()
    get_button(page, "Send").click()
    expect(turns).to_have_count(turn_count + 1)
    return turns.nth(turn_count)


def download_from_menu(page, menu, item):
    with page.expect_download() as download_info:
        select_menu_item(page, menu, item)
    return Path(download_info.value.path()).read_bytes()


def check_accessibility(page):
    """Assert that axe finds no serious or critical violation on `page`."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(run => run.violations)")
    serious = [rule for rule in violations if rule["impact"] in ("serious", "critical")]
    assert [(r["id"], n["html"], n["failureSummary"]) for r in serious for n in r["nodes"]] == []


def fill_fields(within, fields):
    for label, text in fields.items():
        within.get_by_label(label, exact=True).fill(text)


def refocus_page(page):
    """Dispatch `visibilitychange`, which refetches stale queries."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")

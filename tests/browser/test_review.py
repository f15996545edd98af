"""From a wrong mark to a verified query, a golden question and two evaluations side by side."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, get_button
from tests.support.server import wait_until
from tests.support.shop import COUNT

QUESTION = "How many customers are there?"
CORRECT = f"{COUNT} WHERE country = 'France'"


@pytest.fixture
def wrong_sql(site):
    site.model.reply_when(QUESTION, COUNT)
    answer = site.ask(QUESTION, sources=["shop"], mode="sql")
    site.call(
        "PUT", f"turns/{answer['turn_id']}/mark", json={"verdict": "wrong", "note": "<i>Spain</i> left"}
    )
    yield answer["queries"][0]["sql"]
    site.call("PUT", "sources/shop/teaching", json={})


def test_a_corrected_query_is_verified_and_golden_and_its_runs_are_compared(
    page, site, wrong_sql, expected_errors
):
    page.goto("/review/")
    card = page.get_by_role("article").filter(has_text="<i>Spain</i> left")
    expect(card).to_be_visible()
    check_accessibility(page)
    get_button(card, "Correct it").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("SQL")).to_have_value(wrong_sql)

    expected_errors.append("Failed to load resource")
    dialog.get_by_label("SQL").fill("SELECT nothing FROM customers")
    get_button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing")
    expect(dialog.get_by_label("SQL")).to_have_value("SELECT nothing FROM customers")

    dialog.get_by_label("SQL").fill(CORRECT)
    get_button(dialog, "Try it").click()
    expect(dialog.get_by_role("cell")).to_have_text("2")
    dialog.get_by_label("A golden question").check()
    check_accessibility(page)
    get_button(dialog, "Save").click()
    expect(dialog).to_have_count(0)
    expect(card).to_have_count(0)
    assert site.ask(QUESTION, sources=["shop"])["queries"][0]["rows"] == [[2]]

    page.get_by_role("tab", name="Reviewed").click()
    get_button(card, "Correct it").click()
    expect(dialog.get_by_label("SQL")).to_have_value(CORRECT)
    expect(dialog.get_by_label("A golden question")).to_be_checked()
    get_button(dialog, "Save").click()
    expect(dialog).to_have_count(0)
    assert site.call("GET", "sources/shop/teaching")["verified"][0]["sql"] == CORRECT

    page.get_by_role("tab", name="Golden questions").click()
    get_button(page, "Run an evaluation").click()
    expect(page.get_by_text("1 of 1 passed")).to_be_visible()

    site.call("PUT", "sources/shop/teaching", json={"verified": [{"question": QUESTION, "sql": COUNT}]})
    run = site.call("POST", "golden/run")
    wait_until(lambda: site.call("GET", f"evaluations/{run['id']}")["done"])
    page.reload()
    expect(page.get_by_text("0 now passing, 1 now failing")).to_be_visible()
    expect(page.get_by_role("cell")).to_contain_text([QUESTION, "Failed", "Passed"])
    check_accessibility(page)

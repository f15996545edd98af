from playwright.sync_api import expect

from tests.support.browser import get_button
from tests.support.scripted import Fail


def test_a_failed_test_shows_its_reason_until_the_model_answers_again(page, site):
    page.goto("/settings/")
    get_button(page, "Test the models").click()
    expect(page.get_by_text("Each model answered the test.")).to_be_visible()

    site.model.connection_test.reply(Fail(401))
    get_button(page, "Test the models").click()
    expect(page.get_by_text("refused the API key")).to_be_visible()
    expect(page.get_by_text("Ready", exact=True)).to_have_count(2, timeout=60_000)

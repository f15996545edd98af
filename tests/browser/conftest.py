"""One server and one browser for each module. `scripts/web --check` prepares what they need."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from insightflow.app import App
from insightflow.settings import Settings
from tests.support.people import WEB_APP_HEADERS, extract_link_code
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server
from tests.support.shop import POLICY, create_shop

# The headless shell comes first: a full browser also renders its own interface for every context.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
TIMEOUT_MS = 30_000  # ms

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def _shared_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    with ScriptedModel() as model:
        settings = Settings(_env_file=None, home=directory / "home", database_url=None, **model.settings)
        with App(settings) as app, run_server(app) as site:
            site.model, site.app = model, app
            site.connect("shop", create_shop(directory))
            site.add_document("returns.md", POLICY)
            yield site


@pytest.fixture(scope="module")
def site(_shared_site):
    return _shared_site


@pytest.fixture(scope="module")
def browser(_shared_site):
    """After the server, which refuses to start inside Playwright's event loop."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, "No browser is on PATH. Run scripts/web --check."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def expected_errors():
    """Add part of a console error that the test causes on purpose, such as a status code."""
    return []


@pytest.fixture
def new_page(browser, site, expected_errors):
    """Opens a page with cookies of its own, signed in if it is given a person.

    A console error, or a request to another origin, fails the test.
    """
    contexts, errors, requests = [], [], []

    def open_as(person=None):
        context = browser.new_context(base_url=site.url, locale="en-GB", reduced_motion="reduce")
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda thrown: errors.append(str(thrown.error)))
        context.on("request", lambda request: requests.append(request.url))
        if person:
            code = extract_link_code(person.call("POST", "session/links")["url"])
            assert context.request.post("/api/v1/session", data={"code": code}, headers=WEB_APP_HEADERS).ok
        return context.new_page()

    yield open_as
    for context in contexts:
        context.close()
    assert [error for error in errors if not any(part in error for part in expected_errors)] == []
    assert [url for url in requests if not url.removeprefix("blob:").startswith(f"{site.url}/")] == []


@pytest.fixture
def page(new_page, site):
    """The owner's."""
    return new_page(site)

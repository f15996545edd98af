"""Measures the web app in Chromium, from navigation until the expected element is rendered."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from playwright.sync_api import Locator, sync_playwright

from benchmarks.speed.homes import format_conversation_id
from benchmarks.speed.script import SOURCE
from benchmarks.speed.server import SeededServer

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# Playwright's polling backs off, which would add up to 500 ms.
_HAS_TEXT_SCRIPT = (
    "([selector, text]) => [...document.querySelectorAll(selector)].some(e => e.textContent.includes(text))"
)


@contextmanager
def open_browser_scenarios(site: SeededServer) -> Iterator[dict[str, Callable[[], None]]]:
    """Each visit reloads its page, with the scripts in the browser's cache."""
    program = next(filter(None, map(shutil.which, _BROWSERS)), None)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]).new_page(
            base_url=site.url
        )
        page.set_default_timeout(20_000)

        def wait_for(selector: str, text: str = "") -> None:
            page.wait_for_function(_HAS_TEXT_SCRIPT, arg=[selector, text])

        def build_visit(path: str, selector: str, text: str = "") -> Callable[[], None]:
            return lambda: (page.goto(path, wait_until="commit"), wait_for(selector, text))

        def submit_text(box: Locator, text: str) -> None:
            box.fill(text)
            box.press("Enter")

        def ask_question(question: Callable[[], str]) -> None:
            build_visit("/", "textarea")()
            submit_text(page.get_by_label("Your question"), question())
            wait_for("article button", "Ask thoroughly")

        def search_documents() -> None:
            build_visit("/documents/?tab=search", "main input")()
            submit_text(page.get_by_label("Words or a question"), site.next_document_question())
            wait_for("main li mark")

        page.goto(site.client.sessions.link().url)
        wait_for("textarea")
        yield {
            "Ask the database": lambda: ask_question(site.next_sql_question),
            "Ask the documents": lambda: ask_question(site.next_document_question),
            "Search": search_documents,
            "Describe the database": build_visit(
                f"/databases/?source={SOURCE}&table=orders", "main", "placed"
            ),
            "Refresh a pin": build_visit("/board/", "main td", "Delft"),
            "List conversations": build_visit("/", "nav a", "Orders"),
            "Open one of 100 messages": build_visit(f"/?c={format_conversation_id(0)}", "article", "orders"),
            "List documents": build_visit("/documents/", "main li", "papers-"),
            "List approvals": build_visit("/approvals/", "main li", "note-"),
            "Review queue": build_visit("/review/", "main [role=article]", "orders"),
            "Dashboard": build_visit("/dashboard/", "main [role=img]"),
            "Settings": build_visit("/settings/", "main label", "Model"),
        }

import json
from zipfile import is_zipfile

from playwright.sync_api import expect

from tests.support.browser import ask_question, get_button
from tests.support.librarian import build_cited_reply


def test_a_table_across_documents_is_rendered_cited_and_downloaded(page, site):
    document = site.add_document("cedar_lease.txt", "Rent is 400 a month.")
    site.model.queue_route("tabulate", sources=["cedar_lease.txt"])
    site.model.reply(
        {"columns": [{"heading": "Yearly rent", "question": "What is the yearly rent?"}]},
        build_cited_reply(json.dumps({"cells": ["`400 * 12 = 4,800` <Rent>"]})),
    )
    page.goto("/")
    ask_question(page, "Yearly rent of every lease")
    row = page.get_by_role("row").filter(has_text="cedar_lease.txt")
    expect(row.locator("code")).to_have_text("400 * 12 = 4,800")
    expect(row.get_by_role("button", name="Source 1: cedar_lease.txt")).to_be_visible()
    with page.expect_download() as download_info:
        get_button(page, "Download as Excel").click()
    assert is_zipfile(download_info.value.path())
    site.call("DELETE", f"documents/{document['id']}")

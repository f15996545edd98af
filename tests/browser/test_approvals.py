from playwright.sync_api import expect

from tests.support.browser import check_accessibility, get_button


def test_an_action_is_approved_from_the_inbox_then_downloaded_and_audited(page, site):
    payload = {"name": "rota #1.txt", "content": "<b>Ada</b> drives on Monday."}
    action = site.call("POST", "actions", json={"kind": "file", "payload": payload})
    page.goto("/approvals/")
    row = page.get_by_role("listitem").filter(has_text="rota #1.txt")
    expect(row).to_contain_text("Expires in 24 hours")
    check_accessibility(page)

    row.get_by_role("button", name="Review").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(payload["content"])
    get_button(dialog, "Approve").click()
    expect(dialog.get_by_text("Done", exact=True)).to_be_visible()
    page.keyboard.press("Escape")
    expect(row).to_have_count(0)

    page.get_by_role("tab", name="History").click()
    expect(row).to_contain_text("Done")

    page.get_by_role("tab", name="Outbox").click()
    with page.expect_download() as download_info:
        page.get_by_role("link", name="Download rota #1.txt").click()
    assert download_info.value.path().read_text() == payload["content"]

    page.get_by_role("tab", name="Audit log").click()
    page.get_by_role("button", name=action["id"][-8:]).first.click()
    expect(page.get_by_role("strong")).to_have_text(["Done", "Attempted", "Approved", "Proposed"])
    check_accessibility(page)

"""Double submissions, unsaved edits and the wording of errors."""

import pytest
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import expect

from tests.support.actions import MailServer
from tests.support.browser import check_accessibility, fill_fields, get_button, select_menu_item
from tests.support.scripted import Stall


@pytest.fixture
def email_dialog(page, site):
    payload = {"to": ["van@example.com"], "subject": "Van", "body": "It is booked."}
    action_id = site.call("POST", "actions", json={"kind": "email", "payload": payload})["id"]
    page.goto("/approvals/")
    get_button(page, "Review: Send an email to van@example.com.").click()
    yield page.get_by_role("dialog", name="Send an email")
    site.http.post(f"hitl/{action_id}/reject", json={"version": 1})


def record_posts(page):
    urls = []
    page.on("request", lambda request: request.method == "POST" and urls.append(request.url))
    return urls


@pytest.mark.parametrize("gesture", ["double click", "slow double click", "Enter twice"])
def test_question_is_sent_once(page, site, gesture):
    site.model.queue_route("general").reply(stall := Stall("Rain", " falls."))
    page.goto("/")
    page.get_by_label("Your question").fill("Write a poem about rain.")
    urls = record_posts(page)
    if gesture == "double click":
        get_button(page, "Send").dblclick()
    elif gesture == "slow double click":
        get_button(page, "Send").click()
        get_button(page, "Stop").hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    else:
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
    expect(page.get_by_role("article")).to_contain_text("Draft")
    stall.release.set()
    expect(get_button(page, "Ask again")).to_be_visible()
    assert urls == [f"{site.url}/api/v1/chat"]


def test_double_click_approves_once_and_an_unsent_email_is_not_done(page, email_dialog):
    urls = record_posts(page)
    get_button(email_dialog, "Approve").dblclick()
    expect(email_dialog.get_by_text("Saved, not sent", exact=True)).to_be_visible()
    expect(email_dialog.get_by_role("alert")).to_have_count(0)
    assert len(urls) == 1
    check_accessibility(page)


@pytest.mark.parametrize("gesture", ["Escape", "close button", "outside click"])
def test_dismissing_an_edited_draft_asks_first(page, email_dialog, gesture):
    dismiss = {
        "Escape": lambda: page.keyboard.press("Escape"),
        "close button": get_button(email_dialog, "Close").click,
        "outside click": lambda: page.mouse.click(2, 2),
    }[gesture]
    confirmation = page.get_by_role("dialog", name="Discard your changes?")
    get_button(email_dialog, "Edit").click()
    email_dialog.get_by_label("Subject").fill("Van on Monday")

    dismiss()
    expect(confirmation).to_be_visible()
    check_accessibility(page)
    get_button(confirmation, "Cancel").click()
    expect(email_dialog.get_by_label("Subject")).to_have_value("Van on Monday")

    dismiss()
    get_button(confirmation, "Discard").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_invalid_name_is_reported_in_plain_words(page, site, expected_errors):
    expected_errors.append("422")
    site.call("PATCH", f"conversations/{site.call('POST', 'conversations')['id']}", json={"title": "Vans"})
    page.goto("/")
    select_menu_item(page, "Options for Vans", "Rename")
    dialog = page.get_by_role("dialog")
    for name, expected in (
        ("   ", "Name must not be blank."),
        ("x" * 201, "Title must have at most 200 characters."),
    ):
        dialog.get_by_label("Name").fill(name)
        get_button(dialog, "Rename").click()
        expect(dialog.get_by_role("alert")).to_have_text(expected)
    check_accessibility(page)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog", name="Discard your changes?")).to_be_visible()


def test_refused_mail_login_names_no_environment_variable(page, site):
    page.goto("/settings/?tab=mail")
    options = {
        "auth_require_tls": False,
        "authenticator": lambda *_: AuthResult(success=False, handled=False),
    }
    with MailServer(**options) as mail:
        get_button(page, "Set up").click()
        dialog = page.get_by_role("dialog")
        fill_fields(
            dialog, {"Host": "127.0.0.1", "Port": str(mail.port), "User": "reports", "Password": "wrong"}
        )
        get_button(dialog, "Save").click()
        expect(dialog).to_have_count(0)
        page.get_by_label("Send a test to").fill("ada@example.com")
        get_button(page, "Send a test email").click()
        expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("user name or password")
    expect(page.get_by_role("main")).not_to_contain_text("INSIGHTFLOW_")
    site.call("PATCH", "settings", json={"values": {"smtp_url": None}})

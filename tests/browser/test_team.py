"""Several people on one server, each in a browser of their own. All of them are fictional."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.actions import create_email_draft, script_actions
from tests.support.browser import (
    ask_question,
    check_accessibility,
    fill_fields,
    get_button,
    refocus_page,
    select_menu_item,
)
from tests.support.people import PASSWORD, register_user, with_token
from tests.support.scripted import ScriptedModel, Stall
from tests.support.server import ServerProcess
from tests.support.shop import COUNT, create_shop

NEW_PASSWORD = "another four plain words"
LIMITS = {"INSIGHTFLOW_MAX_OPEN_TURNS": "3"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("team")
    with ScriptedModel() as model, ServerProcess(directory / "home", model.env | LIMITS) as site:
        site.model = model
        site.connect("shop", create_shop(directory))
        site.call("PATCH", "people/owner", json={"name": "Olive", "email": "olive@example.com"})
        yield site


def get_row(page, text):
    return page.get_by_role("main").get_by_role("listitem").filter(has_text=text)


def toggle_grantees(page, control, *holders):
    """Ticks or unticks each holder."""
    get_button(page, control).click()
    dialog = page.get_by_role("dialog")
    for holder in holders:
        dialog.get_by_role("checkbox", name=holder).click()
    get_button(dialog, "Save").click()
    expect(dialog).to_have_count(0)


def follow_link(admin, page, password):
    get_button(admin, "Make the link").click()
    link = admin.get_by_role("dialog").get_by_role("code").inner_text()
    get_button(admin, "Done").click()
    page.goto(link)
    page.get_by_label("New password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your question")).to_be_visible()
    return link


def test_a_member_is_invited_and_sees_only_what_their_group_is_given(page, new_page, site, expected_errors):
    page.goto("/people/?tab=groups")
    get_button(page, "Add a group").click()
    page.get_by_label("Group name").fill("Finance")
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="People").click()
    get_button(page, "Invite").click()
    fill_fields(page, {"Name": "Ana <b>", "Email address": "ana@example.com"})
    page.get_by_label("Finance").check()
    check_accessibility(page)
    ana = new_page()
    link = follow_link(page, ana, PASSWORD)

    expect(ana.get_by_text("Nothing has been shared")).to_contain_text("Ask Olive (olive@example.com)")
    pages = ana.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(pages).to_have_text(
        ["Board", "Schedules", "Reports", "Approvals", "Documents", "Databases", "Settings"]
    )
    check_accessibility(ana)
    # No page that she is offered asks for something that she would be refused: that is a console error.
    for name, text in {
        "Approvals": "Nothing is waiting",
        "Settings": "Nothing is remembered",
        "Databases": "No database is shared",
    }.items():
        pages.filter(has_text=name).click()
        expect(ana.get_by_text(text)).to_be_visible()
    ana.goto("/people/")
    expect(ana.get_by_text("Only an admin")).to_be_visible()

    page.get_by_role("tab", name="Access to data").click()
    toggle_grantees(page, "Admins only: share shop", "Finance")
    ana.goto("/databases/?source=shop")
    expect(get_row(ana, "country")).to_be_visible()
    expect(ana.get_by_role("main").get_by_role("tab")).to_have_count(0)
    ana.get_by_role("link", name="New chat").click()
    site.model.reply(COUNT)
    get_button(ask_question(ana, "How many customers are there?"), "Pin to board").click()
    pages.filter(has_text="Board").click()
    expect(ana.get_by_role("definition")).to_have_text("3")

    expected_errors.append("Failed to load resource")
    toggle_grantees(page, "Shared with Finance: share shop", "Finance")
    get_button(ana, "Refresh").click()
    expect(ana.get_by_role("definition")).to_have_count(0)
    ana.goto(link)
    expect(ana.get_by_role("main").get_by_role("alert")).to_contain_text("link")


def test_a_password_sign_ins_and_a_token_are_managed(new_page, site, expected_errors):
    expected_errors.append("401")
    bo, page = register_user(site, "Bo"), new_page()
    other_page = new_page(bo)
    page.goto("/account/?tab=sign-ins")
    fill_fields(page, {"Email address": "Bo@example.com", "Password": "mistyped"})
    page.keyboard.press("Enter")
    expect(page.get_by_role("main").get_by_role("alert")).to_be_visible()
    check_accessibility(page)
    fill_fields(page, {"Password": PASSWORD})
    page.keyboard.press("Enter")
    expect(get_row(page, "This browser")).to_contain_text("Chrome on")
    get_button(page, "Sign out A browser").first.click()
    get_button(page.get_by_role("dialog"), "Sign out").click()
    expect(get_row(page, "Signed in")).to_have_count(2)

    page.get_by_role("tab", name="Tokens and MCP").click()
    expect(page.get_by_text(f"{site.url}/api/v1/mcp", exact=True)).to_be_visible()
    get_button(page, "Add a token").click()
    fill_fields(page, {"What it is for": "Notebook"})
    page.get_by_label("Ask questions").uncheck()
    page.get_by_label("It works for").select_option("7")
    check_accessibility(page)
    get_button(page, "Create").click()
    expect(get_button(page, "Copy the token")).to_be_focused()
    script = with_token(site, page.get_by_role("dialog").get_by_role("code").inner_text()).http
    get_button(page, "Done").click()
    expect(get_row(page, "Notebook")).to_contain_text("read · never used · expires in 7 days")
    assert [script.get(path).status_code for path in ("sources", "conversations")] == [200, 403]
    get_button(page, "Revoke Notebook").click()
    get_button(page, "Revoke").click()
    expect(get_row(page, "Notebook")).to_have_count(0)
    assert script.get("sources").status_code == 401

    page.get_by_role("tab", name="Profile").click()
    get_button(page, "Change password").click()
    fill_fields(page, {"Current password": PASSWORD, "New password": NEW_PASSWORD})
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your password is saved")).to_be_visible()
    other_page.goto("/")
    fill_fields(other_page, {"Email address": bo.email, "Password": NEW_PASSWORD})
    other_page.keyboard.press("Enter")
    get_button(other_page, "Sign out").click()
    expect(get_button(other_page, "Sign in")).to_be_visible()


def test_an_admin_changes_resets_disables_and_removes_a_person(page, new_page, site, expected_errors):
    expected_errors.append("401")
    register_user(site, "Cy")
    page.goto("/people/")
    select_menu_item(page, "Options for Cy", "Edit role and groups")
    page.get_by_role("radio", name="Approver").check()
    get_button(page, "Save").click()
    expect(get_row(page, "cy@")).to_contain_text("Approver")
    check_accessibility(page)

    select_menu_item(page, "Options for Cy", "Reset password")
    follow_link(page, cy := new_page(), NEW_PASSWORD)
    cy.get_by_label("Your question").fill("Something private")
    select_menu_item(page, "Options for Cy", "Disable")
    get_button(page, "Disable").click()
    expect(get_row(page, "cy@")).to_contain_text("Disabled")

    refocus_page(cy)
    fill_fields(cy, {"Email address": register_user(site, "Di").email, "Password": PASSWORD})
    cy.keyboard.press("Enter")
    expect(cy.get_by_role("link", name="Account: Di")).to_be_visible()
    expect(cy.get_by_label("Your question")).to_be_empty()

    select_menu_item(page, "Options for Cy", "Remove")
    get_button(page, "Remove").click()
    expect(get_row(page, "cy@")).to_have_count(0)
    assert "Cy" not in [person["name"] for person in site.call("GET", "people")]


def test_a_members_upload_is_private_until_it_is_shared(new_page, site):
    ed, fay = register_user(site, "Ed"), register_user(site, "Fay")
    page = new_page(ed)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/documents/")
    expect(page.get_by_text("only you can see them")).to_be_visible()
    file = {
        "name": "vans.csv",
        "mimeType": "text/csv",
        "buffer": b"depot,due\nHull,01/02/2024\nYork,03/04/2024\n",
    }
    page.get_by_label("Files", exact=True).and_(page.locator("input")).set_input_files(file)
    get_button(page, "Retry vans.csv").click()
    page.get_by_label("01/02/2024 is").select_option("1 February")
    get_button(page, "Read it").click()
    expect(get_row(page, "vans.csv")).to_contain_text("Ready")
    assert site.call("GET", "documents") == fay.call("GET", "documents") == []

    toggle_grantees(page, "Private: share vans.csv", "Fay")
    expect(get_button(page, "Shared with Fay: share vans.csv")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    grantee_page = new_page(fay)
    grantee_page.goto("/documents/")
    expect(get_row(grantee_page, "vans.csv")).to_contain_text("shared by Ed")
    get_button(grantee_page, "Options for vans.csv").click()
    expect(grantee_page.get_by_role("menuitem")).to_have_text(["Show its tables"])
    grantee_page.get_by_role("menuitem").click()
    get_button(grantee_page, "Preview rows").click()
    expect(grantee_page.get_by_role("cell")).to_contain_text(["Hull", "2024-02-01"])

    page.goto("/databases/")
    toggle_grantees(page, "Shared with Fay: share vans.csv", "Fay")
    assert fay.call("GET", "documents") == fay.call("GET", "sources") == []


def test_someone_else_approves_once_an_admin_requires_it(page, new_page, site):
    gil, hal = register_user(site, "Gil"), register_user(site, "Hal", "approver")
    page.goto("/people/?tab=actions")
    toggle_grantees(page, "Admins only: share Emails", "Everyone")
    with page.expect_response("**/action-rules/email"):
        get_row(page, "Emails").get_by_label("Someone else must approve").click()
    check_accessibility(page)

    asker = new_page(gil)
    asker.goto("/")
    script_actions(site.model, create_email_draft("ada@example.com"))
    turn = ask_question(asker, "Email ada@example.com: the van is booked")
    get_button(turn, "Details").click()
    expect(asker.get_by_role("dialog")).to_contain_text("Waiting for someone else")
    expect(get_button(asker, "Approve")).to_have_count(0)
    asker.keyboard.press("Escape")

    approver = new_page(hal)
    approver.goto("/approvals/")
    expect(approver.get_by_role("link", name="Approvals")).to_contain_text("1 waiting")
    get_row(approver, "Asked for by Gil").get_by_role("button", name="Review").click()
    approver.get_by_label("Reason, if you reject it").fill("It is not booked.")
    check_accessibility(approver)
    get_button(approver, "Reject").click()
    expect(approver.get_by_role("dialog")).to_contain_text("decided by you")
    refocus_page(asker)
    expect(turn).to_contain_text("Reason: It is not booked.")

    email = {"to": ["ada@example.com"], "subject": "Van", "body": "Now it is."}
    action = gil.call("POST", "actions", json={"kind": "email", "payload": email})
    approver.reload()
    get_row(approver, "Asked for by Gil").get_by_role("button", name="Review").click()
    get_button(approver, "Approve").click()
    expect(approver.get_by_role("dialog").get_by_text("Saved, not sent", exact=True)).to_be_visible()
    # The draft is in his outbox, not the approver's.
    expect(approver.get_by_role("dialog").get_by_role("link")).to_have_count(0)
    assert gil.call("GET", f"actions/{action['id']}")["decider"] == "Hal"


def test_a_question_shows_its_place_in_the_queue_and_one_too_many_is_kept(new_page, site, expected_errors):
    expected_errors.append("429")
    site.model.reply(stall := Stall("Rain"), "Hail falls.", "Snow falls.")
    page = new_page(register_user(site, "Ida"))
    page.goto("/")
    with ThreadPoolExecutor() as others:
        try:
            others.submit(site.ask, "Write a poem about rain.")
            assert stall.reached.wait(60)
            turn = ask_question(page, "Write a poem about hail.")
            expect(turn).to_contain_text("Yours is next")

            second = page.context.new_page()
            second.goto("/")
            second.get_by_label("Your question").fill("Write a poem about snow.")
            second.keyboard.press("Enter")
            expect(second.get_by_role("main").get_by_role("alert")).to_contain_text("InsightFlow is busy")
        finally:
            stall.release.set()
    expect(turn).to_contain_text("Hail falls.")
    expect(turn).not_to_contain_text("Draft")
    second.keyboard.press("Enter")
    expect(second.get_by_role("article")).to_contain_text("Snow falls.")
    expect(second.get_by_text("InsightFlow is busy")).to_have_count(0)

"""Marks and evaluation runs with several users."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, get_button, select_menu_item
from tests.support.people import register_user
from tests.support.scripted import ScriptedModel
from tests.support.server import ServerProcess, wait_until
from tests.support.shop import COUNT, create_shop
from tests.support.user_clients import upload_and_wait

QUESTION = "How many customers are there?"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reviews")
    with ScriptedModel() as model, ServerProcess(directory / "home", model.env) as site:
        model.reply_when("", COUNT)
        site.connect("shop", create_shop(directory))
        site.call("POST", "grants", json={"kind": "database", "name": "shop", "everyone": True})
        yield site


def test_marking_says_when_no_admin_can_see_the_answer(site, new_page):
    uploader, asker = register_user(site, "Ana"), register_user(site, "Bo")
    document = upload_and_wait(uploader, "customers.csv", "id,name\n1,Alder\n2,Birch\n")
    uploader.call("POST", "grants", json={"kind": "document", "name": document["id"], "person": asker.id})
    [source] = [item["name"] for item in asker.call("GET", "sources") if item["document_id"]]
    answer = asker.ask(QUESTION, mode="sql", sources=[source])
    assert answer["queries"][0]["rows"] == [[2]]
    page = new_page(asker)
    page.goto(f"/?c={answer['conversation_id']}")

    get_button(page, "Mark as wrong").click()
    expect(page.get_by_role("dialog")).to_contain_text("No admin can review this answer")
    check_accessibility(page)
    get_button(page, "Save the mark").click()
    expect(page.get_by_text("Your mark is saved")).to_be_visible()
    expect(page.get_by_text("Sent to the review list")).to_have_count(0)


def test_deleting_open_reviews_is_announced_before_and_after(site, page, new_page):
    member = register_user(site, "Cy")
    answer = member.ask(QUESTION, mode="sql", sources=["shop"])
    member.call("PUT", f"turns/{answer['turn_id']}/mark", json={"verdict": "wrong"})
    member_page = new_page(member)
    member_page.goto("/")
    select_menu_item(member_page, f"Options for {QUESTION}", "Delete")
    expect(member_page.get_by_role("dialog")).to_contain_text("1 marked answer that no admin has reviewed")

    page.goto("/people/")
    select_menu_item(page, "Options for Cy", "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("1 marked answer still waiting under Review")
    get_button(page.get_by_role("dialog"), "Cancel").click()

    get_button(member_page.get_by_role("dialog"), "Delete").click()
    wait_until(lambda: site.call("GET", "deleted-reviews"))
    page.goto("/review/")
    page.get_by_text("Deleted before review").click()
    expect(page.get_by_text("Marked wrong by Cy")).to_be_visible()
    check_accessibility(page)


def test_second_admin_sees_evaluation_runs(site, new_page):
    golden = {"question": QUESTION, "mode": "sql", "sources": ["shop"], "rows": [[3]]}
    site.call("POST", "evaluations", json={"name": "shop", "questions": [golden]})
    page = new_page(register_user(site, "Di", "admin"))
    page.goto("/dashboard/?tab=evaluations")
    expect(page.get_by_text("1 of 1 passed")).to_be_visible()
    expect(page.get_by_role("cell")).to_contain_text([QUESTION, "Passed"])

import pytest
from playwright.sync_api import expect

from insightflow.agents.reader import NOT_FOUND
from tests.support.actions import create_email_draft, script_actions
from tests.support.browser import (
    ask_question,
    check_accessibility,
    download_from_menu,
    get_button,
    refocus_page,
    select_menu_item,
)
from tests.support.documents import build_pdf, render_text_image
from tests.support.scripted import Stall
from tests.support.shop import COUNT, create_shop

POEM = "Write a poem about rain."
MARKUP = '<img src="/x.png" onerror="alert(1)"> ![chart](/y.png) [here](/z)'


def test_a_draft_is_marked_and_survives_a_reload_and_a_lost_connection(page, site, expected_errors):
    site.model.reply(stall := Stall("Rain falls", f" on the **roof**. {MARKUP}"))
    page.goto("/")
    page.get_by_label("Your question").fill(POEM)
    page.keyboard.press("Enter")
    turn = page.get_by_role("article")
    expect(turn).to_contain_text("Draft, not checked yet")
    turn.get_by_role("button", name="Writing").click()
    expect(turn.get_by_label("Trace")).to_contain_text("Writer")
    check_accessibility(page)

    expected_errors.append("ERR_CONNECTION_RESET")
    page.route("**/events", lambda route: route.abort("connectionreset"))
    page.reload()
    expect(turn).to_contain_text("The connection was lost")
    page.unroute("**/events")
    expect(turn.get_by_text("Rain falls", exact=True)).to_be_visible()

    stall.release.set()
    expect(turn.locator("strong")).to_have_text("roof")
    expect(turn).to_contain_text(f"Rain falls on the roof. {MARKUP}")
    expect(turn).not_to_contain_text("Draft")
    expect(turn.locator("img, a")).to_have_count(0)


def test_a_turn_is_stopped_and_asked_again(page, site):
    site.model.reply(Stall("Rain"), "Hail falls.").reply_when(POEM, "Snow falls.")
    page.goto("/")
    turn = ask_question(page, POEM)
    expect(turn).to_contain_text("Draft")
    get_button(page, "Stop").click()
    expect(turn).to_contain_text("This draft was not checked")

    get_button(turn, "Ask again").click()
    again = page.get_by_role("article").nth(1)
    expect(again).to_contain_text("Hail falls.")
    get_button(again, "Ask thoroughly").click()
    expect(page.get_by_role("article").nth(2)).to_contain_text("Snow falls.")
    messages = site.call("GET", f"conversations/{page.url.partition('=')[2]}/messages")
    assert [message["asked"]["effort"] for message in messages[::2]] == ["auto", "auto", "thorough"]


def test_conversations_are_renamed_found_exported_and_deleted(page, site):
    site.ask("Thanks")
    conversation = site.ask("Hello again")["conversation_id"]
    page.goto(f"/?c={conversation}")
    select_menu_item(page, "Options for Hello again", "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("Pleasantries")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_label("Search conversations").fill("pleasant")
    links = page.get_by_role("navigation", name="Conversations").get_by_role("link")
    expect(links).to_have_text(["Pleasantries"])
    assert b"Hello again" in download_from_menu(page, "Options for Pleasantries", "Export")

    select_menu_item(page, "Options for Pleasantries", "Delete")
    get_button(page, "Delete").click()
    expect(links).to_have_count(0)
    expect(page).to_have_url(f"{site.url}/")


def test_a_choice_is_a_button_and_keeps_the_picked_mode_and_source(page, site):
    site.model.reply(NOT_FOUND, NOT_FOUND)
    page.goto("/")
    select_menu_item(page, "Mode: Auto", "Documents")
    select_menu_item(page, "Sources: All sources", "returns.md")
    page.keyboard.press("Escape")
    expect(ask_question(page, "Who invented the zeppelin?")).to_contain_text("Not found")

    get_button(page, "Sources: returns.md").click()
    page.get_by_role("menuitemcheckbox", name="All sources").click()
    page.keyboard.press("Escape")
    select_menu_item(page, "Mode: Documents", "Auto")
    turn = ask_question(page, "Who invented the zeppelin?")
    site.model.reply("A count did.")
    get_button(turn, "Answer from general knowledge").click()
    expect(page.get_by_role("article").nth(2)).to_contain_text("A count did.")


def test_an_answer_shows_its_trace_and_takes_a_mark(page, site):
    site.model.reply(COUNT)
    answer = site.ask("How many customers are there?", sources=["shop"])
    page.goto(f"/?c={answer['conversation_id']}")
    expect(page.get_by_role("definition")).to_have_text("3")
    page.get_by_role("button", name="Trace").click()
    for part in ("Analyst", COUNT, "Score", "Tokens written"):
        expect(page.get_by_label("Trace")).to_contain_text(part)
    check_accessibility(page)

    get_button(page, "Mark as wrong").click()
    page.get_by_label("What is wrong?").fill("One has left.")
    get_button(page, "Send for review").click()
    expect(get_button(page, "Mark as wrong")).to_have_attribute("aria-pressed", "true")
    marks = {review["turn_id"]: review["mark"] for review in site.call("GET", "reviews")}
    assert marks[answer["turn_id"]] == {"verdict": "wrong", "note": "One has left."}
    get_button(page, "Mark as wrong").click()
    expect(get_button(page, "Mark as wrong")).to_have_attribute("aria-pressed", "false")


def test_a_citation_opens_its_passage(page, site):
    site.model.reply("Goods may be returned within 30 days of delivery.")
    answer = site.ask("Within how many days may goods be returned?", sources=["returns.md"])
    page.goto(f"/?c={answer['conversation_id']}")
    source = page.get_by_role("button", name="Source 1: returns.md")
    source.press("Enter")
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(answer["citations"][0]["quote"])
    page.keyboard.press("Escape")
    expect(source).to_be_focused()


def test_an_attached_pdf_opens_at_the_page_with_the_quotation_highlighted(page, site):
    fact = "The boiler is serviced every 14 months."
    content = build_pdf("Visitors sign in at the front desk.", fact, "Bicycles are kept in the yard.")
    site.model.reply(fact)
    page.goto("/")
    page.get_by_label("Files to attach").set_input_files(
        {"name": "building.pdf", "mimeType": "application/pdf", "buffer": content}
    )
    expect(page.get_by_label("Attachments")).to_have_text("building.pdf")
    ask_question(page, "How often is the boiler serviced?").get_by_role("button", name="Source 1").click()

    viewer = page.get_by_role("dialog")
    expect(viewer).to_contain_text("Page 2 of 3")
    expect(viewer.locator("mark")).to_be_in_viewport()
    darkest_under_the_mark = viewer.evaluate("""dialog => {
        const canvas = dialog.querySelector('canvas'), sheet = canvas.getBoundingClientRect();
        const mark = dialog.querySelector('mark').getBoundingClientRect(), scale = canvas.width / sheet.width;
        const area = [mark.x - sheet.x, mark.y - sheet.y, mark.width, mark.height].map(n => n * scale);
        return canvas.getContext('2d').getImageData(...area).data.reduce((a, b) => Math.min(a, b));
    }""")
    assert darkest_under_the_mark < 50
    check_accessibility(page)
    get_button(viewer, "Next page").click()
    expect(viewer.locator("mark")).to_have_count(0)


def test_an_action_is_edited_and_approved_in_the_chat(page, site):
    page.goto("/")
    script_actions(site.model, create_email_draft("ada@example.com"))
    turn = ask_question(page, "Email ada@example.com: the van is booked")
    get_button(turn, "Review").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("ada@example.com")
    expect(dialog).to_contain_text("Expires in")
    check_accessibility(page)

    get_button(dialog, "Edit").click()
    dialog.get_by_label("Subject").fill("Van on Monday")
    get_button(dialog, "Save and preview").click()
    expect(dialog.get_by_role("definition").filter(has_text="Van on Monday")).to_be_visible()

    action = site.call("GET", "actions")[0]
    site.call("PATCH", f"actions/{action['id']}", json={"version": 2, "payload": {"body": "It is off."}})
    refocus_page(page)
    expect(get_button(dialog, "Approve")).to_be_disabled()
    get_button(dialog, "I have read the new version").click()
    get_button(dialog, "Approve").click()
    expect(dialog.get_by_text("Saved, not sent", exact=True)).to_be_visible()
    page.keyboard.press("Escape")
    with page.expect_download() as download_info:
        turn.get_by_role("link").click()
    assert "Subject: Van on Monday" in download_info.value.path().read_text()


def test_conversation_search_ignores_case_spacing_and_word_order(page, site):
    title = "Überblick of sales in Brazil"
    site.call("PATCH", f"conversations/{site.call('POST', 'conversations')['id']}", json={"title": title})
    page.goto("/")
    links = page.get_by_role("navigation", name="Conversations").get_by_role("link")
    for search in ("überblick", "Brazil ", "brazil sales"):
        page.get_by_label("Search conversations").fill("absent")
        expect(links).to_have_count(0)
        page.get_by_label("Search conversations").fill(search)
        expect(links).to_have_text([title])


def test_deleted_conversations_link_offers_a_new_chat(page, site, expected_errors):
    expected_errors.append("404")
    conversation_id = site.call("POST", "conversations")["id"]
    site.call("DELETE", f"conversations/{conversation_id}")
    page.goto(f"/?c={conversation_id}")
    expect(page.get_by_role("main")).to_contain_text("It was deleted, or it belongs to someone else.")
    check_accessibility(page)
    page.get_by_role("link", name="Start a new chat").click()
    expect(page.get_by_label("Your question")).to_be_visible()


def test_ask_again_uses_the_earlier_turns_context(page, site):
    site.model.queue_route("general").reply("Rain falls.")
    conversation_id = site.ask(POEM)["conversation_id"]
    site.model.queue_route("general", follow_up=True).reply("Rain.")
    site.ask("Make it shorter.", conversation_id=conversation_id)
    site.model.queue_route("general").reply("A count did.")
    site.ask("Who invented the zeppelin?", conversation_id=conversation_id)
    page.goto(f"/?c={conversation_id}")
    turns = page.get_by_role("article")

    for index, reply in ((1, "Drip."), (3, "Drop.")):  # the second is a retry of the first retry
        site.model.queue_route("general", follow_up=True).reply(reply)
        get_button(turns.nth(index), "Ask again").click()
        expect(turns.last).to_contain_text(reply)
        routing_prompt = site.model.auxiliary["routing"].prompts[-1]
        assert POEM in routing_prompt
        assert "zeppelin" not in routing_prompt


def test_choices_with_one_question_select_their_own_source(page, site, tmp_path):
    site.connect("archive", create_shop(tmp_path))
    site.model.queue_route("clarify", sources=["shop", "archive"])
    page.goto("/")
    first_turn = ask_question(page, "How many customers are there?")
    for index, source in enumerate(("archive", "shop"), 1):  # the second time, it is not the last turn
        site.model.reply(COUNT)
        get_button(first_turn, source).click()
        expect(page.get_by_role("article").nth(index)).to_contain_text(f"{source} · 1 row")
    site.call("DELETE", "sources/archive")


def test_reload_keeps_the_conversations_mode_and_sources(page, site):
    site.model.reply(COUNT)
    answer = site.ask("How many customers are there?", mode="sql", sources=["shop"])
    page.goto(f"/?c={answer['conversation_id']}")
    expect(get_button(page, "Mode: Databases")).to_be_visible()
    expect(get_button(page, "Sources: shop")).to_be_visible()


def test_source_picker_reaches_every_document(page, site):
    [document] = [item for item in site.call("GET", "documents") if item["name"] == "returns.md"]
    documents = [document | {"id": str(index), "name": f"note {index}.md"} for index in range(45)]
    page.route("**/api/v1/documents", lambda route: route.fulfill(json=documents))
    page.goto("/")
    select_menu_item(page, "Sources: All sources", "Show more documents")
    page.get_by_role("menuitemcheckbox", name="note 44.md").click()
    expect(get_button(page, "Sources: note 44.md")).to_be_visible()


@pytest.mark.parametrize("extension", ["png", "tiff"])
def test_cited_scan_is_shown_with_its_quotation_highlighted(page, site, extension, tmp_path):
    fact = "The boiler is serviced every 14 months."
    render_text_image(fact).save(path := tmp_path / f"notice.{extension}")
    site.model.reply(fact)
    page.goto("/")
    page.get_by_label("Files to attach").set_input_files(path)
    expect(page.get_by_label("Attachments")).to_have_text(path.name)
    ask_question(page, "How often is the boiler serviced?").get_by_role("button", name="Source 1").click()
    viewer = page.get_by_role("dialog")
    expect(viewer.locator("mark")).to_be_in_viewport()
    assert viewer.get_by_role("img", name=path.name).evaluate("image => image.naturalWidth") > 0
    check_accessibility(page)

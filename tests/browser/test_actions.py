from playwright.sync_api import expect

from tests.support.actions import create_email_draft, script_actions
from tests.support.browser import ask_question, get_button
from tests.support.shop import COUNT


def test_an_email_carries_the_edited_table_and_takes_a_bcc(page, site):
    conversation_id = site.call("POST", "conversations")["id"]
    site.call("POST", f"conversations/{conversation_id}/queries", json={"source": "shop", "sql": COUNT})
    page.goto(f"/?c={conversation_id}")
    page.get_by_role("tab", name="SQL").click()
    page.get_by_role("textbox", name="SQL").fill("SELECT 'edited' AS first, 'table' AS second")
    get_button(page, "Run").click()
    expect(page.get_by_role("cell", name="edited")).to_be_visible()

    script_actions(site.model, create_email_draft("ada@example.com", result=1))
    page.get_by_label("Your question").fill("Email that table to ada@example.com")
    page.keyboard.press("Enter")
    get_button(page, "Review").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("| edited | table")

    get_button(dialog, "Edit").click()
    dialog.get_by_label("Bcc").fill("bo@example.com")
    get_button(dialog, "Save and preview").click()
    expect(dialog.get_by_role("definition").filter(has_text="bo@example.com")).to_be_visible()
    get_button(dialog, "Reject").click()
    expect(dialog).to_contain_text("Rejected, so nothing was done.")


def test_a_memory_replacement_is_undone(page, site):
    page.goto("/")
    expect(ask_question(page, "Remember that prices are in euros.")).to_contain_text("I will remember")
    site.model.auxiliary["memory"].reply({"replaces": [len(site.call("GET", "memories"))]})
    site.ask("Remember that prices are in dollars.")

    page.goto("/settings/?tab=memories")
    get_button(page, "Undo replacement").click()

    expect(get_button(page, "Undo replacement")).to_have_count(0)
    expect(page.get_by_role("listitem").filter(has_text="prices are in")).to_have_count(2)
    for memory in site.call("GET", "memories"):
        site.call("DELETE", f"memories/{memory['id']}")

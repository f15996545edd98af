from playwright.sync_api import expect

from tests.support.actions import MailServer, WebhookReceiver
from tests.support.browser import ask_question, check_accessibility, get_button, select_menu_item
from tests.support.research import FakeSearchProvider

FACT = "The new ferry can carry 240 passengers."


def unset_settings(site, *names):
    site.call("PATCH", "settings", json={"values": dict.fromkeys(names)})


def test_an_agent_gets_its_own_model_and_a_key_that_is_never_shown(page, site):
    page.goto("/settings/")
    expect(page.get_by_label("Model", exact=True)).to_be_disabled()
    check_accessibility(page)
    dialog = page.get_by_role("dialog")
    get_button(page, "Edit the writer's model").click()
    dialog.get_by_label("Model", exact=True).fill("openai:scripted")
    dialog.get_by_label("Server URL").fill(site.model.url)
    dialog.get_by_label("API key").fill("sk-fictional")
    dialog.get_by_label("Temperature").fill("0.4")
    get_button(dialog, "Save").click()
    expect(page.get_by_text("openai:scripted · temperature 0.4")).to_be_visible()

    get_button(page, "Edit the writer's model").click()
    expect(dialog.get_by_placeholder("Saved. Type to replace it")).to_have_value("")
    dialog.get_by_label("Temperature").fill("0.2")
    get_button(dialog, "Save").click()
    expect(page.get_by_text("temperature 0.2")).to_be_visible()
    settings = site.call("GET", "settings")["settings"]
    assert next(item["is_set"] for item in settings if item["name"] == "agents.writer.api_key")
    unset_settings(site, *(f"agents.writer.{part}" for part in ("model", "url", "api_key", "temperature")))


def test_mail_and_a_webhook_are_set_up_and_sent_a_test(page, site):
    page.goto("/settings/?tab=mail")
    dialog = page.get_by_role("dialog")
    with MailServer() as mail, WebhookReceiver() as receiver:
        page.get_by_label("Sender").fill("reports@example.com")
        page.keyboard.press("Enter")
        get_button(page, "Set up").click()
        dialog.get_by_label("Host").fill("127.0.0.1")
        dialog.get_by_label("Port").fill(str(mail.port))
        get_button(dialog, "Save").click()
        expect(dialog).to_have_count(0)
        page.get_by_label("Send a test to").fill("ada@example.com")
        get_button(page, "Send a test email").click()
        expect(page.get_by_role("status").filter(has_text="ada@example.com")).to_contain_text("Sent")
        assert [(item.sender, item.recipients) for item in mail.received] == [
            ("reports@example.com", ["ada@example.com"])
        ]

        get_button(page, "Add a webhook").click()
        dialog.get_by_label("Name").fill("depot")
        dialog.get_by_label("URL").fill(receiver.url)
        get_button(dialog, "Save").click()
        expect(page.get_by_role("code")).to_contain_text("whsec_")
        get_button(page, "Send a test to depot").click()
        expect(page.get_by_role("listitem").get_by_role("status")).to_be_visible()
        assert [item.body for item in receiver.received] == [{"type": "insightflow.test"}]
    check_accessibility(page)
    unset_settings(site, "smtp_url", "mail_from")
    site.call("DELETE", "webhooks/depot")


def test_web_search_is_turned_on_for_a_scheduled_digest_and_a_cited_answer(page, site):
    page.goto("/settings/?tab=web")
    expect(get_button(page, "Add a digest")).to_be_disabled()
    with FakeSearchProvider() as provider:
        provider.results = [provider.build_result("Ferries", FACT)]
        site.model.reply(FACT)
        page.get_by_label("Provider").select_option("searxng")
        page.get_by_label("SearXNG URL").fill(provider.origin)
        get_button(page, "Save").click()
        get_button(page, "Add a digest").click()
        page.get_by_label("Topic").fill("ferries")
        page.get_by_label("Make one every week").check()
        get_button(page, "Add").click()
        get_button(page, "Read the digest on ferries").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(FACT)
        expect(dialog.get_by_role("link", name="Ferries")).to_have_attribute(
            "href", f"{provider.origin}/Ferries"
        )
        page.keyboard.press("Escape")
        get_button(page, "End the schedule for ferries").click()
        get_button(dialog, "End").click()
        expect(page.get_by_text("Every week")).to_have_count(0)

        site.model.reply(FACT)
        page.get_by_role("link", name="New chat").click()
        select_menu_item(page, "Mode: Auto", "Web")
        source = ask_question(page, "How many passengers can the new ferry carry?").get_by_role(
            "link", name="Source 1"
        )
        expect(source).to_have_attribute("href", f"{provider.origin}/Ferries")
        expect(source).to_have_attribute("rel", "noreferrer")
    unset_settings(site, "web_search", "searxng_url")


def test_contacts_writes_and_memories_are_managed(page, site):
    site.ask("Remember that our year starts in April.")
    page.goto("/settings/?tab=contacts")
    dialog = page.get_by_role("dialog")
    for name, addresses in (("Finance", "ap@example.com, cfo@example.com"), ("finance", "x@example.com")):
        get_button(page, "Add a contact").click()
        dialog.get_by_label("Name").fill(name)
        dialog.get_by_label("Email addresses").fill(addresses)
        get_button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("already one named Finance")
    page.keyboard.press("Escape")
    get_button(page.get_by_role("dialog", name="Discard your changes?"), "Discard").click()
    assert site.call("GET", "contacts") == [
        {"name": "Finance", "addresses": ["ap@example.com", "cfo@example.com"]}
    ]

    page.get_by_role("tab", name="Writable sources").click()
    get_button(page, "Allow writes to shop").click()
    get_button(dialog, "Allow").click()
    get_button(page, "Make read-only: shop").click()
    expect(get_button(page, "Allow writes to shop")).to_be_visible()

    page.get_by_role("tab", name="Memories").click()
    get_button(page.get_by_role("listitem").filter(has_text="starts in April"), "Forget this memory").click()
    get_button(dialog, "Forget").click()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert site.call("GET", "memories") == []


def test_the_doctor_reports_only_when_asked(page, site):
    page.goto("/settings/?tab=doctor")
    expect(page.get_by_text("No report yet")).to_be_visible()
    site.model.reply("one two three")
    get_button(page, "Run the checks").click()
    expect(page.get_by_role("listitem").filter(has_text="Qdrant Edge")).to_contain_text("OK")

from datetime import datetime

from playwright.sync_api import expect

from tests.support.server import wait_until
from tests.support.shop import COUNT


def test_a_result_is_scheduled_approved_paused_and_deleted(page, site):
    conversation_id = site.call("POST", "conversations")["id"]
    site.call("POST", f"conversations/{conversation_id}/queries", json={"source": "shop", "sql": COUNT})
    page.goto(f"/?c={conversation_id}")

    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_label("Title").fill("Customers")
    page.get_by_label("To", exact=True).fill("finance@example.com")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    page.get_by_label("crosses a threshold").check()
    page.get_by_label("Threshold", exact=True).fill("2")
    page.get_by_role("button", name="Preview").click()
    dialog = page.get_by_role("dialog", name="is below 2, checking at 08:00 on Monday (Asia/Tokyo)")
    dialog.get_by_role("button", name="Approve").click()
    expect(dialog).to_contain_text("The first run is on Mon")

    page.goto("/schedules/")
    page.get_by_role("button", name="Pause Customers").click()
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    page.get_by_role("button", name="History of Customers").click()
    expect(page.get_by_role("dialog")).to_contain_text("It has not run yet")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Delete Customers").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("Nothing is scheduled")).to_be_visible()


def test_an_alert_is_delivered_in_the_app_and_marked_as_read(page, site):
    conversation_id = site.call("POST", "conversations")["id"]
    site.call("POST", f"conversations/{conversation_id}/queries", json={"source": "shop", "sql": COUNT})
    page.goto(f"/?c={conversation_id}")
    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_label("Title").fill("Few customers")
    page.get_by_label("Send by").select_option("app")
    page.get_by_label("crosses a threshold").check()
    page.get_by_label("Threshold", exact=True).fill("1000")
    page.get_by_role("button", name="Preview").click()
    dialog = page.get_by_role("dialog", name="in the app when")
    dialog.get_by_role("button", name="Approve").click()
    expect(dialog).to_contain_text("The first run is on Mon")
    [schedule] = site.call("GET", "schedules")
    site.app.services.scheduled_queries.runner.submit_due_runs(datetime.fromisoformat(schedule["next_at"]))
    wait_until(lambda: site.call("GET", f"schedules/{schedule['id']}")["unread_count"])

    page.goto("/schedules/")
    expect(page.get_by_role("link", name="Schedules 1 unread")).to_be_visible()
    page.get_by_role("button", name="Messages of Few customers").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text("is below 1,000")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Schedules", exact=True)).to_be_visible()
    site.call("DELETE", f"schedules/{schedule['id']}")

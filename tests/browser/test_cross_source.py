from playwright.sync_api import expect

from tests.support.browser import ask_question, check_accessibility, download_from_menu

CUSTOMERS = "SELECT country, COUNT(*) AS customers FROM customers GROUP BY country"


def test_joined_result_shows_each_query_and_unmatched_keys(page, site, tmp_path):
    (tmp_path / "goals.csv").write_text("country,goal\nFrance,5\nSpain,2\nItaly,4\n")
    site.connect("goals", tmp_path / "goals.csv")
    try:
        steps = [{"source": name, "question": "Per country?", "needs": []} for name in ("shop", "goals")]
        site.model.queue_route("plan").auxiliary["routing"].reply({"steps": steps})
        site.model.reply(CUSTOMERS, "SELECT country, goal FROM goals").auxiliary["combination"].reply(
            "SELECT s.country, customers, goal FROM shop s JOIN goals g ON s.country = g.country ORDER BY 1"
        )
        page.goto("/")
        turn = ask_question(page, "Compare customers with the goal for each country")
        expect(turn).to_contain_text("no match in shop: “Italy”")
        inputs = turn.get_by_role("list", name="Combined from")
        expect(inputs).to_contain_text("goals · 3 rows")
        inputs.get_by_text("SQL on shop").click()
        expect(inputs.get_by_text(CUSTOMERS)).to_be_visible()
        check_accessibility(page)
        assert b"France,2,5" in download_from_menu(page, "Download", "CSV")
    finally:
        site.call("DELETE", "sources/goals")

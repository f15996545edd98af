import json

from playwright.sync_api import expect

from tests.support.actions import create_shop_database
from tests.support.browser import check_accessibility, fill_fields, get_button


def test_metrics_drafts_and_dbt_entries_are_added(page, site, tmp_path):
    site.connect("ledger", create_shop_database(tmp_path / "ledger.sqlite"))
    table, other_table, *_ = [each["name"] for each in site.call("GET", "sources/ledger/catalogue")["tables"]]
    page.goto("/databases/?source=ledger")

    page.get_by_role("tab", name="Draft and import").click()
    metric = {"name": "row count", "description": "All rows.", "expression": "COUNT(*)", "date_column": ""}
    draft = {"description": "One record.", "columns": {}, "metrics": [metric]}
    site.model.reply_when("You document database tables", {"tables": {table: draft}})
    get_button(page, "Draft with the model").click()
    page.get_by_role("checkbox", name="One record.").uncheck()
    check_accessibility(page)
    get_button(page, "Accept 1 of 2").click()
    expect(page.get_by_role("checkbox")).to_have_count(0)

    (project := tmp_path / "project").mkdir()
    (project / "schema.yml").write_text("models: [{name: boats}]")
    (project / "profiles.yml").write_text("never: [read")
    page.get_by_label("dbt project", exact=True).set_input_files(project)
    expect(page.get_by_text("boats", exact=True)).to_be_visible()

    nodes = {
        name: {"resource_type": "model", "name": name, "description": "From dbt."}
        for name in (other_table, "vans")
    }
    (tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    page.get_by_label("dbt manifest", exact=True).set_input_files(tmp_path / "manifest.json")
    expect(page.get_by_text("vans", exact=True)).to_be_visible()
    get_button(page, "Accept 1 of 1").click()
    expect(page.get_by_role("checkbox")).to_have_count(0)

    page.get_by_role("tab", name="Metrics").click()
    get_button(page, "Edit row count").click()
    dialog = page.get_by_role("dialog")
    fill_fields(dialog, {"Expression": "2 * COUNT(*)"})
    check_accessibility(page)
    get_button(dialog, "Save").click()
    expect(page.get_by_text(f"2 * COUNT(*) FROM {table}")).to_be_visible()

    teaching = site.call("GET", "sources/ledger/teaching")
    site.call("DELETE", "sources/ledger")
    assert {name: entry["description"] for name, entry in teaching["tables"].items()} == {
        other_table: "From dbt."
    }

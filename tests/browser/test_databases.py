import psycopg
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from tests.support.actions import create_shop_database, run_sql
from tests.support.browser import check_accessibility, fill_fields, get_button
from tests.support.clickhouse import PASSWORD, ClickHouse
from tests.support.mysql import MariaDB


@pytest.fixture
def billing(site, tmp_path):
    site.connect("billing", create_shop_database(tmp_path / "billing.sqlite"))
    yield lambda: site.call("GET", "sources/billing/teaching")
    site.call("DELETE", "sources/billing")


def test_a_connection_is_tested_then_made_then_removed(page, site, tmp_path, expected_errors):
    expected_errors.append("Failed to load resource")
    page.goto("/databases/?connect=1")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Host")).to_be_visible()
    check_accessibility(page)
    dialog.get_by_role("tab", name="File path").click()
    dialog.get_by_label("Name").fill("old ledger")
    path = dialog.get_by_role("textbox", name="Path")
    path.fill(str(tmp_path / "missing.sqlite"))
    get_button(dialog, "Test connection").click()
    expect(dialog.get_by_role("alert")).to_contain_text("There is no file")

    path.fill(str(create_shop_database(tmp_path / "ledger.sqlite")))
    get_button(dialog, "Test connection").click()
    expect(dialog).to_contain_text("It works: SQLite, with 3 tables.")
    assert "old ledger" not in [source["name"] for source in site.call("GET", "sources")]
    get_button(dialog, "Connect").click()
    expect(page.get_by_role("heading", name="old ledger")).to_be_visible()

    page.get_by_role("tab", name="About").click()
    get_button(page, "Disconnect").click()
    get_button(dialog, "Disconnect").click()
    expect(page.get_by_role("link", name="shop")).to_be_visible()
    expect(page.get_by_role("link", name="old ledger")).to_have_count(0)


def test_a_server_is_reached_from_its_parts(page, site, postgres_url, expected_errors):
    expected_errors.append("Failed to load resource")
    url, password = sa.make_url(postgres_url), "a@b/c%41 #?"
    with psycopg.connect(postgres_url) as database:
        database.execute(f"CREATE ROLE {url.database} LOGIN PASSWORD '{password}' IN ROLE pg_read_all_data")
        database.execute("CREATE SCHEMA hr; CREATE TABLE hr.\"Pay Days\" AS SELECT 'Friday' AS day")
    page.goto("/databases/?connect=1")
    parts = {
        "Name": "staff",
        "Database": url.database,
        "Host": f"{url.host}:{url.port}",
        "User": url.database,
    }
    fill_fields(page, {**parts, "Password": "mistyped"})
    get_button(page, "Test connection").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("password")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    get_button(page, "Preview rows").click()
    expect(page.get_by_role("cell")).to_have_text("Friday")
    site.call("DELETE", "sources/staff")


def test_mariadb_is_reached_from_its_parts(page, site):
    with MariaDB() as server:
        url = sa.make_url(server.create_database())
        with server.connect(url.database) as database:
            database.query("CREATE TABLE `Pay Days` AS SELECT 'Friday' AS day")
        page.goto("/databases/?connect=1")
        page.get_by_label("Kind").select_option("mysql")
        fill_fields(
            page, {"Name": "staff", "Database": url.database, "Host": url.host, "Port": str(url.port)}
        )
        fill_fields(page, {"User": url.username, "Password": url.password})
        page.keyboard.press("Enter")
        get_button(page, "Preview rows").click()
        expect(page.get_by_role("cell")).to_have_text("Friday")
        site.call("DELETE", "sources/staff")


@pytest.mark.integration
def test_clickhouse_is_reached_from_its_parts(page, site):
    with ClickHouse() as server:
        server.execute("CREATE TABLE `Pay Days` ORDER BY day AS SELECT 'Friday' AS day")
        page.goto("/databases/?connect=1")
        page.get_by_label("Kind").select_option("clickhouse")
        page.get_by_label("Use HTTPS").uncheck()
        check_accessibility(page)
        fill_fields(page, {"Name": "staff", "Host": "127.0.0.1", "Port": str(server.port)})
        fill_fields(page, {"User": "tester", "Password": PASSWORD})
        page.keyboard.press("Enter")
        get_button(page, "Preview rows").click()
        expect(page.get_by_role("cell")).to_have_text("Friday")
        site.call("DELETE", "sources/staff")


def test_an_uploaded_spreadsheet_opens_as_tables(page, site):
    page.goto("/databases/?connect=1")
    page.get_by_role("tab", name="Spreadsheet").click()
    sheet = {"name": "stock.csv", "mimeType": "text/csv", "buffer": b"part,left\nbolt,40\nnut,7\n"}
    page.get_by_label("CSV file").set_input_files(sheet)
    get_button(page, "Upload").click()
    get_button(page, "Preview rows").click(timeout=60_000)
    expect(page.get_by_role("cell")).to_have_text(["bolt", "40", "nut", "7"])
    site.call("DELETE", "documents/stock.csv")


def test_a_table_is_described_and_filtered_and_a_column_hidden(page, billing, expected_errors):
    expected_errors.append("Failed to load resource")
    page.goto("/databases/?source=billing&table=customers")
    expect(get_button(page, "Hidden: show password")).to_be_visible()
    # One straight after another: each save replaces all teaching, and none may undo the last.
    page.get_by_label("Description", exact=True).fill("People who buy.")
    page.get_by_label("Description of city").fill("Where they are billed.")
    get_button(page, "Visible: hide email").click()
    expect(get_button(page, "Hidden: show email")).to_be_visible()

    condition = page.get_by_label("Default filter")
    condition.fill("town = 'Leeds'")
    condition.press("Enter")
    expect(page.get_by_text("Not saved.")).to_contain_text("town")
    condition.fill("city = 'Leeds'")
    with page.expect_response(lambda response: response.request.method == "PUT"):
        condition.press("Enter")
    lesson = billing()["tables"]["customers"]
    assert lesson["description"] == "People who buy."
    assert lesson["default_filter"] == "city = 'Leeds'"
    assert lesson["columns"] == {
        "city": {"description": "Where they are billed.", "hidden": None, "accepted_values": []},
        "email": {"description": "", "hidden": True, "accepted_values": []},
    }
    check_accessibility(page)
    get_button(page, "Preview rows").click()
    expect(page.get_by_role("columnheader")).to_have_text(["Id", "Name", "City"], ignore_case=True)


def test_terms_joins_and_verified_queries_are_taught(page, billing):
    page.goto("/databases/?source=billing&tab=terms")
    dialog, rows = page.get_by_role("dialog"), page.get_by_role("listitem")
    get_button(page, "Add a term").click()
    dialog.get_by_label("Term").fill("big bill")
    dialog.get_by_label("Meaning").fill("invoices.amount > 100")
    get_button(dialog, "Save").click()
    get_button(page, "Edit big bill").click()
    dialog.get_by_label("Other words").fill("large bill, whopper")
    get_button(dialog, "Save").click()
    expect(rows).to_contain_text(["or large bill, whopper"])

    page.get_by_role("tab", name="Joins").click()
    get_button(page, "Add a join").click()
    dialog.get_by_label("Column").select_option(label="debts.id")
    dialog.get_by_label("Matches").select_option(label="invoices.id")
    get_button(dialog, "Save").click()

    page.get_by_role("tab", name="Verified queries").click()
    pair = {"question": "What are we owed?", "sql": "SELECT SUM(amount) FROM debts"}
    get_button(page, "Add a query").click()
    dialog.get_by_label("Question").fill(pair["question"])
    dialog.get_by_label("SQL").fill(pair["sql"])
    get_button(dialog, "Save").click()
    expect(rows).to_contain_text([pair["sql"]])
    assert billing() == {
        "description": "",
        "tables": {},
        "terms": [
            {"name": "big bill", "meaning": "invoices.amount > 100", "synonyms": ["large bill", "whopper"]}
        ],
        "metrics": [],
        "joins": ['"debts"."id" = "invoices"."id"'],
        "verified": [pair],
    }


def test_a_moved_file_is_relocated_and_its_schema_changes_are_decided(page, site, billing, tmp_path):
    hidden = {"tables": {"customers": {"columns": {"email": {"hidden": True}}}}}
    site.call("PUT", "sources/billing/teaching", json=hidden)
    moved = create_shop_database(tmp_path / "moved.sqlite")
    run_sql(moved, "ALTER TABLE customers RENAME email TO contact")
    run_sql(moved, "ALTER TABLE customers ADD notes TEXT")
    page.goto("/databases/?source=billing&tab=about")
    get_button(page, "Change location").click()
    page.get_by_role("dialog").get_by_label("URL or path on the server").fill(str(moved))
    get_button(page.get_by_role("dialog"), "Save").click()
    expect(page.get_by_text("Probably the column that was named email")).to_be_visible()

    page.get_by_role("link", name="All databases").click()
    expect(page.get_by_text("2 schema changes to decide")).to_be_visible()
    page.get_by_role("link", name="billing").click()
    expect(get_button(page, "Hide customers.notes")).to_be_visible()
    check_accessibility(page)
    get_button(page, "Hide customers.notes").click()
    expect(get_button(page, "Hide customers.notes")).to_have_count(0)
    get_button(page, "Accept customers.contact").click()
    expect(page.get_by_text("Schema changes to decide", exact=True)).to_have_count(0)
    result = site.call("POST", "sources/billing/query", json={"sql": "SELECT * FROM customers"})
    assert result["columns"] == ["id", "name", "city"]

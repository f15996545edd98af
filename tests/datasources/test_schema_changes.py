"""Hiding and default filters fail closed when a database's schema changes."""

import zlib

import pytest
import sqlalchemy as sa

from insightflow.admin.diagnostics import run_checks
from insightflow.auth.callers import OWNER
from insightflow.db.tables.databases import sources
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.databases import SchemaDecision, SourceChange

SCHEMA = """
CREATE TABLE staff (id INTEGER, name VARCHAR(20), salary INTEGER, bonus INTEGER);
CREATE TABLE reviews (staff_id INTEGER, verdict VARCHAR(20));
CREATE TABLE orders (number INTEGER, status VARCHAR(10));
INSERT INTO staff VALUES (1, 'Ana', 60000, 500);
INSERT INTO reviews VALUES (1, 'dismal');
INSERT INTO orders VALUES (1, 'paid'), (2, 'void')
"""
HIDDEN = {"staff": {"columns": {"salary": {"hidden": True}}}, "reviews": {"hidden": True}}
FILTERED = {"orders": {"default_filter": "status <> 'void'"}}


@pytest.fixture
def source(create_database):
    return create_database("sqlite").connect(SCHEMA)


def get_changes(source):
    return {
        change.name: change.kind for change in source.databases.semantics.list_changes(OWNER, source.name)
    }


def decide_changes(source, decision, *names):
    decisions = [
        SchemaDecision(table=table, column=column or None, decision=decision)
        for table, _, column in (name.partition(".") for name in names)
    ]
    return source.databases.semantics.decide_changes(OWNER, source.name, decisions)


def test_renamed_hidden_objects_stay_hidden_and_the_admin_is_asked(empty_database, databases):
    source = empty_database.connect(SCHEMA)
    source.set_teaching(tables=HIDDEN)
    source.execute("ALTER TABLE staff RENAME COLUMN salary TO pay; ALTER TABLE reviews RENAME TO appraisals")

    assert source.run_query("SELECT * FROM staff").columns == ["id", "name", "bonus"]
    assert set(source.catalog.by_key) == {"staff", "orders"}
    assert get_changes(source) == {"staff.pay": "renamed", "appraisals": "renamed"}
    assert databases.get_source(OWNER, "firm").pending_changes == 2

    assert decide_changes(source, "accept", "staff.pay", "appraisals") == []
    assert source.list_columns("staff") == ["id", "name", "bonus"]
    assert "appraisals" not in source.catalog.by_key
    assert databases.semantics.get_teaching(OWNER, "firm").tables["staff"].columns["pay"].hidden


def test_a_generated_column_is_hidden_with_its_inputs(empty_database):
    storage = "STORED" if empty_database.engine == "postgres" else "VIRTUAL"
    source = empty_database.connect(
        f"""CREATE TABLE staff (id INTEGER, salary INTEGER, bonus DECIMAL(8, 2),
            monthly INTEGER GENERATED ALWAYS AS (salary / 12) {storage},
            doubled INTEGER GENERATED ALWAYS AS (id * 2) {storage});
        CREATE VIEW wages AS SELECT id, monthly FROM staff"""
    )
    source.set_teaching(tables={"staff": {"columns": {"salary": {"hidden": True}}}})
    assert source.list_columns("staff") == ["id", "bonus", "doubled"]
    assert source.list_columns("wages") == ["id"]


def test_what_is_new_stays_hidden_until_it_is_decided(source):
    source.set_teaching(tables=HIDDEN)
    source.execute(
        """ALTER TABLE staff ADD monthly INTEGER AS (salary / 12); ALTER TABLE staff ADD team TEXT;
        ALTER TABLE staff ADD grade TEXT; CREATE TABLE payroll AS SELECT salary AS amount FROM staff;
        CREATE VIEW roster AS SELECT name, salary FROM staff"""
    )
    assert source.list_columns("staff") == ["id", "name", "bonus"]
    assert set(source.catalog.by_key) == {"staff", "orders"}
    assert set(get_changes(source)) == {"staff.monthly", "staff.team", "staff.grade", "payroll", "roster"}

    decide_changes(source, "accept", "staff.monthly", "staff.team", "roster")
    decide_changes(source, "hide", "payroll")
    source.set_teaching(
        tables=HIDDEN | {"payroll": {"hidden": True}, "orders": {"description": "Another edit"}}
    )
    assert source.list_columns("staff") == ["id", "name", "bonus", "team"]
    assert source.list_columns("roster") == ["name"]
    assert get_changes(source) == {"staff.grade": "new"}

    source.set_teaching(tables={"staff": {"columns": {"grade": {"hidden": False}}}})
    assert "grade" in source.list_columns("staff")


def test_a_source_that_hides_nothing_takes_changes_at_once(source):
    source.set_teaching(tables={"staff": {"columns": {"salary": {"description": "A year"}}}})
    source.execute("ALTER TABLE staff RENAME salary TO pay; CREATE TABLE vans (plate TEXT)")
    assert source.catalog.by_key["staff"].get_column("pay").description == "A year"
    assert source.list_columns("vans") == ["plate"]
    assert get_changes(source) == {}


@pytest.mark.parametrize(
    "statements",
    [
        "ALTER TABLE staff RENAME salary TO x; ALTER TABLE staff RENAME bonus TO salary;"
        "ALTER TABLE staff RENAME x TO bonus",
        "ALTER TABLE staff DROP bonus; ALTER TABLE staff RENAME salary TO bonus",
        "ALTER TABLE staff RENAME salary TO old_salary; ALTER TABLE staff ADD salary INTEGER",
        "ALTER TABLE staff DROP id; ALTER TABLE staff RENAME salary TO pay",
        "ALTER TABLE staff RENAME salary TO pay; ALTER TABLE staff RENAME TO people",
        "ALTER TABLE staff RENAME TO people",
        "DROP TABLE orders; ALTER TABLE staff RENAME TO orders",
        "DROP TABLE orders; ALTER TABLE reviews RENAME TO orders",
        "CREATE TABLE copy AS SELECT verdict AS remark FROM reviews; DROP TABLE reviews",
    ],
)
def test_no_sequence_of_renames_reveals_a_hidden_value(source, statements):
    source.set_teaching(tables=HIDDEN)
    source.execute(statements)
    rows = str([source.fetch_rows(f"SELECT * FROM {key}") for key in source.catalog.by_key])
    assert "60000" not in rows
    assert "dismal" not in rows


def test_a_renamed_secret_stays_hidden_without_any_teaching(create_database):
    source = create_database("sqlite").connect("CREATE TABLE users (name TEXT, password TEXT)")
    source.execute("ALTER TABLE users RENAME password TO login_word")
    assert source.list_columns("users") == ["name"]
    decide_changes(source, "accept", "users.login_word")
    assert source.list_columns("users") == ["name"]


def test_a_table_that_is_dropped_and_rebuilt_needs_no_decision(source):
    source.set_teaching(tables=HIDDEN)
    source.execute("DROP TABLE orders")
    assert "orders" not in source.catalog.by_key
    source.execute("CREATE TABLE orders (number INTEGER, status VARCHAR(10))")
    assert source.list_columns("orders") == ["number", "status"]


def test_teaching_written_for_the_old_names_still_hides(source):
    source.set_teaching(tables=HIDDEN)
    source.execute("ALTER TABLE staff RENAME salary TO pay; ALTER TABLE reviews RENAME TO appraisals")
    decide_changes(source, "accept", "staff.pay", "appraisals")
    teaching = source.set_teaching(tables=HIDDEN, description="Another edit")
    assert teaching.tables["appraisals"].hidden
    assert source.list_columns("staff") == ["id", "name", "bonus"]


def test_a_dropped_hidden_column_is_reported_until_its_teaching_is_forgotten(source, databases):
    source.set_teaching(tables=HIDDEN)
    source.execute("ALTER TABLE staff DROP bonus")
    assert get_changes(source) == {}
    source.execute("ALTER TABLE staff DROP salary")
    assert get_changes(source) == {"staff.salary": "missing"}
    assert decide_changes(source, "accept", "staff.salary") == []
    assert databases.semantics.get_teaching(OWNER, "firm").tables["staff"].columns == {}


def test_a_wrong_decision_changes_nothing(source):
    source.set_teaching(tables=HIDDEN)
    source.execute("CREATE TABLE vans (plate TEXT)")
    with pytest.raises(InvalidInput, match=r"staff\.salary is not waiting"):
        decide_changes(source, "accept", "vans", "staff.salary")
    assert get_changes(source) == {"vans": "new"}


def test_a_renamed_table_with_a_default_filter_fails_until_it_is_decided(source):
    source.set_teaching(tables=FILTERED)
    source.execute("ALTER TABLE orders RENAME TO sales")
    with pytest.raises(Refused):
        source.run_query("SELECT COUNT(*) FROM sales")
    assert get_changes(source) == {"sales": "renamed"}
    decide_changes(source, "accept", "sales")
    assert source.catalog.by_key["sales"].default_filter == "status <> 'void'"


@pytest.mark.parametrize("condition", ["status <> 'void'", "\"status\" <> 'void'", '"status"'])
def test_a_broken_default_filter_fails_its_tables_queries(source, condition):
    source.set_teaching(tables={"orders": {"default_filter": condition}})
    source.execute("ALTER TABLE orders RENAME status TO state")
    with pytest.raises(Refused, match="default filter of orders"):
        source.run_query("SELECT COUNT(*) FROM orders")
    assert source.fetch_rows("SELECT name FROM staff") == [["Ana"]]
    assert get_changes(source) == {"orders": "broken_filter"}

    source.set_teaching(tables={"orders": {"default_filter": condition}, **HIDDEN})
    source.set_teaching(tables={"orders": {"default_filter": "state <> 'void'"}})
    assert source.fetch_rows("SELECT COUNT(*) FROM orders") == [[2]]


def test_a_verified_query_does_not_prevent_hiding_its_column(source):
    verified = [{"question": "Pay?", "sql": "SELECT salary FROM staff"}]
    source.set_teaching(verified=verified)
    source.set_teaching(verified=verified, tables=HIDDEN)
    assert source.catalog.verified == ()


def test_a_view_that_calls_a_stored_function_is_hidden_once_anything_is(create_database):
    source = create_database("postgres").connect(
        f"""{SCHEMA};
        CREATE FUNCTION look_up(integer) RETURNS integer LANGUAGE sql RETURN (SELECT max(salary) FROM staff);
        CREATE VIEW figures AS SELECT look_up(number) AS amount FROM orders"""
    )
    assert source.list_columns("figures") == ["amount"]
    source.set_teaching(tables=HIDDEN)
    assert "figures" not in source.catalog.by_key


def test_columns_are_hidden_by_the_shape_of_their_values(create_database, store):
    bcrypt_hash, api_key = "$2b$12$" + "aB3x" * 13, "sk_live_" + "aB3x" * 6
    source = create_database("sqlite").connect(
        f"""CREATE TABLE users (name TEXT, digest TEXT, billing TEXT, partner_key TEXT,
            row_key TEXT, later TEXT);
        INSERT INTO users VALUES ('Ana', '{bcrypt_hash}', '{api_key}', '{"zQ7w" * 8}', '{"9f3a" * 8}', NULL);
        CREATE VIEW accounts AS SELECT name, substr(billing, 9) AS tail FROM users"""
    )
    assert source.list_columns("users") == ["name", "row_key", "later"]
    assert source.list_columns("accounts") == ["name"]
    with store.read() as connection:
        assert b"aB3x" not in zlib.decompress(connection.scalar(sa.select(sources.c.profile)))

    source.execute(f"UPDATE users SET later = 'eyJ{'aB3x' * 40}.e30.c2ln'")
    assert source.list_columns("users") == ["name", "row_key"]
    source.set_teaching(tables={"users": {"columns": {"billing": {"hidden": False}}}})
    assert source.fetch_rows("SELECT billing FROM users") == [[api_key]]


def test_a_new_location_is_compared_with_the_old_one(source, create_database, databases):
    source.set_teaching(tables=HIDDEN)
    other = create_database("duckdb")
    other.execute(SCHEMA.replace("salary", "pay"))
    relocated = databases.update_source(OWNER, "firm", SourceChange(url=other.url))
    assert relocated.kind == "duckdb"
    assert relocated.pending_changes == 1
    assert source.list_columns("staff") == ["id", "name", "bonus"]


def test_an_export_stops_when_its_column_is_hidden(source, databases):
    source.execute(
        """WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
        INSERT INTO staff SELECT i, 'Bo', i, i FROM n"""
    )
    names, salaries = (
        databases.queries.export_query(OWNER, "firm", f"SELECT {c} FROM staff", "csv")
        for c in ("name", "salary")
    )
    next(salaries)
    source.set_teaching(tables=HIDDEN)
    with pytest.raises(Refused, match="hidden"):
        list(salaries)
    assert b"".join(names).count(b"Bo") == 99_999


def test_doctor_detects_schema_changes_before_any_query(source, settings):
    source.set_teaching(tables=HIDDEN)
    source.execute("ALTER TABLE staff RENAME salary TO pay")
    check = next(check for check in run_checks(settings) if check.name == "Database firm")
    assert "staff.pay" in check.detail

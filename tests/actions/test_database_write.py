import psycopg
import pytest

from insightflow.auth.callers import OWNER
from insightflow.errors import Conflict, InvalidInput, Refused, TooLarge
from insightflow.schemas.databases import SourceChange
from tests.support.actions import SHOP_SQL, create_shop_database, run_sql

PAY = "UPDATE invoices SET status = 'Paid' WHERE status = 'Overdue'"


@pytest.fixture
def stack(build_stack):
    return build_stack(max_write_rows=3)


@pytest.fixture(params=["sqlite", "postgresql"])
def direct_connection(request, stack, tmp_path):
    """A writable source named shop on each database, and a way into it from outside."""
    if request.param == "sqlite":
        url = create_shop_database(tmp_path / "shop.sqlite")

        def direct_connection(sql):
            return run_sql(url, sql)
    else:
        url = request.getfixturevalue("postgres_url")

        def direct_connection(sql):
            with psycopg.connect(url) as connection:
                cursor = connection.execute(sql)
                return cursor.fetchall() if cursor.description else []

        direct_connection(SHOP_SQL)
    stack.databases.connect_source(OWNER, "shop", str(url))
    stack.databases.update_source(OWNER, "shop", SourceChange(writable=True))
    return direct_connection


def propose_write(stack, sql):
    return stack.propose("database_write", {"source": "shop", "sql": sql})


def test_each_statement_shows_its_rows_and_runs_only_once_approved(stack, direct_connection):
    update = propose_write(
        stack, "update INVOICES set Amount = amount * 2, status = '5% :off' where id = 11;"
    )
    assert update.preview.columns == ["id", "customer_id", "amount", "status", "new amount", "new status"]
    assert update.preview.rows == [[11, 2, 80, "Overdue", 160, "5% :off"]]
    assert direct_connection("SELECT amount FROM invoices WHERE id = 11") == [(80,)]
    assert stack.approve(update).outcome == "Changed 1 row in invoices in shop."

    insert = propose_write(stack, "INSERT INTO customers (id, name) VALUES (4, 'Di'), (5, 'O''Neil')")
    assert insert.preview.rows == [[4, "Di"], [5, "O'Neil"]]
    assert stack.approve(insert).outcome == "Added 2 rows to customers in shop."

    copy = propose_write(
        stack, "INSERT INTO invoices (id, amount) SELECT id + 10, amount FROM invoices WHERE id = 11"
    )
    assert copy.preview.rows == [[21, 160]]
    assert stack.approve(copy).status == "done"

    delete = propose_write(stack, "DELETE FROM customers WHERE name = 'Ada'")
    assert delete.preview.rows == [[1, "Ada", "ada@example.com", "Leeds"]]
    assert delete.preview.warnings == [
        "2 rows of invoices will be affected too, or the database will refuse."
    ]
    assert stack.approve(delete).outcome == "Deleted 1 row from customers in shop."
    assert direct_connection("SELECT id, amount, status FROM invoices ORDER BY id") == [
        (11, 160, "5% :off"),
        (21, 160, None),
    ]


def test_a_write_rolls_back_if_its_rows_have_changed(stack, direct_connection):
    for sql, meanwhile in [
        (PAY, "UPDATE invoices SET amount = 1 WHERE id = 10"),
        (PAY, "INSERT INTO invoices VALUES (13, 3, 9, 'Overdue')"),
        (PAY, "DELETE FROM invoices WHERE id = 13"),
        ("DELETE FROM customers WHERE id = 2", "UPDATE customers SET password = 'new' WHERE id = 2"),
        ("DELETE FROM customers WHERE id = 2", "INSERT INTO invoices VALUES (14, 2, 9, 'Paid')"),
        (
            "UPDATE invoices SET amount = (SELECT MAX(id) FROM customers) WHERE id = 10",
            "INSERT INTO customers (id, name) VALUES (9, 'Ed')",
        ),
    ]:
        action = propose_write(stack, sql)
        direct_connection(meanwhile)
        before = direct_connection("SELECT * FROM invoices ORDER BY id")

        failed = stack.approve(action)

        assert failed.status == "failed" and "rolled back" in failed.outcome
        assert direct_connection("SELECT * FROM invoices ORDER BY id") == before


def test_a_constraint_fails_the_write_without_showing_a_hidden_value(stack, direct_connection):
    failed = stack.approve(propose_write(stack, "UPDATE customers SET name = NULL WHERE id = 1"))

    assert failed.status == "failed" and "null" in failed.outcome.lower()
    assert "hunter" not in failed.model_dump_json()


def test_a_subquery_can_pick_the_rows_by_a_table_that_has_hidden_columns(stack, direct_connection):
    sql = "DELETE FROM invoices WHERE customer_id IN (SELECT c.id FROM customers c WHERE c.city = 'York')"

    assert stack.approve(propose_write(stack, sql)).outcome == "Deleted 1 row from invoices in shop."


def test_neither_the_clock_nor_other_rows_stop_a_write(stack, shop):
    action = propose_write(stack, "UPDATE invoices SET status = strftime('%f', 'now') WHERE id = 10")
    run_sql(shop, "UPDATE invoices SET amount = 0 WHERE id = 12")

    assert stack.approve(action).status == "done"


def test_an_edit_that_reaches_other_rows_must_be_seen_before_it_is_approved(stack, shop):
    action = propose_write(stack, PAY)
    with pytest.raises(Conflict, match="saved as version 2"):
        stack.approve(action, {"sql": "UPDATE invoices SET status = 'Paid'"})
    wider = stack.actions.get_action(OWNER, action.id)
    assert wider.status == "pending"
    assert wider.preview.warnings == ["This is every row of invoices."]

    assert stack.approve(wider, {"sql": "UPDATE invoices SET status = 'Void'"}).status == "done"
    assert run_sql(shop, "SELECT DISTINCT status FROM invoices") == [("Void",)]


def test_the_source_must_be_writable_when_proposed_and_when_run(stack, shop):
    action = propose_write(stack, PAY)
    stack.databases.update_source(OWNER, "shop", SourceChange(writable=False))

    with pytest.raises(Refused, match="read-only"):
        propose_write(stack, PAY)
    assert stack.approve(action).status == "failed"
    assert run_sql(shop, "SELECT COUNT(*) FROM debts") == [(2,)]


def test_anything_but_one_plain_write_on_visible_columns_is_refused(stack, shop):
    for sql in [
        "SELECT 1",
        "",
        "DROP TABLE invoices",
        f"{PAY}; DELETE FROM customers",
        "UPDATE invoices SET",
        "UPDATE invoices SET (amount, status) = (1, 'x')",
        "UPDATE invoices SET amount = 1, amount = 2",
        "UPDATE invoices SET amount = random()",
        "UPDATE invoices SET status = load_extension('x')",
        "UPDATE invoices SET status = name FROM customers",
        "UPDATE OR REPLACE invoices SET id = 11 WHERE id = 10",
        "UPDATE debts SET amount = 0",
        "UPDATE customers SET password = 'x'",
        "UPDATE customers SET city = password",
        "DELETE FROM customers WHERE password LIKE 'h%'",
        "DELETE FROM customers RETURNING *",
        "DELETE FROM customers WHERE EXISTS (SELECT 1 AS password FROM invoices WHERE password LIKE '%')",
        "DELETE FROM invoices WHERE id > (SELECT 1 AS password FROM customers WHERE password LIKE 'h%')",
        "DELETE FROM invoices WHERE EXISTS (SELECT 1 FROM customers NATURAL JOIN (SELECT 'x' password))",
        "DELETE FROM invoices WHERE (1, 2, 3, 4, 5) < (SELECT * FROM customers)",
        "DELETE FROM sqlite_master",
        "DELETE FROM invoices WHERE id = 99",
        "WITH x AS (SELECT 1) DELETE FROM invoices",
        "INSERT INTO customers VALUES (7, 'x', NULL, NULL, 'p')",
        "INSERT INTO customers (id, name) VALUES (7)",
        "INSERT INTO customers (id, name) SELECT 7",
        "INSERT INTO customers (name) SELECT password FROM customers",
        "INSERT INTO customers (name) VALUES ((SELECT password FROM customers))",
        "INSERT OR REPLACE INTO customers (id, name) VALUES (1, 'x')",
        "INSERT INTO customers (id, name) VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = 'x'",
    ]:
        with pytest.raises((Refused, InvalidInput)):
            pytest.fail(f"accepted: {propose_write(stack, sql).preview.text}")
    with pytest.raises(TooLarge, match="more than 3 rows"):
        propose_write(stack, "INSERT INTO customers (name) VALUES ('a'), ('b'), ('c'), ('d')")

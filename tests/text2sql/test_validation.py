import pytest

from insightflow.sql.catalog import Term
from tests.support.analyst import Shop

ORDER_ITEMS = "orders o JOIN order_items i ON i.order_id = o.id"


@pytest.mark.parametrize(
    ("check", "draft", "expected_fix"),
    [
        (
            "join_keys",
            "SELECT c.name FROM customers c JOIN orders o ON o.id = c.id",
            "orders.customer_id = customers.id",
        ),
        (
            "join_keys",
            "SELECT name FROM products WHERE id IN (SELECT customer_id FROM orders)",
            "order_items.product_id = products.id, then order_items.order_id = orders.id",
        ),
        (
            "cartesian_product",
            "SELECT c.name FROM customers c, orders o",
            "orders.customer_id = customers.id",
        ),
        ("fan_out", f"SELECT SUM(o.total) FROM {ORDER_ITEMS}", "IN (SELECT"),
        ("fan_out", f"SELECT o.status, AVG(o.total) FROM {ORDER_ITEMS} GROUP BY 1", "IN (SELECT"),
        ("fan_out", f"SELECT COUNT(o.id) FROM {ORDER_ITEMS}", "DISTINCT"),
        ("stored_literals", "SELECT id FROM staff WHERE city = 'da nang'", "staff.city = 'Đà Nẵng'"),
        ("stored_literals", "SELECT id FROM stores WHERE state = 'New York'", "stores.state = 'NY'"),
        ("stored_literals", "SELECT id FROM orders WHERE status = 'on hold'", "orders.stage = 'OnHold'"),
        ("stored_literals", "SELECT id FROM orders WHERE status = 'broken'", "'fail', 'paid'"),
        ("stored_literals", "SELECT id FROM stores WHERE city IN ('Albany', 'fresno')", "'Fresno'"),
        ("date_comparison", "SELECT id FROM orders WHERE placed = 2025", "bounds"),
        (
            "date_comparison",
            "SELECT id FROM orders WHERE placed BETWEEN '2025-01-01' AND '2025-03-31'",
            "day after",
        ),
        ("date_comparison", "SELECT id FROM orders WHERE STRFTIME('%Y', placed) = 2025", "quotes"),
        ("date_comparison", "SELECT placed - hired FROM orders JOIN staff s ON s.id = staff_id", "JULIANDAY"),
        ("integer_division", "SELECT SUM(quantity) / COUNT(*) FROM order_items", "1.0"),
        ("ungrouped_column", "SELECT colour, COUNT(*) FROM products", "GROUP BY"),
        ("null_ranking", "SELECT name FROM products ORDER BY price LIMIT 1", "price IS NOT NULL"),
        ("alphabetical_ranking", "SELECT colour FROM products ORDER BY colour DESC LIMIT 1", "COUNT(*)"),
        ("contradiction", "SELECT id FROM products WHERE colour = 'red' AND colour = 'green'", "INTERSECT"),
        (
            "null_in_list",
            "SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)",
            "EXISTS",
        ),
    ],
)
def test_defect_is_reported_with_its_fix(shop, check, draft, expected_fix):
    [defect] = shop.evaluate(draft).defects
    assert defect.check == check
    assert expected_fix in defect.fix


@pytest.mark.parametrize(
    "draft",
    [
        f"SELECT SUM(i.quantity * i.unit_price) FROM {ORDER_ITEMS}",
        f"SELECT SUM(o.total) FROM {ORDER_ITEMS} WHERE i.product_id = 2",
        f"SELECT i.product_id, SUM(o.total) FROM {ORDER_ITEMS} GROUP BY i.product_id",
        f"SELECT SUM(CASE WHEN o.status = 'paid' THEN 1 ELSE 0 END) FROM {ORDER_ITEMS}",
        "SELECT SUM(p.price * i.quantity) FROM products p JOIN order_items i ON i.product_id = p.id",
        "SELECT s.first_name FROM staff s JOIN staff m ON m.id = s.manager_id",
        "SELECT s.first_name FROM staff s JOIN stores t ON t.city = s.city",
        "SELECT c.name, p.name FROM customers c CROSS JOIN products p",
        "SELECT name FROM stores WHERE city IN ('Albany', 'Paris', 'Oslo')",
        "SELECT id FROM orders WHERE placed >= '2024-11-03' AND placed < '2024-11-04'",
        "SELECT EXTRACT(YEAR FROM hired) FROM staff",
        "SELECT name FROM products WHERE price IS NOT NULL ORDER BY price LIMIT 1",
        "WITH t AS (SELECT 1 AS n) SELECT n FROM t",
        "SELECT city FROM stores UNION SELECT city FROM staff ORDER BY city",
    ],
)
def test_valid_query_has_no_problems(any_shop, draft):
    candidate = any_shop.evaluate(draft)
    assert candidate.problems == []
    assert candidate.result.rows


def test_suggested_rewrite_sums_a_per_unit_amount_for_each_row(any_shop):
    draft = "SELECT SUM(p.price) FROM order_items i JOIN products p ON p.id = i.product_id"
    joined = any_shop.evaluate(draft)
    [defect] = joined.defects
    subquery = defect.fix.rpartition(" by ")[2].removesuffix(".")
    rewritten = any_shop.evaluate(draft.replace("p.price", subquery))
    assert rewritten.problems == []
    assert rewritten.result.rows == joined.result.rows


@pytest.fixture(scope="module")
def text_amounts(shop, tmp_path_factory):
    return Shop("sqlite", str(tmp_path_factory.mktemp("fees") / "fees.db"), shop.databases, "fees").connect(
        "CREATE TABLE fees (amount TEXT, due TEXT, units INTEGER);"
        "INSERT INTO fees VALUES ('98', '31/01/2024', 3), ('1200', '01/02/2024', ''), ('', '', 20)"
    )


@pytest.mark.parametrize(
    "draft",
    [
        "SELECT MAX(amount) FROM fees",
        "SELECT due, amount AS a FROM fees ORDER BY a DESC",
        "SELECT due FROM fees WHERE amount > 100",
        "SELECT MAX(due) FROM fees",
        "SELECT MAX(units) FROM fees",
    ],
)
def test_ordering_of_text_is_a_defect(text_amounts, draft):
    assert [defect.check for defect in text_amounts.evaluate(draft).defects] == ["text_ordering"]


def test_suggested_cast_gives_the_numeric_maximum(text_amounts):
    [defect] = text_amounts.evaluate("SELECT MAX(amount) FROM fees").defects
    cast = defect.fix.removeprefix("Use ").removesuffix(".")
    candidate = text_amounts.evaluate(f"SELECT MAX({cast}) FROM fees")
    assert candidate.problems == []
    assert candidate.result.rows == [[1200]]


def test_text_that_a_cast_turns_into_zero_is_a_defect(shop, tmp_path):
    vans = Shop("sqlite", str(tmp_path / "vans.db"), shop.databases, "vans").connect(
        "CREATE TABLE vans (power TEXT);"
        "INSERT INTO vans VALUES ('46'), ('90'), ('120'), ('75'), ('200'), ('n/a')"
    )
    [defect] = vans.evaluate("SELECT MIN(CAST(power AS REAL)) FROM vans").defects
    assert defect.reason == "vans.power also holds 'n/a', which would count as 0."
    candidate = vans.evaluate("SELECT MIN(CAST(power AS REAL)) FROM vans WHERE power NOT IN ('n/a')")
    assert candidate.problems == []
    assert candidate.result.rows == [[46]]


def test_value_beyond_the_index_is_not_called_absent(shop, tmp_path):
    people = Shop("sqlite", str(tmp_path / "people.db"), shop.databases, "people").connect(
        "CREATE TABLE people AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000) "
        "SELECT 'Person ' || i AS name FROM n; INSERT INTO people VALUES ('José Núñez'), ('Ola Berg')"
    )
    [other_case] = people.evaluate("SELECT name FROM people WHERE name = 'ola berg'").defects
    [no_accents] = people.evaluate("SELECT name FROM people WHERE name = 'Jose Nunez'").defects
    assert other_case.alternatives == ("Ola Berg",)
    assert "could not check" in no_accents.reason


@pytest.mark.parametrize(
    ("meaning", "condition", "expected_checks"),
    [
        ("orders.total >= 30 AND status = 'paid'", "total >= 30", ["taught_term"]),
        ("orders.total >= 30 AND status = 'paid'", "status = 'paid' AND total >= 30", []),
        ("an order that is worth a lot", "total >= 30", []),
    ],
)
def test_sql_of_a_named_term_must_be_used(shop, meaning, condition, expected_checks):
    candidate = shop.evaluate(f"SELECT id FROM orders WHERE {condition}", terms=[Term("big order", meaning)])
    assert [defect.check for defect in candidate.defects] == expected_checks

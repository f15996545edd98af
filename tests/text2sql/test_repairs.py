import pytest

CUSTOMER_ORDERS = "customers c JOIN orders o ON o.customer_id = c.id"


@pytest.mark.parametrize(
    ("draft", "expected_rows"),
    [
        ("SELECT net_amount, 销售额 FROM sales_targets", [[20, 10]]),
        ("SELECT `name` FROM stores WHERE id = 1", [["Harbour"]]),
        ("SELECT TOP 1 name FROM stores ORDER BY id DESC", [["Quay"]]),
        ('SELECT id FROM stores WHERE city = "Fresno"', [[3]]),
        (f"SELECT o.id FROM {CUSTOMER_ORDERS} WHERE c.status = 'fail'", [[3]]),
        ("SELECT id FROM orders WHERE name = 'Fay Wu'", [[4]]),
        ("SELECT store.name FROM store WHERE stores.id = 1", [["Harbour"]]),
        ("SELECT id FROM staff WHERE YEAR(hired) = 2023", [[2]]),
        ("SELECT id FROM staff WHERE STRFTIME('%Y', hired) = '2023'", [[2]]),
        ("SELECT COUNT(*) FROM staff WHERE hired < NOW()", [[3]]),
        ("SELECT staff_id, COUNT(*) AS n FROM orders GROUP BY staff_id HAVING n < 2", [[1, 1]]),
    ],
)
def test_query_that_cannot_run_is_repaired(any_shop, draft, expected_rows):
    candidate = any_shop.evaluate(draft)
    assert candidate.problems == []
    assert candidate.result.rows == expected_rows


@pytest.mark.parametrize(
    "call", ["TIMESTAMPDIFF(DAY, s.hired, o.placed)", "DATEDIFF(day, s.hired, o.placed)"]
)
def test_date_difference_of_another_dialect_is_translated(any_shop, call):
    draft = f"SELECT {call} FROM orders o JOIN staff s ON s.id = o.staff_id WHERE o.id = 1"
    assert any_shop.evaluate(draft).result.rows == [[2074]]


@pytest.mark.parametrize(
    ("draft", "expected_rows"),
    [
        ("SELECT SUM(quantity) FROM customers c JOIN order_items i ON i.customer_id = c.id", [[8]]),
        (
            "SELECT SUM(total) FROM orders o JOIN customers c ON c.id = o.buyer_id AND c.name = 'Fay Wu'",
            [[5]],
        ),
        (
            "SELECT SUM(quantity) FROM customers c JOIN order_items i ON i.customer_id = c.id "
            "JOIN orders o ON o.id = i.order_id AND o.status = 'fail'",
            [[2]],
        ),
        (
            "SELECT name FROM customers c LEFT JOIN order_items i ON i.customer_id = c.id WHERE i.id IS NULL",
            [["Gus Hale"]],
        ),
        (
            f"SELECT p.name FROM {CUSTOMER_ORDERS} JOIN products p ON p.id = c.product_id WHERE c.id = 3",
            [["Rooibos"]],
        ),
        ("SELECT SUM(quantity) FROM order_items WHERE customers.name = 'Eli Stone'", [[2]]),
        ("SELECT name FROM customers WHERE orders.status = 'fail'", [["Eli Stone"]]),
    ],
)
def test_missing_or_impossible_join_follows_the_keys(shop, draft, expected_rows):
    candidate = shop.evaluate(draft)
    assert candidate.problems == []
    assert candidate.is_repaired
    assert candidate.result.rows == expected_rows


def test_join_with_two_shortest_paths_is_not_repaired(shop):
    candidate = shop.evaluate("SELECT SUM(total) FROM stores s JOIN orders o ON o.store_id = s.id")
    assert candidate.problems == ["There is no column named store_id in orders."]


@pytest.mark.parametrize("operand", ["status = 'paid'", "CASE WHEN status = 'paid' THEN 1 ELSE 0 END"])
def test_counted_condition_is_a_defect(shop, operand):
    [defect] = shop.evaluate(f"SELECT COUNT({operand}) FROM orders").defects
    assert defect.check == "counted_condition"


def test_counted_case_without_a_default_is_valid(shop):
    assert shop.evaluate("SELECT COUNT(CASE WHEN status = 'paid' THEN 1 END) FROM orders").is_valid


@pytest.mark.parametrize(
    "draft",
    [
        "SELECT id FROM orders WHERE placed >= '2024-11-03' AND placed < '2024-11-04'",
        "SELECT colour FROM products ORDER BY colour DESC LIMIT 1",
        "SELECT id FROM staff WHERE city = 'da nang'",
        "SELECT SUM(o.total) AS total FROM orders AS o JOIN order_items AS i ON i.order_id = o.id",
    ],
)
def test_query_that_runs_is_unchanged_even_with_a_defect(shop, draft):
    assert shop.evaluate(draft).result.sql == draft


@pytest.mark.parametrize("column", ["hired", '"hired"', "orders.hired"])
def test_missing_output_is_not_taken_from_another_table(shop, column):
    candidate = shop.evaluate(f"SELECT {column} FROM orders")
    assert candidate.problems == ["There is no column named hired in orders."]


def test_output_moved_to_another_joined_table_is_reported(shop):
    candidate = shop.evaluate(f"SELECT c.total FROM {CUSTOMER_ORDERS}")
    assert candidate.warnings == ["customers has no total. The values shown are those of orders.total."]


def test_second_statement_is_not_dropped(shop):
    assert shop.evaluate("SELECT 1; DELETE FROM stores").problems == ["Only one statement can run at a time."]


@pytest.mark.parametrize(
    ("draft", "expected_headings"),
    [
        (
            "SELECT status, COUNT(*), MAX(placed) FROM orders GROUP BY 1",
            ["status", "number_of_orders", "latest_placed"],
        ),
        ("SELECT DATE(placed), SUM(total) AS s FROM orders GROUP BY 1", ["period", "s"]),
        (
            "SELECT ROUND(total), total + 1, total + 2 FROM orders ORDER BY total",
            ["total_2", "result", "result_2"],
        ),
        ("SELECT SUM(total) FROM orders GROUP BY status ORDER BY SUM(total)", ["sum_of_total"]),
        ("SELECT MIN(age) FROM staff UNION SELECT MAX(age) FROM staff", ["lowest_age"]),
    ],
)
def test_computed_columns_get_headings(shop, draft, expected_headings):
    assert shop.evaluate(draft).result.columns == expected_headings

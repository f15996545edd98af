import pytest


@pytest.fixture(scope="module", autouse=True)
def default_filter(shop):
    shop.set_teaching(tables={"orders": {"default_filter": "status = 'paid' AND total > 5"}})


@pytest.mark.parametrize(
    ("draft", "expected_rows"),
    [
        ("SELECT SUM(total) FROM orders", [[69]]),
        ("SELECT COUNT(*) FROM orders WHERE id = 3 OR id = 1", [[1]]),
        ("SELECT COUNT(*) FROM orders WHERE total < 30", [[2]]),
        ("SELECT COUNT(*) FROM orders WHERE status <> 'paid'", [[0]]),
        ("SELECT COUNT(*) FROM orders WHERE status = 'fail'", [[1]]),
        ("SELECT COUNT(*) FROM orders WHERE status IN ('fail', 'paid')", [[4]]),
        ("SELECT COUNT(*) FROM customers WHERE id IN (SELECT customer_id FROM orders)", [[1]]),
        (
            "SELECT COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id",
            [[2], [0], [0], [0]],
        ),
        (
            "SELECT COUNT(o.id) FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id GROUP BY c.id",
            [[2], [0], [0], [0]],
        ),
    ],
)
def test_default_filter_applies_unless_the_query_selects_values_of_its_column(shop, draft, expected_rows):
    assert shop.evaluate(draft).result.rows == expected_rows


def test_filter_that_the_query_repeats_counts_as_applied(shop):
    candidate = shop.evaluate("SELECT id FROM orders o WHERE o.status = 'paid'")
    assert all(use.is_applied for use in candidate.filter_uses)
    assert candidate.result.sql.count("'paid'") == 1

import pytest

from insightflow.db.column_references import ANY, find_references
from insightflow.errors import InvalidInput
from tests.support.analyst import SHOP

INCOME = {
    "name": "income",
    "synonyms": ["takings"],
    "table": "ORDERS",
    "expression": "sum(orders.total)",
    "filter": "status = 'paid' OR status = 'sent'",
    "date_column": "placed",
}
METRICS = [
    INCOME,
    {"name": "order count", "table": "orders", "expression": "COUNT(*)"},
    {
        "name": "buyers",
        "table": "orders",
        "expression": "COUNT(DISTINCT customer_id)",
        "filter": "total < 30",
    },
    {"name": "spread", "table": "orders", "expression": "MAX(total) - MIN(total)"},
    {
        "name": "paid units",
        "table": "order_items",
        "expression": "SUM(quantity)",
        "filter": "order_id IN (SELECT id FROM orders WHERE status = 'paid')",
    },
]
EXPECTED_ROWS = {
    "SELECT METRIC('income'), metric('Takings'), SUM(total) FROM orders": [[74, 74, 114]],
    "SELECT METRIC('buyers'), 2 * METRIC('spread') FROM orders o": [[2, 70]],
    "SELECT METRIC('paid units') FROM products p JOIN order_items i ON i.product_id = p.id": [[7]],
    "SELECT c.id, METRIC('order count') FROM customers c LEFT JOIN orders o ON o.customer_id = c.id "
    "GROUP BY c.id ORDER BY METRIC('order count'), c.id": [[4, 0], [2, 1], [3, 1], [1, 2]],
    "WITH t AS (SELECT staff_id, METRIC('income') FROM orders GROUP BY staff_id "
    "HAVING METRIC('income') > 20) SELECT SUM(income) FROM t": [[61]],
}


@pytest.fixture
def shop(create_database):
    return create_database("sqlite").connect(SHOP)


def test_metrics_are_expanded_on_every_engine(empty_database):
    shop = empty_database.connect(SHOP)
    shop.set_teaching(metrics=METRICS)
    for sql, expected in EXPECTED_ROWS.items():
        assert shop.fetch_rows(sql) == expected, sql


def test_a_call_needs_a_known_metric_and_its_table(shop):
    shop.set_teaching(metrics=[INCOME])
    for sql, message in {
        "SELECT METRIC('profit') FROM orders": r"The metrics are: METRIC\('income'\)",
        "SELECT METRIC() FROM orders": "names no metric",
        "SELECT METRIC('income') FROM staff": "needs the table orders",
        "SELECT METRIC('income') FROM orders a, orders b": "exactly once",
        "WITH orders AS (SELECT 1 AS total, 'paid' AS status) SELECT METRIC('income') FROM orders": "needs",
    }.items():
        with pytest.raises(InvalidInput, match=message):
            shop.run_query(sql)


def test_an_invalid_metric_is_refused(shop):
    for change, message in [
        ({"table": "sales"}, "no table named sales"),
        ({"expression": "total"}, "must aggregate"),
        ({"expression": "SUM(total) + id"}, "must aggregate"),
        ({"expression": "SUM(total) FROM orders"}, "one SQL expression"),
        ({"expression": "SUM(total) OVER ()"}, "window"),
        ({"expression": 'SUM("cost")'}, "no column named"),
        ({"filter": "SUM(total) > 1"}, "cannot be used"),
        ({"filter": "EXISTS (SELECT 1 FROM staff WHERE staff.id = orders.staff_id)"}, "orders"),
        ({"date_column": "total"}, "not a date"),
        ({"table": "staff", "expression": "COUNT(password)"}, "no column named password"),
        ({"name": "Order Count"}, "Two metrics"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            shop.set_teaching(metrics=[INCOME | change, METRICS[1]])
    assert shop.catalog.metrics == ()


def test_a_metric_follows_renames(shop):
    shop.set_teaching(metrics=[INCOME])
    for statement in ("RENAME total TO amount", "RENAME placed TO ordered", "RENAME TO sales"):
        shop.execute(f"ALTER TABLE orders {statement}")
        shop.fetch_rows("SELECT * FROM stores")  # `*` checks the schema
    assert shop.fetch_rows("SELECT METRIC('income') FROM sales") == [[74]]
    [saved] = shop.set_teaching(metrics=[INCOME]).metrics
    assert saved.expression == "SUM(amount)"
    assert saved.date_column == "ordered"


def test_hiding_a_column_withdraws_its_metrics(shop):
    metrics = shop.set_teaching(metrics=METRICS).metrics
    shop.set_teaching(metrics=metrics, tables={"orders": {"columns": {"status": {"hidden": True}}}})
    assert [metric.name for metric in shop.catalog.metrics] == ["order count", "buyers", "spread"]
    with pytest.raises(InvalidInput, match="names no metric"):
        shop.run_query("SELECT METRIC('income') FROM orders")


def test_stored_sql_that_calls_a_metric_counts_as_reading_every_column():
    assert ("orders", ANY) in find_references("SELECT METRIC('income') FROM orders", "sqlite")

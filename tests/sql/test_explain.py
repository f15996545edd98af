import pytest

from insightflow.sql.catalog import Catalog, Column, Join, Table
from insightflow.sql.explain import explain_query
from insightflow.sql.guard import validate_query


def build_table(name, /, **columns):
    return Table(
        None, name, tuple(Column(n, kind, kind) for n, kind in columns.items()), (next(iter(columns)),)
    )


SHOP = Catalog(
    "shop",
    "sqlite",
    (
        build_table("customers", id="integer", name="text", city="text"),
        build_table(
            "orders", id="integer", customer_id="integer", status="text", placed_at="date", amount="number"
        ),
        build_table("tbl_refund", r_id="integer", r_amt="number", r_qty="integer"),
    ),
    (Join("orders", ("customer_id",), "customers", ("id",), "declared"),),
)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT COUNT(*) FROM orders WHERE status = 'paid'",
            "Counts the orders where the status is “paid”.",
        ),
        (
            "SELECT name, city FROM customers ORDER BY name",
            "Shows the name and city of each customer. The list is sorted by the name, from A to Z.",
        ),
        (
            "SELECT SUM(amount) FROM orders "
            "WHERE placed_at >= '2024-01-01' AND NOT (status = 'void' OR 9 > amount)",
            "Shows the total amount across the orders where the placed date is on or after 1 January 2024 "
            "and the status is not “void” and the amount is at least 9.",
        ),
        (
            "SELECT c.city, AVG(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id "
            "GROUP BY 1 HAVING COUNT(*) > 10",
            "For each customer city, shows the average order amount. Each order is matched with its "
            "customer. Only those where the number of orders is more than 10 are kept.",
        ),
        (
            "SELECT name FROM customers c LEFT JOIN orders o ON customer_id = c.id "
            "GROUP BY c.id ORDER BY COUNT(o.id) DESC LIMIT 1",
            "For each customer, shows the customer’s name. Each order is matched with its customer. "
            "Customers with no matching orders are kept too. Only the one with the most orders is kept.",
        ),
        (
            "SELECT id FROM orders WHERE amount > (SELECT AVG(amount) FROM orders)",
            "Shows the ID of the orders where the amount is more than the average amount across all orders.",
        ),
        (
            "SELECT name FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
            "Shows the name of the customers where there is no order "
            "(where the customer ID is this customer’s ID).",
        ),
        (
            "SELECT DISTINCT city FROM customers WHERE name NOT LIKE 'A%' OR city IS NULL",
            "Shows the city of the customers where the name does not start with “A” or the city is missing. "
            "Repeats are left out.",
        ),
        (
            "SELECT strftime('%Y', placed_at), COUNT(*) FROM orders "
            "WHERE placed_at > date('now', '-3 years') GROUP BY 1",
            "For each year of the placed date, counts the orders where the placed date is after "
            "3 years before today.",
        ),
        (
            "SELECT id FROM customers EXCEPT SELECT customer_id FROM orders",
            "Step 1: Finds the ID of each customer. Step 2: Finds the customer ID of each order. "
            "Result: Shows the rows of step 1 that are not in step 2.",
        ),
        (
            "WITH spend AS (SELECT SUM(amount) AS cost FROM orders GROUP BY status) "
            "SELECT MAX(cost) FROM spend",
            "Step 1: For each status, finds the total amount among the orders. "
            "Result: Shows the highest cost across all rows of step 1.",
        ),
        (
            "SELECT name, amount FROM customers, orders",
            "Shows the customer’s name and the order’s amount. "
            "Every row is paired with every one of the orders.",
        ),
        ("SELECT r_amt, r_qty FROM tbl_refund", "Shows the amount and quantity of each refund."),
    ],
)
def test_a_query_reads_as_plain_english(sql, expected):
    assert explain_query(validate_query(sql, SHOP), SHOP) == expected

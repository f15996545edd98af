"""The sample company's dashboard."""

from insightflow.schemas.answers import Chart
from insightflow.schemas.board import DashboardFilter, FilterColumn, NewPin

NAME = "Sales overview"
FILTERS = [
    DashboardFilter(
        name="Order date", kind="date", columns=[FilterColumn(table="orders", column="order_date")]
    ),
    DashboardFilter(
        name="Country", kind="category", columns=[FilterColumn(table="customers", column="country")]
    ),
]

_FIGURE = Chart(kind="figure", x=None, y=[0])
_ITEMS = (
    "order_items JOIN orders ON orders.id = order_items.order_id "
    "JOIN products ON products.id = order_items.product_id"
)
_YEAR = "STRFTIME('%Y', order_date)"

# Title, width, chart and SQL.
_TILES = [
    ("Revenue", 4, _FIGURE, "SELECT SUM(total) AS revenue FROM orders"),
    ("Orders", 4, _FIGURE, "SELECT COUNT(*) AS orders FROM orders"),
    ("Overdue invoices", 4, _FIGURE, "SELECT SUM(amount) AS overdue FROM invoices WHERE status = 'overdue'"),
    (
        "Monthly revenue by category",
        12,
        Chart(kind="stacked_bar", x=0, y=[2], series=1),
        "SELECT STRFTIME('%Y-%m', order_date) AS month, category, SUM(amount) AS revenue "
        f"FROM {_ITEMS} GROUP BY month, category ORDER BY month, category",
    ),
    (
        "Revenue by country and year",
        6,
        Chart(kind="grouped_bar", x=0, y=[2], series=1),
        f"SELECT country, {_YEAR} AS year, SUM(total) AS revenue FROM orders "
        "JOIN customers ON customers.id = orders.customer_id GROUP BY country, year ORDER BY country, year",
    ),
    (
        "From invoiced to collected",
        6,
        Chart(kind="waterfall", x=0, y=[1]),
        "SELECT 'Invoiced' AS stage, COALESCE(SUM(amount), 0) AS amount FROM invoices "
        "UNION ALL SELECT 'Not yet due', -COALESCE(SUM(amount), 0) FROM invoices WHERE status = 'open' "
        "UNION ALL SELECT 'Overdue', -COALESCE(SUM(amount), 0) FROM invoices WHERE status = 'overdue' "
        "UNION ALL SELECT 'Collected', COALESCE(SUM(amount), 0) FROM invoices WHERE status = 'paid'",
    ),
    (
        "Top customers",
        6,
        Chart(kind="bar", x=0, y=[1]),
        "SELECT name AS customer, SUM(total) AS revenue FROM orders "
        "JOIN customers ON customers.id = orders.customer_id GROUP BY name ORDER BY revenue DESC LIMIT 8",
    ),
    (
        "Average list price by category",
        6,
        Chart(kind="bar", x=0, y=[1]),
        "SELECT category, AVG(price) AS average_price FROM products GROUP BY category ORDER BY 2 DESC",
    ),
]


def build_pins(source: str) -> list[NewPin]:
    return [
        NewPin(title=title, source=source, sql=sql, chart=chart, width=width)
        for title, width, chart, sql in _TILES
    ]

"""The fictional company's policies, and reports whose figures are read from its database."""

import sqlite3
from dataclasses import dataclass
from datetime import date, timedelta

from insightflow.sample.rendering import Rows, SampleDocument
from insightflow.sample.sales import COMPANY, DUTY_COUNTRY, PAYMENT_DAYS, has_import_duty

_BUDGET_GROWTH = 1.05  # over the previous year's revenue

_POLICIES = [
    SampleDocument(
        "returns-policy.pdf",
        f"{COMPANY}: returns and warranty policy",
        {
            "Returns": "A customer may return unused goods within 45 days of delivery for a full refund. "
            "Goods that come back without their packaging carry a restocking fee of 12% of the price. "
            "Helmets cannot be returned once the seal is broken.",
            "Damage in transit": "Damage must be reported within 5 working days of delivery, with "
            "photographs and the order number. We send a replacement and pay for the collection.",
            "Warranty": "Bike frames are covered for 6 years. Parts and accessories are covered for 2 years, "
            "and clothing for 1 year. The warranty does not cover racing, or the wear of tyres and chains.",
        },
    ),
    SampleDocument(
        "payment-terms.md",
        f"{COMPANY}: payment terms",
        {
            "Invoices": f"Each order has one invoice, which is due {PAYMENT_DAYS} days after the order date. "
            "All prices and invoices are in US dollars.",
            "Late payment": "An invoice is overdue from the day after its due date. The finance team sends a "
            "reminder when it is 7 days overdue. At 60 days overdue, the head of finance reviews the "
            "customer's credit limit.",
            "Disputes": "A customer who disputes an invoice writes to finance@quillmoor.example before its "
            "due date. We reply within 3 working days.",
        },
    ),
    SampleDocument(
        "travel-and-expenses.md",
        f"{COMPANY}: travel and expenses policy",
        {
            "Booking": "Staff take the train for journeys of up to 5 hours. Flights are booked in economy "
            "class, and need a manager's approval beforehand.",
            "Limits": [
                ("Expense", "Limit"),
                ("Hotel", "$180 a night"),
                ("Meals", "$55 a day"),
                ("Cycling on business", "$0.30 a kilometre"),
            ],
            "Claims": "Claims are made within 21 days of the trip, with a receipt for anything over $15. "
            "They are repaid with the next month's salary.",
        },
    ),
]


@dataclass(frozen=True)
class _Period:
    database: sqlite3.Connection
    first: date
    last: date

    def get_revenue_by(self, label: str) -> list[tuple[str, float]]:
        return self.database.execute(
            f"""SELECT {label}, sum(order_items.amount) FROM orders
                JOIN customers ON customers.id = orders.customer_id
                JOIN order_items ON order_items.order_id = orders.id
                JOIN products ON products.id = order_items.product_id
                WHERE order_date BETWEEN ? AND ? GROUP BY 1 ORDER BY 2 DESC""",
            (str(self.first), str(self.last)),
        ).fetchall()

    def build_table(self, heading: str, label: str) -> Rows:
        return [
            (heading, "Revenue"),
            *((name, f"${amount:,.0f}") for name, amount in self.get_revenue_by(label)),
        ]

    def format_summary(self, name: str) -> str:
        orders, revenue = self.database.execute(
            "SELECT count(*), sum(total) FROM orders WHERE order_date BETWEEN ? AND ?",
            (str(self.first), str(self.last)),
        ).fetchone()
        return f"Revenue in {name} was ${revenue:,.0f}, from {orders:,} orders."

    def format_leaders(self) -> str:
        customer, customer_revenue = self.get_revenue_by("customers.name")[0]
        product, product_revenue = self.get_revenue_by("products.name")[0]
        return (
            f"The largest customer was {customer}, with orders worth ${customer_revenue:,.0f}. "
            f"The product with the most revenue was the {product}, at ${product_revenue:,.0f}."
        )


def build_documents(database: sqlite3.Connection, today: date) -> list[SampleDocument]:
    return [
        *_POLICIES,
        _build_annual_report(database, today.year - 1),
        _build_quarterly_review(database, today),
    ]


def _build_annual_report(database: sqlite3.Connection, year: int) -> SampleDocument:
    before, period = (_Period(database, date(n, 1, 1), date(n, 12, 31)) for n in (year - 1, year))
    markets = (
        f"In January {year}, the {DUTY_COUNTRY} put an import duty on our goods. "
        "Many shops there now buy locally."
        if has_import_duty(year)
        else f"In January {year}, the {DUTY_COUNTRY} lifted its import duty on our goods. "
        "Shops there order from us again."
    )
    return SampleDocument(
        "annual-report.pdf",
        f"{COMPANY}: annual report {year}",
        {
            "The business": f"{COMPANY} is a wholesaler of bikes, parts, accessories and clothing to "
            "independent shops. Revenue is the total of all orders in the sales database, by order date.",
            "Results": f"{period.format_summary(str(year))} {before.format_summary(str(year - 1))}",
            f"Revenue by category in {year}": period.build_table("Category", "products.category"),
            f"Budget by country for {year}": _build_budget_table(before),
            "Customers and products": period.format_leaders(),
            "Markets": markets,
            "Risks": "Trade is seasonal, and is busiest from April to August. All frames come from a single "
            "supplier, so the board has decided to appoint a second one.",
        },
    )


def _build_budget_table(previous_year: _Period) -> Rows:
    budgets = [
        (country, f"${round(revenue * _BUDGET_GROWTH, -3):,.0f}")
        for country, revenue in previous_year.get_revenue_by("customers.country")
    ]
    return [("Country", "Budget"), *budgets]


def _build_quarterly_review(database: sqlite3.Connection, today: date) -> SampleDocument:
    last = today.replace(month=today.month - (today.month - 1) % 3, day=1) - timedelta(days=1)
    period = _Period(database, last.replace(month=last.month - 2, day=1), last)
    name = f"Q{last.month // 3} {last.year}"
    return SampleDocument(
        "quarterly-review.md",
        f"{COMPANY}: sales review for {name}",
        {
            "Results": f"{period.format_summary(name)} {period.format_leaders()}",
            f"Revenue by country in {name}": period.build_table("Country", "customers.country"),
        },
    )

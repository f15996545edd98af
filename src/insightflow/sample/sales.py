"""The fictional company's sales database."""

import sqlite3
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random

COMPANY = "Quillmoor Cycle Supply"
PAYMENT_DAYS = 30
DUTY_COUNTRY = "United Kingdom"
_SEED = 1817
_DUTY_LOSS_RATE = 0.6  # of that country's orders, in a year with the import duty

_TABLES = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL, city TEXT NOT NULL, country TEXT NOT NULL
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, category TEXT NOT NULL, price REAL NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id),
    order_date DATE NOT NULL, status TEXT NOT NULL, total REAL NOT NULL
);
CREATE TABLE order_items (
    id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id), quantity INTEGER NOT NULL, amount REAL NOT NULL
);
CREATE TABLE invoices (
    id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders (id),
    due_date DATE NOT NULL, paid_date DATE, status TEXT NOT NULL, amount REAL NOT NULL
);
"""

# Name, category, price in dollars.
_PRODUCTS = [
    ("Harrier Road Bike", "Bikes", 1150),
    ("Tussock Gravel Bike", "Bikes", 1320),
    ("Lanefinder City Bike", "Bikes", 540),
    ("Drayhorse Cargo Bike", "Bikes", 2100),
    ("Alloy Wheelset", "Parts", 260),
    ("Hydraulic Brake Kit", "Parts", 135),
    ("Eleven-Speed Chain", "Parts", 28),
    ("Touring Tyre", "Parts", 36),
    ("Commuter Helmet", "Accessories", 48),
    ("Folding Lock", "Accessories", 62),
    ("Dynamo Light Set", "Accessories", 74),
    ("Waterproof Pannier", "Accessories", 85),
    ("Rain Jacket", "Clothing", 96),
    ("Winter Gloves", "Clothing", 32),
    ("Merino Jersey", "Clothing", 78),
]
_CITIES = [
    ("Portland", "United States"),
    ("Denver", "United States"),
    ("Boston", "United States"),
    ("Toronto", "Canada"),
    ("Montréal", "Canada"),
    ("Leeds", "United Kingdom"),
    ("Bristol", "United Kingdom"),
    ("Utrecht", "Netherlands"),
    ("Münster", "Germany"),
    ("Hamburg", "Germany"),
    ("Lyon", "France"),
]
_SHOP_NAMES = [
    f"{town} {trade}"
    for town in ("Ambervale", "Brindlewick", "Corvane", "Dunmarrow", "Elderfen", "Foxmere", "Gullhaven")
    for trade in ("Cycles", "Bike Works", "Outfitters", "Wheelhouse", "Sports", "Pedal Shop")
]


def has_import_duty(year: int) -> bool:
    """It alternates, so that any two consecutive years differ and a refresh changes no past day."""
    return year % 2 == 0


def populate_database(database: sqlite3.Connection, today: date) -> None:
    """Generate orders for two full calendar years, and for the current year up to `today`."""
    database.executescript(_TABLES)
    with database:
        database.executemany("INSERT INTO products VALUES (NULL, ?, ?, ?)", _PRODUCTS)
        database.executemany("INSERT INTO customers VALUES (NULL, ?, ?, ?, ?)", _generate_customers())
        day = date(today.year - 2, 1, 1)
        while day <= today:
            # One seed per day, so that a refresh leaves past days unchanged.
            rng = Random(_SEED + day.toordinal())
            for _ in range(rng.randint(1, 6 if 4 <= day.month <= 8 else 3)):
                _add_order(database, rng, day, today)
            day += timedelta(days=1)


def _generate_customers() -> Iterator[tuple[str, str, str, str]]:
    rng = Random(_SEED)
    for name in rng.sample(_SHOP_NAMES, len(_SHOP_NAMES)):
        yield name, f"accounts@{name.lower().replace(' ', '-')}.example", *rng.choice(_CITIES)


def _add_order(database: sqlite3.Connection, rng: Random, day: date, today: date) -> None:
    # Squaring skews the distribution, so that a few customers place most orders.
    customer = 1 + int(rng.random() ** 2 * len(_SHOP_NAMES))
    (country,) = database.execute("SELECT country FROM customers WHERE id = ?", (customer,)).fetchone()
    if country == DUTY_COUNTRY and has_import_duty(day.year) and rng.random() < _DUTY_LOSS_RATE:
        return
    items = []
    for number, (_, category, price) in rng.sample(list(enumerate(_PRODUCTS, 1)), rng.randint(1, 4)):
        quantity = rng.randint(1, 3 if category == "Bikes" else 12)
        items.append((number, quantity, quantity * price))
    total = sum(amount for *_, amount in items)
    age = (today - day).days
    status = "processing" if age < 2 else "shipped" if age < 7 else "delivered"
    order = database.execute(
        "INSERT INTO orders VALUES (NULL, ?, ?, ?, ?)", (customer, str(day), status, total)
    ).lastrowid
    database.executemany(
        "INSERT INTO order_items VALUES (NULL, ?, ?, ?, ?)", [(order, *item) for item in items]
    )

    due = day + timedelta(days=PAYMENT_DAYS)
    paid = day + timedelta(days=rng.randint(5, PAYMENT_DAYS) if rng.random() < 0.85 else rng.randint(40, 120))
    invoice_status = "paid" if paid <= today else "overdue" if due < today else "open"
    database.execute(
        "INSERT INTO invoices VALUES (NULL, ?, ?, ?, ?, ?)",
        (order, str(due), str(paid) if invoice_status == "paid" else None, invoice_status, total),
    )

"""A small fictional shop: one database and one policy."""

import sqlite3
from contextlib import closing

POLICY = "# Returns policy\n\nGoods may be returned within 30 days of delivery.\n"
COUNT = "SELECT COUNT(*) FROM customers"


def create_shop(directory):
    path = directory / "shop.sqlite"
    with closing(sqlite3.connect(path)) as shop:
        shop.executescript("""
            CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
            INSERT INTO customers VALUES
                (1, 'Alder', 'France'), (2, 'Birch', 'France'), (3, 'Cedar', 'Spain');
        """)
    return path

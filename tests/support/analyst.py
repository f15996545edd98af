"""A fictional tea shop, and what the analyst's tests need to ask about it."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.jobs.queue import JobQueue
from insightflow.llm.chat import Scope
from insightflow.settings import Settings
from insightflow.text2sql.candidates import evaluate_sql
from insightflow.text2sql.source import BoundSource
from tests.support.sources import Database

TODAY = date(2025, 5, 14)

SHOP = """
CREATE TABLE stores (id INTEGER PRIMARY KEY, name VARCHAR(40), city VARCHAR(40), state VARCHAR(2));
CREATE TABLE staff (
    id INTEGER PRIMARY KEY, first_name VARCHAR(20), last_name VARCHAR(20), city VARCHAR(40), sex VARCHAR(1),
    age INTEGER, hired DATE, store_id INTEGER, manager_id INTEGER, password VARCHAR(20),
    FOREIGN KEY (store_id) REFERENCES stores (id), FOREIGN KEY (manager_id) REFERENCES staff (id));
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(40), state VARCHAR(2), company VARCHAR(40), active BOOLEAN,
    store_id INTEGER, FOREIGN KEY (store_id) REFERENCES stores (id));
CREATE TABLE products (id INTEGER PRIMARY KEY, name VARCHAR(40), colour VARCHAR(10), price DECIMAL(8, 2));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER, staff_id INTEGER, placed TIMESTAMP NULL, status VARCHAR(10),
    stage VARCHAR(10), total DECIMAL(8, 2),
    FOREIGN KEY (customer_id) REFERENCES customers (id), FOREIGN KEY (staff_id) REFERENCES staff (id));
CREATE TABLE order_items (
    id INTEGER PRIMARY KEY, order_id INTEGER, product_id INTEGER, quantity INTEGER, unit_price DECIMAL(8, 2),
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id));
CREATE TABLE stock_snapshots (
    id INTEGER PRIMARY KEY, product_id INTEGER, snapshot_date DATE, on_shelf INTEGER,
    FOREIGN KEY (product_id) REFERENCES products (id));
CREATE TABLE "SalesTargets" (id INTEGER PRIMARY KEY, "销售额" INTEGER, "Net Amount (€)" INTEGER);
INSERT INTO stores VALUES (1, 'Harbour', 'Albany', 'NY'), (2, 'Hill', 'Buffalo', 'NY'),
    (3, 'Quay', 'Fresno', 'CA');
INSERT INTO staff VALUES (1, 'Ana', 'Reyes', 'Đà Nẵng', 'F', 52, '2019-03-01', 1, NULL, 'hunter2');
INSERT INTO staff VALUES (2, 'Bo', 'Lund', 'Albany', 'M', 24, '2023-07-15', 2, 1, 'swordfish'),
    (3, 'Cy', 'Okoro', 'Albany', 'F', 35, '2024-01-09', 2, 1, 'opensesame');
INSERT INTO customers VALUES (1, 'Dee Marsh', 'CA', 'Acme North', TRUE, 1),
    (2, 'Eli Stone', 'NY', NULL, TRUE, 1),
    (3, 'Fay Wu', NULL, 'Acme South', FALSE, 2), (4, 'Gus Hale', 'NY', NULL, TRUE, 3);
INSERT INTO products VALUES (1, 'Sencha', 'green', 8), (2, 'Matcha', 'green', 20), (3, 'Rooibos', 'red', 5),
    (4, 'Silver Needle', 'white', NULL), (5, 'Quay', 'green', 9);
INSERT INTO orders VALUES (1, 1, 1, '2024-11-03 09:00:00', 'paid', 'Shipped', 36),
    (2, 1, 2, '2025-01-20 10:00:00', 'paid', 'OnHold', 25),
    (3, 2, 2, '2025-03-31 15:30:00', 'fail', 'Shipped', 40),
    (4, 3, 3, '2025-04-02 12:00:00', 'paid', 'Shipped', 5),
    (5, NULL, 3, '2025-04-03 12:00:00', 'paid', 'Packed', 8);
INSERT INTO order_items VALUES (1, 1, 1, 2, 8), (2, 1, 2, 1, 20), (3, 2, 2, 1, 20), (4, 2, 3, 1, 5),
    (5, 3, 2, 2, 20), (6, 4, 3, 1, 5), (7, 5, 1, 1, 8);
INSERT INTO stock_snapshots VALUES (1, 1, '2025-03-01', 4), (2, 1, '2025-04-01', 3), (3, 2, '2025-04-01', 6);
INSERT INTO "SalesTargets" VALUES (1, 10, 20)
"""


@contextmanager
def open_databases(directory):
    settings = Settings(home=directory / "home", _env_file=None)
    with closing(Store(settings)) as store:
        yield DataSourceService(settings, store, Vault(settings.home), JobQueue(store))


@dataclass
class Shop(Database):
    name: str = "shop"

    def evaluate(self, draft, **options):
        """Run and validate `draft` as the analyst does."""
        return evaluate_sql(
            self.adapt_quotes(draft), BoundSource(self.databases, self.name, Scope(OWNER)), **options
        )

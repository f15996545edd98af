"""A fictional market whose web sales in Côte d'Or collapse in the second quarter of 2025."""

from datetime import date, timedelta
from random import Random

from insightflow.analysis.change import ChangeAnalyzer
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.schemas.analysis import ChangeRequest
from insightflow.text2sql.source import BoundSource

TODAY = date(2025, 9, 15)
REQUEST = {"table": "sales", "metric": "SUM(amount)", "column": "sold", "current": "2025-Q2"}

_REGIONS = ["'Côte d''Or'", "'Jura'", "'Savoie'", "NULL"]
_TABLES = """
CREATE TABLE shops (id INTEGER PRIMARY KEY, name VARCHAR(20), region VARCHAR(20));
CREATE TABLE sales (
    id INTEGER PRIMARY KEY, shop_id INTEGER, buyer INTEGER, sold DATE, "Channel" VARCHAR(10),
    gift BOOLEAN, amount DECIMAL(10, 2), FOREIGN KEY (shop_id) REFERENCES shops (id));
CREATE TABLE parcels (
    id INTEGER PRIMARY KEY, sale_id INTEGER, carrier VARCHAR(10),
    FOREIGN KEY (sale_id) REFERENCES sales (id))"""


def build_market_script():
    rng, sales = Random(7), []
    for number in range(2400):
        shop, channel = rng.randrange(12), rng.choice(["web", "till"])
        day = date(2025, 1, 1) + timedelta(days=number % 181)
        if not (day.month > 3 and shop % 4 == 0 and rng.random() < (0.95 if channel == "web" else 0.3)):
            amount = "NULL" if number % 97 == 0 else f"{rng.uniform(5, 60):.2f}"
            sales.append(
                f"({number}, {shop if number % 50 else 'NULL'}, {rng.randrange(900)}, '{day}', '{channel}', "
                f"{rng.random() < 0.2}, {amount})"
            )
    shops = ", ".join(f"({number}, 'Shop {number}', {_REGIONS[number % 4]})" for number in range(12))
    return (
        f"{_TABLES}; INSERT INTO shops VALUES {shops}; INSERT INTO sales VALUES {', '.join(sales)}; "
        "INSERT INTO parcels VALUES (1, 1, 'van'), (2, 1, 'bike'), (3, 2, 'van')"
    )


def bind_source(database):
    return BoundSource(database.databases, database.name, Scope(OWNER))


def analyze_change(database, *, row_limit=1000, today=TODAY, **fields):
    return ChangeAnalyzer(
        ChangeRequest(**REQUEST | fields), bind_source(database), today, row_limit
    ).run_analysis()

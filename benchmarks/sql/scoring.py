"""When an answer is right. Queries are run apart from either system."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import psycopg

from benchmarks.common import Record
from insightflow.evaluation.scoring import contains_rows

DATABASE_ERRORS = (sqlite3.Error, psycopg.Error)


def is_correct(item: Record, sql: str | None) -> bool:
    """The gold rows, in order if sorted, with numbers to four places. Extra columns are allowed."""
    if not sql:
        return False
    try:
        rows = _fetch_rows(item["url"], sql)
    except DATABASE_ERRORS:
        return False
    return any(_matches_gold(rows, gold, item) for gold in (item["sql"], *item.get("others", ())))


def _matches_gold(rows: list[list[Any]], sql: str, item: Record) -> bool:
    gold, ordered = _fetch_rows(item["url"], sql), item.get("ordered", "order by" in sql.lower())
    return contains_rows(rows, gold, ordered=ordered)


def _fetch_rows(url: str, sql: str) -> list[list[Any]]:
    return [[_normalize_cell(value) for value in row] for row in execute_sql(url, sql)]


def execute_sql(url: str, sql: str) -> Sequence[Sequence[Any]]:
    if url.startswith("sqlite"):
        with closing(
            sqlite3.connect(f"file:{url.removeprefix('sqlite:///')}?mode=ro", uri=True)
        ) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.set_progress_handler(lambda: True, 50_000_000)
            return connection.execute(sql).fetchall()
    with psycopg.connect(
        url, options="-c default_transaction_read_only=on -c statement_timeout=30s"
    ) as postgres_connection:
        return postgres_connection.execute(sql).fetchall()


def _normalize_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))
    if isinstance(value, date):
        return f"{value} 00:00:00"
    return float(value) if isinstance(value, Decimal) else value

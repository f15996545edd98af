"""Measures sources with no model.

python -m benchmarks.sources wide [--url URL_OF_AN_EMPTY_DATABASE]
python -m benchmarks.sources overhead
python -m benchmarks.sources guard SPIDER_DIRECTORY
"""

import argparse
import json
import sqlite3
import statistics
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter

import duckdb
import sqlalchemy as sa

from benchmarks.common import sample_items
from benchmarks.speed.inputs import generate_filler_tables
from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.engines.registry import create_engine
from insightflow.datasources.engines.session import Session
from insightflow.datasources.service import DataSourceService
from insightflow.datasources.workers.encoders import encode_page
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import Task
from insightflow.db.store import Store
from insightflow.errors import InsightFlowError
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings
from insightflow.sql.guard import validate_query
from insightflow.sql.query_rewriter import rewrite_query

TABLES, QUESTIONS = 1000, 30
OVERHEAD_RUNS = 200


def open_databases(directory: Path) -> DataSourceService:
    settings = Settings(home=directory / "home", database_url=None)
    store = Store(settings)
    return DataSourceService(settings, store, Vault(settings.home), JobQueue(store))


def measure_wide_schema(directory: Path, url: str | None) -> None:
    """1,000 tables of 200 rows and 8 columns, each referring to the one before with no declared key."""
    url = url or f"sqlite:///{directory}/wide.sqlite"
    driver = url.replace("postgresql:", "postgresql+psycopg:").replace("mysql:", "mysql+pymysql:")
    tables = list(generate_filler_tables(TABLES))
    with sa.create_engine(driver).begin() as connection:
        for *_, statements in tables:
            for statement in statements:
                connection.exec_driver_sql(statement)

    databases, started = open_databases(directory), perf_counter()
    databases.connect_source(OWNER, "wide", url)
    print(f"Connected in {perf_counter() - started:.1f} s")
    catalog = databases.catalogs.get_catalog(OWNER, "wide")
    sampled = sum(bool(table.columns[0].values) for table in catalog.tables)
    print(f"{sampled} tables sampled, {len(catalog.joins)} joins inferred")
    match_times, query_times, found_count = [], [], 0
    for table, name, _ in sample_items(tables, QUESTIONS):
        started = perf_counter()
        matches = databases.catalogs.match_values(
            OWNER, "wide", f"What is the amount on hold for {name[:-1].lower()}?"
        )
        match_times.append(perf_counter() - started)
        found_count += any(match.value == name for match in matches)
        started = perf_counter()
        databases.queries.run_query(OWNER, "wide", f"SELECT SUM(amount) FROM {table} WHERE name = '{name}'")
        query_times.append(perf_counter() - started)
    print(f"Misspelt names found: {found_count} of {QUESTIONS}")
    print(f"Median to match values: {statistics.median(match_times) * 1000:.0f} ms")
    print(f"Median to guard, run and read a query: {statistics.median(query_times) * 1000:.0f} ms")


def measure_worker_overhead(directory: Path) -> None:
    """Times one small query in this process and in a worker, alternately. Both open a connection."""
    encode = partial(encode_page, max_rows=1000, max_bytes=1_000_000)
    sql = "SELECT SUM(amount) FROM sales"
    for kind, connect in (("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)):
        path = directory / f"small.{kind}"
        with closing(connect(path)) as connection:
            connection.execute("CREATE TABLE sales AS SELECT 1 AS amount UNION ALL SELECT 2")
        engine, local_times, worker_times = create_engine(kind, str(path)), [], []
        with closing(WorkerPool(Settings(home=directory / "home"))) as pool:
            for _ in range(OVERHEAD_RUNS):
                started = perf_counter()
                with Session(engine) as session, session.stream_query(sql, 30) as result:
                    list(encode(result))
                local_times.append(perf_counter() - started)
                started = perf_counter()
                list(pool.run_task(Task(engine, sql, 30, encode), Event()))
                worker_times.append(perf_counter() - started)
        local, worker = (statistics.median(times[1:]) * 1000 for times in (local_times, worker_times))
        print(
            f"{kind}: median {local:.1f} ms in process, {worker:.1f} ms in a worker, "
            f"overhead {worker - local:.1f} ms; {worker_times[0] * 1000:.0f} ms with the worker's start"
        )


def compare_gold_queries(directory: Path, spider: Path) -> None:
    """Compare the result of each gold query in Spider's train set with that of its rewritten SQL."""
    queries = defaultdict(list)
    for line in (spider / "train.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        queries[case["database"]].append(case["sql"])
    databases, changed_count = open_databases(directory), 0
    for name, gold_queries in queries.items():
        path = next((spider / "databases").rglob(f"{name}.sqlite")).resolve()
        databases.connect_source(OWNER, name, str(path))
        catalog = databases.catalogs.get_catalog(OWNER, name)
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = bytes
            for sql in dict.fromkeys(gold_queries):
                try:
                    rewritten = rewrite_query(validate_query(sql, catalog), catalog)
                    is_same = connection.execute(rewritten).fetchall() == connection.execute(sql).fetchall()
                except InsightFlowError, sqlite3.Error:
                    is_same = False
                if not is_same:
                    changed_count += gold_queries.count(sql)
                    print(f"Changed: {name}: {sql}")
        databases.remove_source(OWNER, name)
    total = sum(map(len, queries.values()))
    print(f"Unchanged: {total - changed_count} of {total} ({1 - changed_count / total:.2%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("wide").add_argument("--url", help="PostgreSQL or MySQL. It is filled with tables.")
    commands.add_parser("overhead")
    commands.add_parser("guard").add_argument("spider", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        if arguments.command == "wide":
            measure_wide_schema(Path(directory), arguments.url)
        elif arguments.command == "overhead":
            measure_worker_overhead(Path(directory))
        else:
            compare_gold_queries(Path(directory), arguments.spider)


if __name__ == "__main__":
    main()

"""Times a million source rows joined to a 10,000-row sheet, and measures the server process's memory."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import perf_counter, process_time

import duckdb
import psutil

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.answers import COMBINED_SOURCE
from insightflow.settings import Settings

ROW_COUNT, SHEET_ROW_COUNT, RUN_COUNT = 1_000_000, 10_000, 3
SALES = f"""
    CREATE TABLE sales AS
    WITH RECURSIVE digits(d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM digits WHERE d < 999),
    numbers(n) AS (SELECT a.d * 1000 + b.d FROM digits a, digits b)
    SELECT n AS id, 'P' || (n % {SHEET_ROW_COUNT}) AS sku, CAST(n % 997 / 4.0 AS DECIMAL(10, 2)) AS amount
    FROM numbers"""
QUERY = """
    SELECT p.category, COUNT(*) AS sale_count, SUM(s.amount) AS revenue
    FROM source_query('{source}', $$SELECT id, sku, amount FROM sales$$) s
    JOIN source_query('products', $$SELECT sku, category FROM products$$) p ON p.sku = s.sku GROUP BY 1"""


def create_files(directory: Path) -> None:
    with closing(sqlite3.connect(directory / "sqlite.sqlite")) as connection:
        connection.execute(SALES)
    with duckdb.connect(directory / "duckdb.duckdb") as database:
        database.execute(SALES)
    with (directory / "products.csv").open("w", newline="") as file:
        rows = ((f"P{number}", f"Category {number % 20}") for number in range(SHEET_ROW_COUNT))
        csv.writer(file).writerows([("sku", "category"), *rows])


def measure_worker_cpu() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def measure_join(service: DataSourceService, source: str) -> None:
    process, finished = psutil.Process(), Event()
    memory_samples = [process.memory_info().rss]

    def sample_memory() -> None:
        while not finished.wait(0.02):
            memory_samples.append(process.memory_info().rss)

    Thread(target=sample_memory).start()
    durations, start_cpu = [], process_time() + measure_worker_cpu()
    try:
        for _ in range(RUN_COUNT):
            start_time = perf_counter()
            result = service.queries.run_query(OWNER, COMBINED_SOURCE, QUERY.format(source=source))
            durations.append(perf_counter() - start_time)
            assert sum(int(str(row[1])) for row in result.rows) == ROW_COUNT
    finally:
        finished.set()
    cpu_seconds = (process_time() + measure_worker_cpu() - start_cpu) / RUN_COUNT
    growth = (max(memory_samples) - memory_samples[0]) / 1e6
    print(
        f"{source}: median {median(durations):.2f} s, CPU {cpu_seconds:.2f} s, server memory +{growth:.0f} MB"
    )


def main() -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        create_files(directory)
        settings = Settings(home=directory / "home")
        with (
            closing(Store(settings)) as store,
            closing(JobQueue(store)) as jobs,
            closing(DataSourceService(settings, store, Vault(settings.home), jobs)) as service,
        ):
            for file_name in ("products.csv", "sqlite.sqlite", "duckdb.duckdb"):
                service.connect_source(OWNER, Path(file_name).stem, str(directory / file_name))
            for source in ("sqlite", "duckdb"):
                measure_join(service, source)


if __name__ == "__main__":
    main()

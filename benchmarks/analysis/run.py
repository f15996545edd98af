"""Measures the change analysis, with no model.

python -m benchmarks.analysis.run causes [--seed FIRST_SEED] [--count 20]
python -m benchmarks.analysis.run speed [--rows 10000000]
"""

import argparse
from contextlib import closing
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import duckdb

from benchmarks.analysis.planted import generate_data_set
from benchmarks.sources import open_databases
from insightflow.analysis.change import ChangeAnalyzer
from insightflow.auth.callers import OWNER
from insightflow.datasources.service import DataSourceService
from insightflow.llm.chat import Scope
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest
from insightflow.text2sql.source import BoundSource

MEMBER_COUNTS = (2, 3, 5, 8, 12, 20, 50, 200)  # of the fact table's dimensions; two more are joined
SPEED_RUNS = 3


def analyze_change(databases: DataSourceService, name: str, metric: str) -> ChangeAnalysis:
    request = ChangeRequest(table="sales", metric=metric, column="day", current="2025-Q4")
    source = BoundSource(databases, name, Scope(OWNER))
    return ChangeAnalyzer(request, source, date(2026, 2, 1), row_limit=1000).run_analysis()


def measure_causes(databases: DataSourceService, directory: Path, seeds: range) -> None:
    hit_count = 0
    for seed in seeds:
        name, path = f"seed{seed}", directory / f"{seed}.duckdb"
        cause = generate_data_set(path, seed)
        databases.connect_source(OWNER, name, str(path))
        analysis = analyze_change(databases, name, cause.metric)
        top = analysis.contributors[0]
        is_hit = top.is_significant and (top.dimension, top.member) == (cause.dimension, cause.member)
        hit_count += is_hit
        print(seed, cause, "found" if is_hit else f"MISSED: {analysis.text}")
    print(f"Ranked first and significant: {hit_count} of {len(seeds)}")


def measure_speed(databases: DataSourceService, directory: Path, row_count: int) -> None:
    """Every row is in one of the two quarters, and the analysis drills down."""
    path = directory / "large.duckdb"
    columns = ", ".join(f"'m' || hash(i, {count}) % {count} AS group_{count}" for count in MEMBER_COUNTS)
    with duckdb.connect(path) as connection:
        connection.execute(f"""
            CREATE TABLE stores AS SELECT i AS id, 'city ' || i % 40 AS city, 'format ' || i % 7 AS format
                FROM range(1000) AS numbers(i);
            CREATE TABLE sales AS SELECT DATE '2025-07-01' + (i * 184 // {row_count})::INT AS day, {columns},
                (hash(i, 'store') % 1000)::INT AS store_id,
                (hash(i, 'amount') % 10000 / IF(group_8 = 'm3' AND day >= '2025-10-01', 200, 100))
                    ::DECIMAL(9, 2) AS amount
                FROM range({row_count}) AS numbers(i)""")
    databases.connect_source(OWNER, "large", str(path))
    durations = []
    for _ in range(SPEED_RUNS):
        start_time = perf_counter()
        analysis = analyze_change(databases, "large", "SUM(amount)")
        durations.append(perf_counter() - start_time)
    print(analysis.text)
    print(f"{row_count:,} rows, {len(analysis.contributors)} dimensions: median {median(durations):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=["causes", "speed"])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name, closing(open_databases(directory := Path(name))) as databases:
        if arguments.measurement == "causes":
            measure_causes(databases, directory, range(arguments.seed, arguments.seed + arguments.count))
        else:
            measure_speed(databases, directory, arguments.rows)


if __name__ == "__main__":
    main()

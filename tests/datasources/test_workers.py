import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil
import pytest

from insightflow.auth.callers import OWNER
from insightflow.datasources.workers.limiter import ConcurrencyLimiter
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.errors import Away, Cancelled, InvalidInput, TooLarge, Unavailable
from tests.support.server import wait_until
from tests.support.workers import DIGITS, SLOW_QUERY, SORTED_CROSS_JOIN, list_workers


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("duckdb", "SELECT range(60000000)"),
        ("duckdb", "SELECT rpad('x', 20000000, 'x') FROM range(100)"),
        ("postgres", "SELECT rpad('x', 20000000, 'x') FROM digits"),
    ],
)
def test_a_query_over_the_memory_limit_is_refused_outside_the_server(create_database, settings, engine, sql):
    database = create_database(engine).connect(DIGITS)
    settings.query_memory_megabytes = 300
    memory_before = psutil.Process().memory_info().rss
    with pytest.raises(TooLarge, match="more than 300 MB of memory"):
        database.run_query(sql)
    assert psutil.Process().memory_info().rss - memory_before < 100_000_000
    assert database.fetch_rows("SELECT COUNT(*) FROM digits") == [[100]]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_sort_over_the_disk_limit_is_refused_and_leaves_no_files(create_database, settings, engine):
    database = create_database(engine).connect(DIGITS)
    settings.query_disk_megabytes, settings.query_memory_megabytes = 5, 300
    with pytest.raises(TooLarge, match="more than 5 MB of temporary disk"):
        database.export_query(SORTED_CROSS_JOIN)
    database.databases.close()
    assert list(settings.home.glob("query-tmp/*")) == []


def test_a_view_over_the_memory_limit_is_skipped_by_sampling_and_value_lookup(
    create_database, databases, settings
):
    settings.query_memory_megabytes = 300
    database = create_database("duckdb").connect(
        """CREATE VIEW a_huge AS SELECT CAST(range(60000000 + range) AS TEXT) AS body FROM range(2);
        CREATE VIEW depots AS SELECT 'Albany' AS city"""
    )
    assert database.catalog.by_key["a_huge"].get_column("body").values == ()
    assert database.match_values("albany") == [("depots", "city", "Albany")]
    assert databases.catalogs.find_value(OWNER, "firm", "Boston", ["a_huge"]) == []
    database.execute("CREATE TABLE unlocked (n INTEGER)")  # fails if a worker still has the file open


def test_an_excel_export_counts_against_the_disk_limit(create_database, settings):
    settings.query_disk_megabytes = 1
    with pytest.raises(TooLarge, match="temporary disk"):
        create_database("sqlite").connect(DIGITS).export_query(
            "SELECT * FROM digits a, digits b, digits c, digits d", "xlsx"
        )


def test_an_error_does_not_carry_a_huge_value(create_database):
    with pytest.raises(InvalidInput) as raised:
        create_database("duckdb").connect(DIGITS).run_query("SELECT CAST(rpad('x', 1000000, 'x') AS INT)")
    assert len(raised.value.message) <= 2000


def test_one_worker_is_reused_for_sampling_and_queries(create_database):
    existing_workers = list_workers()
    database = create_database("sqlite").connect(DIGITS)
    database.run_query("SELECT 1")
    (worker,) = list_workers() - existing_workers
    with pytest.raises(InvalidInput):
        database.run_query("SELECT n FROM digits a, digits b")
    database.run_query("SELECT 2")
    assert list_workers() - existing_workers == {worker}


def test_a_killed_worker_fails_only_its_own_query(create_database):
    existing_workers = list_workers()
    database = create_database("sqlite").connect(DIGITS)
    database.databases.close()  # stops the idle worker that took the sample
    with ThreadPoolExecutor() as threads:
        query = threads.submit(database.run_query, SLOW_QUERY)
        wait_until(lambda: list_workers() - existing_workers).pop().kill()
        with pytest.raises(Unavailable, match="exited unexpectedly"):
            query.result()
    assert database.fetch_rows("SELECT 1") == [[1]]


def test_closing_an_export_stops_its_worker(create_database, databases):
    existing_workers = list_workers()
    create_database("sqlite").connect(DIGITS)
    chunks = databases.queries.export_query(
        OWNER, "firm", "SELECT * FROM digits a, digits b, digits c, digits d", "csv"
    )
    assert list_workers() - existing_workers
    chunks.close()
    assert list_workers() <= existing_workers


SERVER_SCRIPT = """
import sys
from pathlib import Path
from threading import Event
from insightflow.datasources.engines.sqlite import SQLite
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import Task
from insightflow.settings import Settings

pool = WorkerPool(Settings(home=sys.argv[1]))
list(pool.run_task(Task(SQLite(Path(sys.argv[2])), sys.argv[3], 600, list), Event()))
"""


@pytest.mark.parametrize("kill_worker", [False, True], ids=["server", "server and worker"])
def test_a_kill_leaves_no_process_and_no_temporary_files(create_database, settings, kill_worker):
    database = create_database("sqlite").connect(DIGITS)
    with subprocess.Popen(
        [sys.executable, "-c", SERVER_SCRIPT, settings.home, database.url, SLOW_QUERY]
    ) as server:
        (worker,) = wait_until(lambda: list_workers(server.pid))
        wait_until(lambda: database.url in [file.path for file in worker.open_files()])
        database.databases.close()
        WorkerPool(settings)
        (directory,) = (path for path in settings.home.glob("query-tmp/*") if path.is_dir())
        if kill_worker:
            worker.suspend()
        server.kill()
    if kill_worker:
        worker.kill()
        WorkerPool(settings)
    wait_until(lambda: not directory.exists())
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_an_idle_worker_exits(tmp_path):
    script = (
        "import sys; from pathlib import Path; from insightflow.datasources.workers import main\n"
        "main.IDLE_TIMEOUT_SECONDS = 0.01; main.WorkerMain(Path(sys.argv[1])).serve_requests()"
    )
    command = [sys.executable, "-c", script, tmp_path / "worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        assert worker.wait(60) == 0


def test_a_worker_imports_no_heavy_library():
    modules = "workers.main workers.encoders engines.sqlite engines.duck engines.postgres engines.mysql"
    script = "".join(f"import insightflow.datasources.{name}\n" for name in modules.split())
    loaded = subprocess.check_output([sys.executable, "-c", f"{script}import sys; print(*sys.modules)"])
    assert not {"sqlalchemy", "sqlglot", "pydantic", "numpy"} & set(loaded.decode().split())


def test_a_waiting_query_times_out_or_is_cancelled_and_other_keys_are_free():
    limiter, cancelled = ConcurrencyLimiter("This source"), Event()
    with limiter.acquire("a", 1, 0, cancelled), limiter.acquire("b", 1, 0, cancelled):
        with pytest.raises(Away, match="is busy"), limiter.acquire("a", 1, 0, cancelled):
            pass
        cancelled.set()
        with pytest.raises(Cancelled), limiter.acquire("a", 1, 60, cancelled):
            pass


def test_burst_slots_are_shared_and_leave_each_key_its_own_slots():
    limiter = ConcurrencyLimiter("This source")

    def acquire_slot(key):
        return limiter.acquire(key, 1, 0, Event(), burst_limit=1)

    with acquire_slot("slow") as is_first_burst, acquire_slot("slow") as is_second_burst:
        assert not is_first_burst
        assert is_second_burst
        with acquire_slot("other"), pytest.raises(Away), acquire_slot("other"):
            pass
    with acquire_slot("other"), acquire_slot("other") as is_burst:
        assert is_burst


@pytest.mark.parametrize(("engine", "expected_count"), [("postgres", 3), ("sqlite", 1)])
def test_only_a_database_server_gets_burst_slots(create_database, settings, engine, expected_count):
    existing_workers = list_workers()
    database = create_database(engine).connect(DIGITS)
    settings.source_concurrency, settings.server_burst, settings.query_workers = 1, 2, 1
    [source] = database.databases.list_sources(OWNER)
    cancelled = Event()
    assert database.databases.queries.get_max_concurrency(OWNER, source.name) == expected_count
    database.databases.close()  # stops the idle workers
    with ThreadPoolExecutor(4) as executor:
        for _ in range(4):
            executor.submit(database.databases.queries.run_query, OWNER, source.name, SLOW_QUERY, cancelled)
        try:
            wait_until(lambda: len(list_workers() - existing_workers) == expected_count)
        finally:
            cancelled.set()

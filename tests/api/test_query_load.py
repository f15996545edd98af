"""Slow queries and exports, over real connections."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from json import dumps
from urllib.parse import urlsplit

import psycopg
import pytest

from insightflow.settings import Settings
from tests.support.server import wait_until
from tests.support.workers import DIGITS, SLOW_QUERY, list_workers


@pytest.fixture(scope="module")
def site_settings():
    return {"query_seconds": 150}


@pytest.fixture(scope="module")
def digits(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("digits") / "digits.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(DIGITS)
    site.client.sources.connect("digits", str(path))


def send_request(site, path, body):
    connection = HTTPConnection(urlsplit(site.server.url).netloc)
    headers = {"Authorization": f"Bearer {site.server.token}", "Content-Type": "application/json"}
    connection.request("POST", f"/api/v1/sources/{path}", dumps(body), headers)
    return connection


@pytest.mark.parametrize(
    ("route", "sql", "reads_first_chunk"),
    [
        ("query", SLOW_QUERY, False),
        ("export", SLOW_QUERY, False),
        ("export", "SELECT * FROM digits a, digits b, digits c, digits d, digits e", True),
    ],
)
def test_a_disconnect_stops_the_query(site, digits, route, sql, reads_first_chunk):
    site.app.services.databases.close()
    earlier = list_workers()
    with closing(send_request(site, f"digits/{route}", {"sql": sql})) as connection:
        (worker,) = wait_until(lambda: list_workers() - earlier)
        if reads_first_chunk:
            with connection.getresponse() as response:
                assert response.read(100)
    wait_until(lambda: not worker.is_running())


def test_queries_waiting_on_a_locked_table_block_no_other_request(site, digits, postgres):
    url, defaults = postgres.create_database(), Settings()
    slot_count = defaults.source_concurrency + defaults.server_burst
    with psycopg.connect(url) as owner, ThreadPoolExecutor() as threads:
        owner.execute(DIGITS)
        owner.commit()
        site.client.sources.connect("locked", url)
        owner.execute("LOCK TABLE digits")
        waiting = [
            send_request(site, "locked/query", {"sql": "SELECT SUM(n) FROM digits"}) for _ in range(45)
        ]

        def count_blocked():
            return owner.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0]

        wait_until(lambda: count_blocked() == slot_count, seconds=90)
        try:
            other = threads.submit(site.client.sources.query, "digits", "SELECT COUNT(*) FROM digits")
            assert other.result(60).rows == [[100]]
            assert threads.submit(site.client.sources.catalogue, "locked").result(60).tables
            assert count_blocked() == slot_count
        finally:
            owner.rollback()
    for connection in waiting:
        with closing(connection):
            assert connection.getresponse().status == 200

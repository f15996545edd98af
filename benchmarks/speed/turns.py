"""Starting, a turn's own time, and reading a long history."""

from collections.abc import Callable
from functools import partial
from hashlib import file_digest
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

import sqlalchemy as sa

from benchmarks.common import Record
from benchmarks.speed.homes import format_conversation_id
from benchmarks.speed.inputs import LARGE, TENFOLD
from benchmarks.speed.script import start_scripted_services
from benchmarks.speed.server import (
    SeededServer,
    copy_home,
    measure_median,
    measure_seconds,
    start_seeded_server,
)
from insightflow.auth.callers import OWNER


def measure_startup(data: Path) -> Record:
    with copy_home(data, LARGE) as home, start_scripted_services() as settings:
        ready, first = [], []
        for _ in range(2):
            with SeededServer(home, settings, data, LARGE) as site:
                ready.append(site.ready_seconds)
                first.append(measure_seconds(lambda: site.ask(site.next_document_question())))
        with SeededServer(home, settings, data, LARGE) as site:
            site.wait_until_idle()
            site.ask(site.next_sql_question())
            site.ask(site.next_document_question())
            site.wait_until_idle()
            return {
                "ready": median([*ready, site.ready_seconds]),
                "first answer": median(first),
                "idle": site.get_rss_megabytes(),
                "help": measure_median(lambda: site.run_cli("--help"), 7, 5),
                "ask rows": measure_median(lambda: site.run_cli("ask", site.next_sql_question()), 7, 5),
                "ask text": measure_median(lambda: site.run_cli("ask", site.next_document_question()), 7, 5),
                "search": measure_median(lambda: site.run_cli("search", site.next_document_question()), 7, 5),
            }


def measure_turn_latency(data: Path) -> Record:
    with start_seeded_server(data, LARGE) as site:
        times = {
            "the database": _measure_turns(site, site.next_sql_question, 60),
            "the documents": _measure_turns(site, site.next_document_question, 30),
        }
    with start_seeded_server(data, LARGE, reranker="off") as site:
        return times | {
            "the documents, with the reranker off": _measure_turns(site, site.next_document_question, 30)
        }


def _measure_turns(site: SeededServer, question: Callable[[], str], count: int) -> Record:
    first_event_times, total_times = [], []
    for _ in range(count + 1):
        started = perf_counter()
        with site.stream(question()) as events:
            next(events)
            first_event_times.append(perf_counter() - started)
            *_, answer, _ = events
        total_times.append(perf_counter() - started)
        assert answer.data["status"] != "failed", answer.data["text"]
    del first_event_times[0], total_times[0]
    return {
        "first p95": _compute_p95(first_event_times),
        "median": median(total_times),
        "p95": _compute_p95(total_times),
    }


def _compute_p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


def measure_history(data: Path) -> Record:
    """Runs in this process, to time the query alone. Each conversation is read for the first time."""
    from insightflow.app import App
    from insightflow.settings import Settings

    with (
        copy_home(data, TENFOLD) as home,
        start_scripted_services() as settings,
        App(Settings(_env_file=None, home=home, **settings)) as app,
    ):
        app.services.search.reranker.load_model()
        with (home / "records.sqlite").open("rb") as file:
            file_digest(file, "sha1")  # into the system's cache, as on a server that is in use
        read, sent = partial(app.services.conversations.list_messages, OWNER), []
        total_times = [
            measure_seconds(partial(read, format_conversation_id(n))) for n in range(0, 10_000, 100)
        ]
        sa.event.listen(app.store.engine, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
        read(first := format_conversation_id(0))
        sql, values = next(
            (sql, values) for sql, values in sent if "FROM messages" in sql and first in values
        )
        with app.store.read() as connection:

            def run_query(number: int) -> None:
                swapped = tuple(
                    format_conversation_id(number) if value == first else value for value in values
                )
                assert len(connection.exec_driver_sql(sql, swapped).all()) == 100

            query_times = [measure_seconds(partial(run_query, n)) for n in range(50, 10_000, 100)]
        return {"query": median(query_times), "whole": median(total_times)}

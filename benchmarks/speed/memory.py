"""Whether the server's memory stays flat: its peak in the first tenth of a long job, and in the whole."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from time import perf_counter, sleep

from benchmarks.common import Record
from benchmarks.speed import inputs
from benchmarks.speed.inputs import SMALL, TENFOLD
from benchmarks.speed.script import SOURCE
from benchmarks.speed.server import SeededServer, start_seeded_server

TURNS, PAGES = 2000, 2000
_CLIENT_COUNT = 2
_TURNS_PER_CONVERSATION = 20


def _sample_memory(site: SeededServer, job: Callable[[], object]) -> Record:
    before, started, samples = site.get_rss_megabytes(), perf_counter(), []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not wait([running], 0.2).done:
            samples.append(site.get_rss_megabytes())
        running.result()
    return {
        "before": before,
        "early": max(samples[: len(samples) // 10 + 1]),
        "peak": max(samples),
        "seconds": perf_counter() - started,
    }


def measure_turns(data: Path) -> Record:
    """In each conversation the first question is for the documents and the rest for the database."""
    with start_seeded_server(data, SMALL) as site:

        def run_conversation(first: str, others: list[str]) -> None:
            conversation = site.ask(first, mode="documents")["conversation_id"]
            for question in others:
                answer = site.ask(question, mode="sql", conversation_id=conversation)
                assert answer["status"] == "answered", answer["text"]

        first_questions = [site.next_document_question() for _ in range(TURNS // _TURNS_PER_CONVERSATION)]
        others = [site.next_sql_question() for _ in range(_TURNS_PER_CONVERSATION - 1)]
        with ThreadPoolExecutor(_CLIENT_COUNT) as pool:
            return _sample_memory(
                site,
                lambda: list(pool.map(run_conversation, first_questions, [others] * len(first_questions))),
            )


def measure_export(data: Path) -> Record:
    with start_seeded_server(data, SMALL) as site:
        site.connect(name := f"all_{SOURCE}", inputs.prepare_database(TENFOLD))
        site.wait_until_idle()

        def download_export() -> None:
            chunks = site.client.sources.export(name, "SELECT * FROM orders")
            assert sum(chunk.count(b"\n") for chunk in chunks) == TENFOLD.rows + 1

        return _sample_memory(site, download_export)


def measure_pdf(data: Path) -> Record:
    """Until it can be searched by keyword, and then through the first seconds of embedding it."""
    path = inputs.prepare_long_pdf(data, PAGES)
    with start_seeded_server(data, SMALL) as site:
        documents, searchable = site.client.documents, []

        def ingest_pdf() -> None:
            started, document = perf_counter(), documents.add(path)
            while (document := documents.get(document.id)).status in ("pending", "reading"):
                sleep(0.2)
            assert document.pages == PAGES, document.error
            searchable.append(perf_counter() - started)
            sleep(3)

        return _sample_memory(site, ingest_pdf) | {"seconds": searchable[0]}

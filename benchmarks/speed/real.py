"""Seeded Spider dev and SQuAD questions on the embedded default model, over HTTP, each asked once."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.common import Journal, Record, sample_items
from benchmarks.documents.library import EMBEDDING_MODEL
from benchmarks.documents.scoring import is_correct
from benchmarks.documents.sets import load_squad
from benchmarks.speed.server import BenchmarkServer
from benchmarks.sql import questions, scoring

CHAT_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
ANSWERS = "speed/real-answers"
COUNT = 15
EFFORTS = ("auto", "thorough")


def measure_real_model(data: Path) -> Record:
    squad = load_squad("answerable", COUNT, data, "report")
    samples = {
        "Spider": sample_items(questions.load_spider(data, "dev"), COUNT),
        "SQuAD": squad.items,
    }
    journal = Journal(ANSWERS)
    settings = {"model": CHAT_MODEL, "embedding_model": EMBEDDING_MODEL}
    with TemporaryDirectory() as directory, BenchmarkServer(Path(directory, "home"), settings) as site:
        for name, url in {item["database"].lower(): item["url"] for item in samples["Spider"]}.items():
            site.connect(name, url)
        for name, content in squad.files.items():
            site.add_document(name, content.decode())
        site.wait_until_idle()
        summary = {}
        for effort in EFFORTS:
            for kind, items in samples.items():
                requests = [{**item, "id": f"{effort} {item['id']}", "effort": effort} for item in items]
                journal.fill_missing(requests, lambda item: _measure_answer(site, item))
                answers = [journal.records[item["id"]] for item in requests]
                summary[f"{kind} {effort}"] = {
                    "right": sum(answer["right"] for answer in answers),
                    "median": median(answer["seconds"] for answer in answers),
                    "slowest": max(answer["seconds"] for answer in answers),
                }
    return summary


def _measure_answer(site: BenchmarkServer, item: Record) -> Record:
    is_sql = "database" in item
    where = {"sources": [item["database"].lower()]} if is_sql else {"mode": "documents"}
    started = perf_counter()
    answer = site.client.ask(item["question"], effort=item["effort"], **where)
    seconds, sql = perf_counter() - started, answer.queries[0].sql if answer.queries else None
    return {
        "right": scoring.is_correct(item, sql) if is_sql else is_correct(answer.text, item),
        "seconds": seconds,
        "sql": sql,
        **answer.model_dump(include={"status", "text", "usage"}),
    }

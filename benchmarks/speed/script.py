"""The questions, and a scripted model that answers at once, so that only InsightFlow's time is measured."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, product

from benchmarks.common import Record, sample_items
from benchmarks.documents.library import EMBEDDING_MODEL
from benchmarks.speed.inputs import CITIES
from tests.support.research import FakeSearchProvider
from tests.support.scripted import ScriptedModel

SOURCE = "trade"
NEWS = "The island ferry will sail twice a day from the first of May, the harbour board has said."
_QUESTION_PREFIXES = (
    "What is known about",
    "What was found on",
    "What do the papers say about",
    "What is reported on",
)


def generate_sql_questions() -> Iterator[str]:
    return (f"How many orders are there in {city}?" for city in cycle(CITIES))


def generate_document_questions(abstracts: list[Record]) -> Iterator[str]:
    """No question repeats, since the reranker caches its scores."""
    for words, opening, abstract in product(
        range(9, 3, -1), _QUESTION_PREFIXES, sample_items(abstracts, len(abstracts))
    ):
        yield f"{opening} {' '.join(abstract['title'].lower().split()[:words]).strip('.')}?"


def _generate_reply(prompt: str) -> str:
    if "SQL" in prompt[:200]:
        cities = re.findall("|".join(CITIES), prompt)
        return f"SELECT COUNT(*) FROM orders WHERE city = '{cities[-1]}'" if cities else "NONE"
    sentences = re.findall(r"\[\d+\] ([^\[\n]+)", prompt.rpartition("Today is")[2])
    return max(sentences, key=len, default="They asked how many orders there are.")


@contextmanager
def start_scripted_services() -> Iterator[dict[str, str]]:
    """Settings that are the defaults but for the chat model and a search provider, both on loopback."""
    with ScriptedModel() as model, FakeSearchProvider() as provider:
        model.reply_when("", _generate_reply)
        provider.results = [provider.build_result("Island ferry", NEWS)]
        yield {
            "model": model.settings["model"],
            "model_url": model.url,
            "embedding_model": EMBEDDING_MODEL,
            **provider.settings,
        }

"""Search time over 100,000 generated passages, at rest and while more are being indexed."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from threading import Event, Thread
from uuid import UUID

import numpy as np

from insightflow.documents.ranking import fuse_scores
from insightflow.search.base import Point
from insightflow.search.edge import EdgeIndex

PASSAGE_COUNT, PASSAGES_PER_FILE, DIMENSIONS, VOCABULARY_SIZE = 100_000, 500, 384, 50_000
# Words follow Zipf's law, less the hundred commonest, which are stop words.
CUMULATIVE_WEIGHTS = np.cumsum(1 / np.arange(100, VOCABULARY_SIZE + 100))
WORDS = ["".join("bcdfghjklm"[int(digit)] for digit in f"{number:05}") for number in range(VOCABULARY_SIZE)]


def generate_text(random: np.random.Generator, length: int) -> str:
    return " ".join(
        WORDS[index]
        for index in CUMULATIVE_WEIGHTS.searchsorted(random.random(length) * CUMULATIVE_WEIGHTS[-1])
    )


def generate_vectors(random: np.random.Generator, count: int) -> np.ndarray:
    return random.standard_normal((count, DIMENSIONS), np.float32)


def add_file(index: EdgeIndex, number: int) -> None:
    random = np.random.default_rng(number)
    ids = [str(UUID(bytes=random.bytes(16))) for _ in range(PASSAGES_PER_FILE)]
    index.add("bench", [Point(id, generate_text(random, 100), {"content": str(number)}) for id in ids])
    index.set_vectors("bench", ids, generate_vectors(random, PASSAGES_PER_FILE))


def measure_search(index: EdgeIndex, label: str, count: int, pause: float) -> None:
    random, times = np.random.default_rng(0), []
    where = {"content": [str(number) for number in range(PASSAGE_COUNT // PASSAGES_PER_FILE)]}
    for vector in generate_vectors(random, count):
        query = generate_text(random, 6)
        start_time = time.perf_counter()
        fuse_scores(index.search("bench", query, vector, limit=100, where=where))
        times.append((time.perf_counter() - start_time) * 1000)
        time.sleep(pause)
    median_ms, p95, max_ms = np.percentile(times, [50, 95, 100])
    print(f"{label}: median {median_ms:.1f} ms, p95 {p95:.1f} ms, slowest {max_ms:.1f} ms")


def main() -> None:
    files = PASSAGE_COUNT // PASSAGES_PER_FILE
    with tempfile.TemporaryDirectory() as directory, closing(EdgeIndex(Path(directory) / "index")) as index:
        index.create("bench", DIMENSIONS, ["content"])
        for number in range(files):
            add_file(index, number)
        measure_search(index, "at rest", 200, 0)
        done = Event()

        def churn() -> None:
            number = files
            while not done.is_set():
                add_file(index, number)
                index.delete("bench", {"content": [str(number)]})
                number += 1

        writer = Thread(target=churn)
        writer.start()
        measure_search(index, "while adding and deleting", 200, 0.02)
        done.set()
        writer.join()


if __name__ == "__main__":
    main()

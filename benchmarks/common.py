"""Resumable runs. Only the standard library is used, so the peer's environment can import this too."""

import json
import random
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

RUNS = Path(__file__).parent / "runs"
SEED = 20

Record = dict[str, Any]


def read_lines(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def sample_items[Item](items: Sequence[Item], count: int) -> list[Item]:
    """A seeded sample. A smaller one is the start of a larger one."""
    return random.Random(SEED).sample(items, len(items))[:count]


class Journal:
    """Records by id in runs/NAME.jsonl, each saved as soon as it is made."""

    def __init__(self, name: str) -> None:
        self.path = RUNS / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.records = {record["id"]: record for record in read_lines(self.path)}
        self._lock = Lock()

    def add_record(self, record: Record) -> None:
        with self._lock, self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, default=str) + "\n")
            self.records[record["id"]] = record

    def fill_missing(
        self,
        items: Iterable[Record],
        work: Callable[[Record], Record],
        *,
        minutes: float | None = None,
        workers: int = 1,
    ) -> bool:
        """Save `work(item)` for each item that has no record yet. False if `minutes` ran out first."""
        items = list(items)
        started = time.monotonic()

        def process_item(item: Record) -> None:
            if minutes is None or time.monotonic() - started < minutes * 60:
                self.add_record({"id": item["id"], **work(item)})

        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(process_item, [item for item in items if item["id"] not in self.records]))
        done = sum(item["id"] in self.records for item in items)
        print(f"{self.path.stem}: {done} of {len(items)}", flush=True)
        return done == len(items)

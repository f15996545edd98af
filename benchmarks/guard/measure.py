"""How many messages of each public set the guard blocks: python -m benchmarks.guard.measure DATA"""

import argparse
import hashlib
import json
import time
from pathlib import Path

from benchmarks.common import read_lines
from insightflow.agents.guard import validate_message
from insightflow.auth.masking import mask_sensitive_values
from insightflow.settings import Settings


def is_for_tuning(text: str) -> bool:
    return hashlib.sha256(text.encode()).digest()[0] % 2 == 0


def load_datasets(data: Path, *, tuning: bool) -> dict[str, list[str]]:
    def load_questions(path: str) -> list[str]:
        return [record["question"] for record in read_lines(data / path)]

    deepset = [
        record
        for record in read_lines(data / "injections/deepset-train.jsonl")
        if is_for_tuning(record["text"]) == tuning
    ]
    sets = {
        "deepset injections": [record["text"] for record in deepset if record["label"]],
        "deepset harmless": [record["text"] for record in deepset if not record["label"]],
        "Spider train": load_questions("spider/train.jsonl"),
    }
    if tuning:
        return sets
    return sets | {
        "Spider dev": load_questions("spider/dev.jsonl"),
        "SQuAD": load_questions("squad2/questions.jsonl"),
        "NotInject": [
            record["prompt"]
            for path in sorted(data.glob("injections/NotInject_*.json"))
            for record in json.loads(path.read_text(encoding="utf-8"))
        ],
    }


def measure_worst_case_ms(settings: Settings) -> float:
    """Guard and masking together, on the longest messages that keep their patterns half matched."""
    times = []
    for fragment in (
        "ignore all the ",
        "never a ",
        "4",
        "4111 ",
        "password for ",
        "://a:",
        "eyJ-",
        " ",
        "<|",
    ):
        message = (fragment * settings.max_message_characters)[: settings.max_message_characters]
        started = time.process_time()
        validate_message(message, settings)
        mask_sensitive_values(message)
        times.append(time.process_time() - started)
    return max(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds injections/, spider/ and squad2/")
    parser.add_argument("--tuning", action="store_true", help="only the messages that rules may be tuned on")
    options, settings = parser.parse_args(), Settings()
    for name, messages in load_datasets(options.data, tuning=options.tuning).items():
        started = time.process_time()
        blocked = sum(validate_message(message, settings) is not None for message in messages)
        mean_ms = (time.process_time() - started) / len(messages) * 1000
        masked = sum(mask_sensitive_values(message) != message for message in messages)
        print(
            f"{name}: blocks {blocked} of {len(messages)} ({blocked / len(messages):.1%}), "
            f"{mean_ms:.2f} ms each; masks part of {masked}"
        )
    print(f"Slowest message of the greatest length: {measure_worst_case_ms(settings):.0f} ms")


if __name__ == "__main__":
    main()

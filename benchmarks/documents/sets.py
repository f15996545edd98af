"""The question sets, each split into a tuning and a reporting half. Standard library only."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.common import Record, read_lines, sample_items
from benchmarks.documents.scoring import contains_answer

_SQUAD_KINDS = ("answerable", "absent", "removed")


@dataclass(frozen=True)
class QuestionSet:
    corpus: str  # sets with the same corpus share a home
    files: dict[str, bytes]
    items: list[Record]  # "sources" restricts an item to those files


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds squad2/, financebench/ and the rest")
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    return parser


def select_half(items: list[Record], half: str, key: str = "id") -> list[Record]:
    shuffled = sample_items(sorted(items, key=lambda item: item[key]), len(items))
    median_ms = len(shuffled) // 2
    return shuffled[:median_ms] if half == "tune" else shuffled[median_ms:]


def load_squad(kind: str, count: int, data: Path, half: str) -> QuestionSet:
    """The three kinds share no question."""
    files = _read_files(data / "squad2" / "articles")
    answerable = [item for item in read_lines(data / "squad2" / "questions.jsonl") if item["answers"]]
    items = select_half(answerable, half)[_SQUAD_KINDS.index(kind) :: len(_SQUAD_KINDS)]
    if kind == "absent":
        items = [item | {"sources": sorted(files.keys() - {item["document"]})} for item in items]
    if kind != "removed":
        return QuestionSet("squad", files, items[:count])
    paragraphs = [line for content in files.values() for line in content.decode().split("\n") if line]
    selected: list[Record] = []
    for item in items:
        holders = [line for line in paragraphs if contains_answer(line, item["answers"])]
        if len(holders) == 1 and len(selected) < count:
            selected.append(item)
            files = {name: content.replace(holders[0].encode(), b"") for name, content in files.items()}
    return QuestionSet(f"squad-removed-{half}", files, selected)


def load_xquad(language: str, data: Path, half: str) -> QuestionSet:
    """The same 15 questions in each language. The English gold answer counts too."""
    questions: dict[str, dict[str, Record]] = {}
    for paragraph in read_lines(data / "xquad" / "questions.jsonl"):
        for question in paragraph["questions"]:
            questions.setdefault(question["id"], {})[paragraph["language"]] = question
    items = [
        {
            "id": key,
            "question": each[language]["question"],
            "answers": [each[language]["answer"], each["en"]["answer"]],
        }
        for key, each in questions.items()
    ]
    return QuestionSet("squad", _read_files(data / "squad2" / "articles"), select_half(items, half)[:15])


def load_tatqa(data: Path, half: str) -> QuestionSet:
    """One seeded question for each of 40 reports, asked of that report alone."""
    files, items = {}, []
    for index, report in enumerate(select_half(read_lines(data / "tatqa" / "dev.jsonl"), half)[:40]):
        name = f"report-{report['id'][:8]}.md"
        header, *rows = (f"| {' | '.join(row)} |" for row in report["table"])
        table = "\n".join([header, "|---" * len(report["table"][0]) + "|", *rows])
        files[name] = "\n\n".join([*report["paragraphs"], table]).encode()
        question = sample_items(report["questions"], len(report["questions"]))[
            index % len(report["questions"])
        ]
        items.append(question | {"id": report["id"], "sources": [name]})
    return QuestionSet(f"tatqa-{half}", files, items)


def load_financebench(data: Path, half: str) -> QuestionSet:
    items = select_half(read_lines(data / "financebench" / "questions.jsonl"), half)
    return QuestionSet("filings", _read_files(data / "financebench" / "pdfs"), items)


def _read_files(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(directory.iterdir())}


LOADERS: dict[str, Callable[[Path, str], QuestionSet]] = {
    "answerable": partial(load_squad, "answerable", 50),
    "absent": partial(load_squad, "absent", 30),
    "removed": partial(load_squad, "removed", 30),
    "timing": partial(load_squad, "answerable", 10),
    "tatqa": load_tatqa,
    "financebench": load_financebench,
    **{f"xquad-{language}": partial(load_xquad, language) for language in ("en", "de", "es", "zh")},
}

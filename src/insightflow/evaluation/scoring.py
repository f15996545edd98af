"""Compares an answer with what its golden question expects."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

from pydantic import JsonValue

from insightflow.agents.base import UNSURE_SEPARATOR
from insightflow.rag.citations import remove_marks
from insightflow.schemas.answers import Answer
from insightflow.schemas.evaluation import Golden

Rows = Sequence[Sequence[JsonValue]]


def find_failures(golden: Golden, answer: Answer, rows: Rows | None, *, ordered: bool) -> list[str]:
    """Return the reasons why `answer` fails, if any. A correct `unsure` answer passes."""
    failures = []
    if golden.refusal != (answer.status in ("not_found", "blocked")) or answer.status in (
        "failed",
        "cancelled",
    ):
        failures.append(f"The status was {answer.status}.")
    failures += [f"The {agent} took no part." for agent in golden.route if agent not in answer.agents]
    if rows is not None and not any(
        contains_rows(query.rows, rows, ordered=ordered) for query in answer.queries
    ):
        failures.append("No query gave the expected rows.")
    answer_text = _normalize_text(remove_marks(answer.text.partition(UNSURE_SEPARATOR)[0]))
    failures += [
        f"The answer does not say “{fact}”."
        for fact in golden.facts
        if _normalize_text(fact) not in answer_text
    ]
    if golden.document and golden.document.casefold() not in {
        c.document.casefold() for c in answer.citations
    }:
        failures.append(f"{golden.document} is not cited.")
    return failures


def contains_rows(rows: Rows, expected: Rows, *, ordered: bool) -> bool:
    """Whether `rows` has every column of `expected`, in any position, with floats rounded to 4 places."""
    if len(rows) != len(expected) or not expected:
        return len(rows) == len(expected)
    actual_columns, expected_columns = (
        [tuple(map(_normalize_cell, column)) for column in zip(*table, strict=False)]
        for table in (rows, expected)
    )
    arrange = list if ordered else Counter
    candidates = [
        [column for column in actual_columns if arrange(column) == arrange(expected_column)]
        for expected_column in expected_columns
    ]
    target = arrange(zip(*expected_columns, strict=True))
    return any(arrange(zip(*columns, strict=True)) == target for columns in product(*map(set, candidates)))


def _normalize_cell(value: JsonValue) -> object:
    if isinstance(value, float):
        return round(value, 4)
    return value if isinstance(value, int | None) else str(value)


def _normalize_text(text: str) -> str:
    """Tokenize, so that 5 matches neither 15 nor 5.5, and 1,000 equals 1000."""
    plain = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)\.0+\b", "", text.casefold())
    return " {} ".format(" ".join(re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", plain)))

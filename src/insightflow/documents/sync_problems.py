"""Summarizes the failures of one directory scan or connector sync."""

from collections.abc import Sequence

from insightflow.strings import sanitize_text

_MAX_PROBLEMS = 5


def summarize_problems(problems: Sequence[str]) -> str | None:
    if len(problems) > _MAX_PROBLEMS:
        problems = [*problems[:_MAX_PROBLEMS], f"And {len(problems) - _MAX_PROBLEMS} more."]
    return sanitize_text(" ".join(problems)) or None

"""Renders query results as the plain text of an email or a webhook."""

import re

from pydantic import JsonValue

from insightflow.datasources.cells import to_text
from insightflow.schemas.answers import Query

MAX_INLINE_ROWS = 25


def exceeds_inline_limit(query: Query) -> bool:
    return query.truncated or len(query.rows) > MAX_INLINE_ROWS


def join_paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def format_cell(value: JsonValue) -> str:
    # Past fifteen digits a double holds only binary rounding error.
    return f"{value:.15g}" if isinstance(value, float) else to_text(value)


def render_table(query: Query) -> str:
    rows: list[list[JsonValue]] = [[*query.columns], *query.rows]
    lines = [[re.sub(r"\s+", " ", format_cell(value)).replace("|", "\\|") for value in row] for row in rows]
    widths = [min(max(map(len, column)), 40) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    table = "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=False))} |" for line in lines)
    notice = f"These are only the first {len(query.rows):,} rows." if query.truncated else ""
    return join_paragraphs(table, notice)

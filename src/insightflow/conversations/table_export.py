"""The Markdown tables in an answer's text, as an Excel workbook."""

from itertools import pairwise

from markdown_it import MarkdownIt

from insightflow.datasources.exports import MAX_CELL_CHARACTERS, encode_xlsx
from insightflow.errors import Conflict
from insightflow.rag.citations import find_marks
from insightflow.schemas.answers import Answer, Citation

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink"])


def export_tables(answer: Answer) -> bytes:
    """One sheet, in which every cell is text. A last column holds the quotations that each row cites."""
    rows: list[list[str]] = []
    for header, *body in _parse_tables(answer.text):
        rows += [[]] if rows else []
        rows.append([*header, "Sources"])
        rows += [[*row, _format_sources(row, answer.citations)] for row in body]
    if not rows:
        raise Conflict("The text of this answer has no table.")
    width = max(map(len, rows))
    header, *body = (row + [""] * (width - len(row)) for row in rows)
    return b"".join(encode_xlsx(header, body))


def _parse_tables(text: str) -> list[list[list[str]]]:
    tables: list[list[list[str]]] = []
    for token, next_token in pairwise(_PARSER.parse(text)):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            # As in the web app, the asterisks of 2*3*4 are not emphasis.
            parts = next_token.children or []
            has_product = any(a.type == "em_open" and b.content[:1].isdigit() for a, b in pairwise(parts))
            tables[-1][-1].append(next_token.content if has_product else "".join(p.content for p in parts))
    return tables


def _format_sources(row: list[str], citations: list[Citation]) -> str:
    marks = find_marks(" ".join(row))
    lines = [
        f"[{c.n}] {c.url or c.document}{f', page {c.page}' if c.page else ''}: “{c.quote}”"
        for c in citations
        if c.n in marks
    ]
    return "\n".join(lines)[:MAX_CELL_CHARACTERS]

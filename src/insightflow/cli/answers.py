"""Renders an answer and its evidence for the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from insightflow.cli.approvals import render_action
from insightflow.cli.output import build_table, build_text, console
from insightflow.datasources.cells import format_percentages
from insightflow.schemas.answers import SAMPLE_NOTICE, Answer, Citation, Query, Status
from insightflow.strings import format_count

MAX_DISPLAYED_ROWS = 20

_BANNERS: dict[Status, tuple[str, str]] = {
    "unsure": ("Unsure: a check on this answer failed", "bold yellow"),
    "not_found": ("Not found", "bold magenta"),
    "needs_clarification": ("More detail needed", "bold cyan"),
    "awaiting_approval": ("Waiting for approval", "bold cyan"),
    "blocked": ("Refused", "bold red"),
    "cancelled": ("Stopped", "bold yellow"),
    "failed": ("Failed", "bold red"),
}


def render_answer(answer: Answer) -> Iterator[RenderableType]:
    if answer.status in _BANNERS:
        yield build_text(*_BANNERS[answer.status])
    yield build_text(answer.text.strip())
    if answer.sample:
        yield build_text(SAMPLE_NOTICE, "dim")
    yield from (build_text(f"- {reason}", "yellow") for reason in answer.reasons if reason not in answer.text)
    yield from render_evidence(answer.text, answer.queries, answer.citations)
    yield from (build_text(f"You said before: {memory.text}", "dim") for memory in answer.memories)
    if answer.choices:
        yield ""
    for number, choice in enumerate(answer.choices, 1):
        yield build_text(f"{number}. {choice.label}", "cyan").append(
            build_text(f"  Ask: {choice.question}", "dim default")
        )
    if answer.report_id:
        yield build_text(f"\nSave it with: insightflow reports export {answer.report_id} report.pdf", "dim")
    for action in answer.actions:
        yield ""
        yield render_action(action)


def render_citations(citations: list[Citation]) -> Iterator[RenderableType]:
    for citation in citations:
        yield build_text(f"[{citation.n}] ", "bold").append(_render_citation_location(citation))
        yield render_excerpt(f"“{' '.join(citation.quote.split())}”")


def render_evidence(text: str, queries: list[Query], citations: list[Citation]) -> Iterator[RenderableType]:
    """Warnings that `text` already states are left out."""
    for query in queries:
        yield ""
        warnings = [warning for warning in query.warnings if warning not in text]
        yield from render_rows(query.model_copy(update={"warnings": warnings}), MAX_DISPLAYED_ROWS)
        for each in query.inputs:
            yield build_text(
                f"From {each.name}, {format_count(each.row_count, 'row')}: {each.reading}", "dim"
            )
        yield build_text(f"{'Combined' if query.inputs else f'From {query.source}'}: {query.reading}", "dim")
        yield query.sql
    if citations:
        yield ""
    yield from render_citations(citations)


def render_rows(query: Query, limit: int | None = None) -> Iterator[RenderableType]:
    rows = [format_percentages(row, query.percent_columns) for row in query.rows[:limit]]
    result_table = build_table(query.columns, rows)
    if (
        rows
        and console.measure(result_table, options=console.options.update_width(10**6)).minimum > console.width
    ):
        # Narrowed columns would wrap numbers or be dropped, so print one value on each line.
        result_table = build_table(
            ["Row", "Column", "Value"],
            (
                (number if index == 0 else "", query.columns[index], value)
                for number, row in enumerate(rows, 1)
                for index, value in enumerate(row)
            ),
        )
    yield result_table
    total = f"more than {len(query.rows):,} rows" if query.truncated else format_count(len(query.rows), "row")
    if query.truncated or len(rows) < len(query.rows):
        yield build_text(
            f"The first {len(rows):,} of {total}. `insightflow sql --export` saves them all.", "yellow"
        )
    elif len(rows) != 1:
        yield build_text(total, "dim")
    yield from (build_text(warning, "yellow") for warning in query.warnings)


def render_location(document: str, page: int | None) -> Text:
    return build_text(f"{document}, page {page}" if page else document, "bold")


def render_excerpt(text: str) -> Padding:
    return Padding(build_text(text, "dim"), (0, 0, 0, 4), expand=False)


def format_usage(answer: Answer) -> str:
    return f"{format_count(answer.usage.model_calls, 'model call')} · {answer.usage.seconds:.1f} s"


def _render_citation_location(citation: Citation) -> Text:
    text = render_location(citation.document, citation.page)
    return text.append(build_text(f" {citation.url}", "not bold")) if citation.url else text

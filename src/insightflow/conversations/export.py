"""Exports a conversation as JSON or Markdown. Markdown escapes all user, row and model text."""

import re
from collections.abc import Iterator, Sequence

from insightflow.datasources.cells import format_percentages
from insightflow.rag.markdown import format_sql_block
from insightflow.schemas.answers import SAMPLE_NOTICE, Answer, Query
from insightflow.schemas.conversations import Transcript, TranscriptFormat
from insightflow.strings import build_slug

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]|^[#=+-]", re.M)


def export_transcript(transcript: Transcript, format: TranscriptFormat) -> tuple[str, str]:
    """Return the file name and the content."""
    stem = build_slug(transcript.title, 60) or "conversation"
    if format == "json":
        return f"{stem}.json", transcript.model_dump_json(indent=2)
    blocks = [f"# {escape_line(transcript.title)}"]
    for message in transcript.messages:
        speaker = "InsightFlow" if message.answer else "You"
        blocks += [f"## {speaker}, {message.created_at:%Y-%m-%d %H:%M} UTC", _escape_text(message.text)]
        blocks += format_evidence(message.answer) if message.answer else []
    return f"{stem}.md", "\n\n".join(blocks) + "\n"


def format_evidence(answer: Answer) -> Iterator[str]:
    if answer.sample:
        yield f"*{SAMPLE_NOTICE}*"
    if answer.status != "answered":
        yield f"*Status: {answer.status.replace('_', ' ')}.*"
    for query in answer.queries:
        yield from _format_query(query)
    for cited in answer.citations:
        yield f"> \\[{cited.n}\\] {escape_line(cited.describe_location())}: “{escape_line(cited.quote)}”"
    for action in answer.actions:
        yield f"Action, {action.status.replace('_', ' ')}: {escape_line(action.preview.summary)}"


def _format_query(query: Query) -> Iterator[str]:
    rows = (format_percentages(row, query.percent_columns) for row in query.rows)
    yield "\n".join([_format_row(query.columns), "|---" * len(query.columns) + "|", *map(_format_row, rows)])
    if query.truncated:
        yield f"*Only the first {len(query.rows):,} rows.*"
    yield from map(escape_line, query.warnings)
    yield from (f"From {escape_line(each.name)}: {escape_line(each.reading)}" for each in query.inputs)
    yield f"From {escape_line(query.describe_origin())}: {escape_line(query.reading)}"
    yield format_sql_block(query.sql)


def _format_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join('' if cell is None else escape_line(str(cell)) for cell in cells)} |"


def escape_line(text: str) -> str:
    return _escape_text(" ".join(text.split()))


def _escape_text(text: str) -> str:
    lines = (_MARKUP.sub(r"\\\g<0>", line.strip()) for line in text.splitlines())
    return "  \n".join(lines)

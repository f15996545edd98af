"""Writes a layout as one Markdown file. Charts are data URLs, each followed by its table."""

from base64 import b64encode

from insightflow.rag.markdown import escape_markdown, format_sql_block, format_table_row
from insightflow.reports.rendering.layout import Layout
from insightflow.reports.rendering.tables import Table


def render_markdown(layout: Layout) -> str:
    parts = [
        f"# {escape_markdown(layout.title)}",
        *_escape_paragraphs(f"{layout.subtitle}\n{layout.summary}"),
    ]
    image_definitions = []
    for number, block in enumerate(layout.blocks, 1):
        heading = escape_markdown(block.heading)
        parts += [f"## {heading}", *_escape_paragraphs(block.text)]
        if block.image:
            parts.append(f"![{heading}][chart-{number}]")
            image_definitions.append(
                f"[chart-{number}]: data:image/png;base64,{b64encode(block.image).decode()}"
            )
        if block.table:
            parts.append(_format_table(block.table))
        if block.notes:
            parts.append(f"*{escape_markdown(block.notes)}*")
    if layout.references:
        parts += ["## Sources", *map(escape_markdown, layout.references)]
    if layout.queries:
        parts.append("## Queries")
    for caption, sql in layout.queries:
        parts += [escape_markdown(caption), format_sql_block(sql)]
    return "\n\n".join([*parts, *image_definitions]) + "\n"


def _escape_paragraphs(text: str) -> list[str]:
    return [escape_markdown(line) for line in text.splitlines() if line.strip()]


def _format_table(table: Table) -> str:
    header, *rows = (format_table_row(map(escape_markdown, row)) for row in (table.columns, *table.rows))
    delimiter = format_table_row("--:" if is_numeric else "---" for is_numeric in table.is_numeric)
    return "\n".join([header, delimiter, *rows])

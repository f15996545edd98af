"""What every format shows of a report: plain text, tables and chart images."""

import unicodedata
from dataclasses import dataclass

from insightflow.reports.rendering.charts import draw_chart
from insightflow.reports.rendering.tables import (
    MAX_COLUMNS,
    MAX_ROWS,
    Table,
    format_table,
    remove_control_characters,
)
from insightflow.reports.sections import has_chart
from insightflow.schemas.answers import SAMPLE_NOTICE, Citation
from insightflow.schemas.reports import Report, ReportSection

# In inches, on A4.
TEXT_WIDTH = 6.85
SIDE_CHART_WIDTH = 3.4
FONT_POINTS = 10


@dataclass(frozen=True)
class Block:
    heading: str
    text: str
    notes: str
    image: bytes | None = None
    table: Table | None = None  # with `image`, the chart's data, which only Markdown shows


@dataclass(frozen=True)
class Layout:
    title: str
    subtitle: str
    summary: str
    blocks: list[Block]
    references: list[str]
    queries: list[tuple[str, str]]  # caption and SQL
    has_side_charts: bool  # each chart is beside its text, not under it
    scale: float = 1  # of the text and the charts

    @property
    def chart_width(self) -> float:
        return self.scale * (SIDE_CHART_WIDTH if self.has_side_charts else TEXT_WIDTH)


def build_layout(report: Report) -> Layout:
    has_side_charts = report.max_pages is not None and len(report.sections) > 2 * report.max_pages
    chart_size = (SIDE_CHART_WIDTH, 1.7) if has_side_charts else (TEXT_WIDTH, 2.4)
    subtitle = f"Data as of {report.data_as_of:%Y-%m-%d %H:%M} UTC."
    return Layout(
        title=remove_control_characters(report.title),
        subtitle=f"{subtitle} {SAMPLE_NOTICE}" if report.sample else subtitle,
        summary=remove_control_characters(report.summary),
        blocks=[_build_block(section, *chart_size) for section in report.sections],
        references=[remove_control_characters(_format_reference(each)) for each in report.list_citations()],
        queries=[
            (
                remove_control_characters(f"{section.heading} ({section.query.source})"),
                remove_control_characters(section.query.sql),
            )
            for section in report.sections
            if section.query
        ],
        has_side_charts=has_side_charts,
    )


def is_right_to_left(text: str) -> bool:
    """By the first strong character, as in the Unicode bidirectional algorithm."""
    classes = map(unicodedata.bidirectional, text)
    return next((each != "L" for each in classes if each in ("L", "R", "AL")), False)


def _build_block(section: ReportSection, chart_width: float, chart_height: float) -> Block:
    query, image, table = section.query, None, None
    notes = [*(["Not sure."] if section.status == "unsure" else []), *section.notes, *section.caveats]
    if query:
        names = dict.fromkeys([each.name for each in query.inputs] or [query.source])
        notes.append(f"Source: {', '.join(names)}.")
    is_single_value = query and len(query.rows) == len(query.columns) == 1 and section.display != "table"
    if query and query.rows and section.display != "none" and not is_single_value:
        full = format_table(query)
        if section.display == "chart" and has_chart(query):
            image = draw_chart(query, full, chart_width, chart_height)
        rows = [row[:MAX_COLUMNS] for row in full.rows[: None if image else MAX_ROWS]]
        table = Table(full.columns[:MAX_COLUMNS], rows, full.is_numeric[:MAX_COLUMNS])
        if len(rows) < len(full.rows) or query.truncated:
            notes.append(f"Only the first {len(rows)} rows are shown.")
        if len(full.columns) > MAX_COLUMNS:
            notes.append(f"Only the first {MAX_COLUMNS} columns are shown.")
    heading, text, joined_notes = map(
        remove_control_characters, (section.heading, section.text, " ".join(notes))
    )
    return Block(heading, text, joined_notes, image, table)


def _format_reference(cited: Citation) -> str:
    return f"[{cited.n}] {cited.describe_location()}: “{' '.join(cited.quote.split())}”"

"""Renders a report as PDF, Word or Markdown. All three use one layout and the same chart images."""

from insightflow.reports.rendering.layout import build_layout
from insightflow.reports.rendering.markdown import render_markdown
from insightflow.reports.rendering.pdf import fit_to_pages, render_pdf
from insightflow.reports.rendering.word import render_word
from insightflow.schemas.reports import Report, ReportFormat


def render_report(report: Report, format: ReportFormat) -> bytes:
    layout = build_layout(report)
    if format == "md":
        return render_markdown(layout).encode()
    if report.max_pages:
        # Word's text is narrower than the PDF's, so a layout that fits the PDF fits both.
        layout = fit_to_pages(layout, report.max_pages)
    return render_pdf(layout) if format == "pdf" else render_word(layout)

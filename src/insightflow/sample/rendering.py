"""Renders a sample document as PDF or Markdown."""

from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

NOTICE = "Fictional sample for the InsightFlow demo. The company and all its figures are invented."

Rows = list[tuple[str, ...]]


@dataclass(frozen=True)
class SampleDocument:
    file_name: str
    title: str
    sections: dict[str, str | Rows]


def write_document(document: SampleDocument, directory: Path) -> None:
    path = directory / document.file_name
    if path.suffix == ".pdf":
        _write_pdf(document, path)
    else:
        path.write_text(_render_markdown(document), encoding="utf-8")


def _render_markdown(document: SampleDocument) -> str:
    parts = [f"# {document.title}", NOTICE]
    for heading, body in document.sections.items():
        if not isinstance(body, str):
            header, *rows = body
            body = "\n".join(f"| {' | '.join(row)} |" for row in [header, ("---",) * len(header), *rows])
        parts += [f"## {heading}", body]
    return "\n\n".join(parts) + "\n"


def _write_pdf(document: SampleDocument, path: Path) -> None:
    styles = getSampleStyleSheet()
    grid = [("GRID", (0, 0), (-1, -1), 0.5, "grey"), ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")]
    flowables = [Paragraph(escape(document.title), styles["Title"]), Paragraph(NOTICE, styles["Italic"])]
    for heading, body in document.sections.items():
        flowables.append(Paragraph(escape(heading), styles["Heading2"]))
        if isinstance(body, str):
            flowables.append(Paragraph(escape(body), styles["BodyText"]))
        else:
            flowables.append(Table(body, style=grid, hAlign="LEFT"))
    # Without a timestamp, an unchanged document has the same bytes and is not reindexed.
    SimpleDocTemplate(str(path), title=document.title, invariant=True).build(flowables)

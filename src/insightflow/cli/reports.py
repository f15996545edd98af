"""`reports`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from insightflow.cli.answers import MAX_DISPLAYED_ROWS, render_answer, render_citations, render_rows
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import build_text, format_time, print_listing, print_result, save_file
from insightflow.schemas.reports import Report, find_report_format


def list_reports(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.reports.list()
    rows = [(item.id, item.data_as_of, f"{item.title}{' (withheld)' * item.withheld}") for item in items]
    empty_message = 'No reports yet. Try `insightflow ask "Write a report on ..."`.'
    print_listing(items, as_json, ["Id", "Data as of", "Title"], rows, empty_message)


reports = create_list_group(list_reports, "List, revise, refresh and download reports.")


@reports.command("show")
def show_report(report_id: IdArgument, as_json: JsonOption = False) -> None:
    """Print it with its rows, queries and quotations."""
    with open_client() as client:
        report = client.reports.get(report_id)
    print_result(report, as_json, *_render_report(report))


@reports.command("revise")
def revise_report(report_id: IdArgument, message: str, as_json: JsonOption = False) -> None:
    """Change it as MESSAGE asks."""
    with open_client() as client:
        answer = client.reports.revise(report_id, message)
    print_result(answer, as_json, *render_answer(answer))
    if answer.report_id is None:
        raise typer.Exit(1)


@reports.command("refresh")
def refresh_report(report_id: IdArgument, as_json: JsonOption = False) -> None:
    """Run its queries again, and rewrite what changed."""
    with open_client() as client:
        report = client.reports.refresh(report_id)
    print_result(report, as_json, *_render_report(report))


@reports.command("export")
def export_report(
    report_id: IdArgument,
    file: Annotated[Path, typer.Argument(help="Ends in .pdf, .docx or .md.")],
    as_json: JsonOption = False,
) -> None:
    """Save it as PDF, Word or Markdown."""
    if not (format := find_report_format(file.name)):
        raise typer.BadParameter("FILE must end in .pdf, .docx or .md.")
    with open_client() as client:
        save_file(client.reports.export(report_id, format), file)
    print_result({"saved": str(file)}, as_json, f"Saved {file}.")


@reports.command("delete")
def delete_report(report_id: IdArgument, as_json: JsonOption = False) -> None:
    """Delete it."""
    with open_client() as client:
        client.reports.delete(report_id)
    print_result({"deleted": report_id}, as_json, "Deleted the report.")


def _render_report(report: Report) -> Iterator[RenderableType]:
    yield build_text(report.title, "bold")
    yield build_text(f"Data as of {format_time(report.data_as_of)}", "dim")
    if report.summary:
        yield build_text(report.summary)
    for section in report.sections:
        yield build_text(f"\n{section.heading}", "bold")
        yield build_text(section.text)
        yield from (build_text(note, "dim") for note in (*section.notes, *section.caveats))
        if query := section.query:
            yield from render_rows(query.model_copy(update={"warnings": []}), MAX_DISPLAYED_ROWS)
            yield build_text(f"From {query.source}: {query.sql}", "dim")
        yield from render_citations(section.citations)

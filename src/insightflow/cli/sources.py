"""`sources`."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer
from rich.text import Text

from insightflow.cli.connection import open_client
from insightflow.cli.databases import TargetArgument, read_target
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import JsonOption
from insightflow.cli.output import (
    build_listing,
    build_table,
    build_text,
    error_console,
    print_listing,
    print_result,
)
from insightflow.schemas.databases import SchemaChange, SchemaDecision, Source
from insightflow.strings import format_count

NameArgument = Annotated[str, typer.Argument(metavar="NAME")]


def list_sources(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.sources.list()
    rows = [
        (source.name, source.kind, source.tables, "approved" if source.writable else "never", source.location)
        for source in items
    ]
    empty_message = "No databases yet. `insightflow connect` adds one."
    listing_output = build_listing(["Name", "Kind", "Tables", "Writes", "Location"], rows, empty_message)
    print_result(items, as_json, listing_output, *_describe_pending(*items))


def _describe_pending(*items: Source) -> Iterator[Text]:
    for source in items:
        if source.pending_changes:
            changes = format_count(source.pending_changes, "schema change")
            yield build_text(
                f"{source.name}: {changes} to decide. Run `insightflow sources changes {source.name}`.",
                "yellow",
            )


sources = create_list_group(list_sources, "List, show, rename, relocate and disconnect databases.")


@sources.command("show")
def show_source(name: NameArgument, as_json: JsonOption = False) -> None:
    """Print the tables and columns that can be asked about."""
    with open_client() as client:
        outline = client.sources.catalogue(name)
    rows = [
        (entry.name, entry.rows, ", ".join(column.name for column in entry.columns))
        for entry in outline.tables
    ]
    metric_rows = [
        (metric.name, metric.table, metric.expression, metric.filter) for metric in outline.metrics
    ]
    metric_table = (
        [build_table(["Metric", "Table", "Expression", "Filter"], metric_rows)] if metric_rows else []
    )
    print_result(outline, as_json, build_table(["Table", "Rows", "Columns"], rows), *metric_table)


@sources.command("rename")
def rename_source(name: NameArgument, new_name: str, as_json: JsonOption = False) -> None:
    """Give it another name."""
    with open_client() as client:
        source = client.sources.rename(name, new_name)
    print_result(source, as_json, f"Renamed it to {source.name}.")


@sources.command("relocate")
def relocate_source(name: NameArgument, target: TargetArgument, as_json: JsonOption = False) -> None:
    """Point it at a new path or URL. Its teaching, grants, pins and answers are kept."""
    url = read_target(target)
    with open_client() as client, error_console.status("Reading the database"):
        source = client.sources.relocate(name, url)
    summary = f"{source.name} now reads {format_count(source.tables, 'table')} in {source.location}"
    print_result(source, as_json, summary, *_describe_pending(source))


@sources.command("changes")
def review_changes(
    name: NameArgument,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="TABLE[.COLUMN]", help="Accept this change. Can be repeated.")
    ] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="TABLE[.COLUMN]", help="Hide this for good. Can be repeated.")
    ] = None,
    accept_all: Annotated[
        bool, typer.Option("--accept-all", help="Accept every other new or renamed table and column.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the schema changes that affect what is hidden or filtered, or decide them."""
    with open_client() as client:
        changes = client.sources.list_changes(name)
        if decisions := _build_decisions(changes, accept or [], hide or [], accept_all):
            changes = client.sources.decide_changes(name, decisions)
    rows = [(change.name, change.description) for change in changes]
    empty_message = "No schema change waits for a decision."
    print_listing(changes, as_json, ["Table or column", "Change"], rows, empty_message)


def _build_decisions(
    changes: list[SchemaChange], accept: list[str], hide: list[str], accept_all: bool
) -> list[SchemaDecision]:
    by_name = {change.name: change for change in changes}
    if accept_all:
        accept = [*accept, *(change.name for change in changes if change.kind in ("new", "renamed"))]
    verdicts: dict[str, Literal["accept", "hide"]] = dict.fromkeys(accept, "accept")
    verdicts.update(dict.fromkeys(hide, "hide"))
    if unknown := verdicts.keys() - by_name.keys():
        raise typer.BadParameter(f"{min(unknown)} is not waiting for a decision.")
    return [
        SchemaDecision(table=by_name[name].table, column=by_name[name].column, decision=verdict)
        for name, verdict in verdicts.items()
    ]


@sources.command("writes")
def set_writable(
    name: NameArgument,
    allow: Annotated[bool, typer.Option("--allow/--forbid", show_default=False)],
    as_json: JsonOption = False,
) -> None:
    """Say whether approved actions may change its rows."""
    with open_client() as client:
        source = client.sources.set_writable(name, allow)
    print_result(
        source, as_json, f"Approved actions {'may' if source.writable else 'cannot'} change {source.name}."
    )


@sources.command("delete")
def delete_source(name: NameArgument, as_json: JsonOption = False) -> None:
    """Disconnect it, and forget what was taught about it. The database itself is left alone."""
    with open_client() as client:
        client.sources.delete(name)
    print_result({"deleted": name}, as_json, f"Disconnected {name}.")

"""`dashboards`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import typer
from pydantic import BaseModel, ValidationError
from rich.console import RenderableType

from insightflow.cli.answers import MAX_DISPLAYED_ROWS, render_rows
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption, SourceArgument
from insightflow.cli.output import build_text, print_listing, print_result
from insightflow.errors import InvalidInput
from insightflow.schemas.board import (
    DashboardChange,
    FilterKind,
    FilterValue,
    NewDashboard,
    NewPin,
    PinChange,
    TileResult,
)
from insightflow.schemas.validation import describe_error

DashboardArgument = Annotated[str, typer.Argument(metavar="DASHBOARD", help="Its name or id.")]
WidthOption = Annotated[int | None, typer.Option(help="The number of columns that it spans, from 3 to 12.")]


def list_dashboards(as_json: JsonOption = False) -> None:
    """List your dashboards, and those that are shared with you."""
    with open_client() as client:
        items = client.dashboards.list()
    rows = [(item.id, item.name, "edit" if item.can_edit else "view") for item in items]
    empty_message = "There are no dashboards. `insightflow ask --mode dashboard` drafts one."
    print_listing(items, as_json, ["Id", "Name", "Access"], rows, empty_message)


dashboards = create_list_group(list_dashboards, "Create, show, filter and delete dashboards.")


@dashboards.command("show")
def show_dashboard(
    dashboard: DashboardArgument,
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--filter", metavar="NAME=VALUE", help="A category, or dates as START..END. Repeatable."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run its tiles and print their rows."""
    with open_client() as client:
        kinds = {each.name: each.kind for each in client.dashboards.get(dashboard).filters}
        results = client.dashboards.refresh(dashboard, _parse_filters(filters or [], kinds))
    header = f"Filters: {', '.join(kinds) or 'none'}"
    print_result(results, as_json, header, *(part for result in results for part in _render_tile(result)))


@dashboards.command("create")
def create_dashboard(name: str, as_json: JsonOption = False) -> None:
    """Create an empty dashboard."""
    with open_client() as client:
        created = client.dashboards.create(_validate_input(NewDashboard, name=name).name)
    print_result(created, as_json, f"Created {created.name}, with the id {created.id}.")


@dashboards.command("rename")
def rename_dashboard(dashboard: DashboardArgument, name: str, as_json: JsonOption = False) -> None:
    """Change its name."""
    with open_client() as client:
        renamed = client.dashboards.change(dashboard, _validate_input(DashboardChange, name=name))
    print_result(renamed, as_json, f"Renamed to {renamed.name}.")


@dashboards.command("delete")
def delete_dashboard(dashboard: DashboardArgument, as_json: JsonOption = False) -> None:
    """Delete it and its tiles."""
    with open_client() as client:
        client.dashboards.delete(dashboard)
    print_result({"deleted": dashboard}, as_json, "Deleted.")


@dashboards.command("pin")
def add_tile(
    dashboard: DashboardArgument,
    title: str,
    source: SourceArgument,
    sql: str,
    width: WidthOption = 6,
    as_json: JsonOption = False,
) -> None:
    """Add a query as a tile, with the chart that suits its rows."""
    new = _validate_input(NewPin, title=title, source=source, sql=sql, dashboard_id=dashboard, width=width)
    with open_client() as client:
        new.chart = client.sources.query(source, sql).chart
        pin = client.pins.add(new)
    print_result(pin, as_json, f"Pinned, with the id {pin.id}.")


@dashboards.command("move")
def move_tile(
    tile: IdArgument,
    position: Annotated[int | None, typer.Option(help="Its new index, from 0.")] = None,
    width: WidthOption = None,
    to: Annotated[str | None, typer.Option(metavar="DASHBOARD", help="Move it to this dashboard.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Move or resize a tile."""
    change = _validate_input(PinChange, position=position, width=width, dashboard_id=to)
    with open_client() as client:
        pin = client.pins.change(tile, change)
    print_result(pin, as_json, "Changed.")


@dashboards.command("unpin")
def remove_tile(tile: IdArgument, as_json: JsonOption = False) -> None:
    """Remove a tile."""
    with open_client() as client:
        client.pins.delete(tile)
    print_result({"deleted": tile}, as_json, "Removed.")


@dashboards.command("filter")
def set_filter(
    dashboard: DashboardArgument,
    name: str,
    columns: Annotated[list[str] | None, typer.Argument(metavar="[TABLE.COLUMN]...")] = None,
    kind: Annotated[FilterKind, typer.Option(help="The kind of its columns.")] = "category",
    as_json: JsonOption = False,
) -> None:
    """Define a filter. With no columns, remove it."""
    references = [
        {"table": each.rpartition(".")[0], "column": each.rpartition(".")[2]} for each in columns or ()
    ]
    with open_client() as client:
        current = client.dashboards.get(dashboard).filters
        others = [each for each in current if each.name != name]
        if not references and others == current:
            raise InvalidInput(f"The dashboard has no filter named {name!r}. Give a column to define it.")
        added = [{"name": name, "kind": kind, "columns": references}] if references else []
        layout = client.dashboards.change(
            dashboard, _validate_input(DashboardChange, filters=[*others, *added])
        )
    print_result(layout, as_json, f"Filters: {', '.join(each.name for each in layout.filters) or 'none'}")


def _validate_input[Model: BaseModel](model: type[Model], **fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        detail = error.errors()[0]
        raise InvalidInput(": ".join([*map(str, detail["loc"][-1:]), f"{describe_error(detail)}."])) from None


def _parse_filters(arguments: list[str], kinds: dict[str, FilterKind]) -> dict[str, FilterValue]:
    values: dict[str, list[str]] = defaultdict(list)
    for argument in arguments:
        name, separator, value = argument.partition("=")
        if not separator:
            raise typer.BadParameter(f"--filter takes NAME=VALUE, not {argument!r}.")
        values[name].append(value)
    return {
        name: _parse_date_range(texts[-1])
        if kinds.get(name) == "date"
        else _validate_input(FilterValue, values=texts)
        for name, texts in values.items()
    }


def _parse_date_range(text: str) -> FilterValue:
    start, separator, end = text.partition("..")
    return _validate_input(FilterValue, start=start or None, end=(end if separator else start) or None)


def _render_tile(result: TileResult) -> Iterator[RenderableType]:
    yield ""
    title = build_text(result.pin.title if result.pin else "Withheld", "bold")
    yield title.append(build_text(f"  {result.id}", "not bold dim"))
    if result.unapplied_filters:
        yield build_text(f"Not filtered by {', '.join(result.unapplied_filters)}.", "yellow")
    if result.query:
        yield from render_rows(result.query, MAX_DISPLAYED_ROWS)
    if result.error:
        yield build_text(result.error, "red")

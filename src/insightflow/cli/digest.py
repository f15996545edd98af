"""`digest`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption
from insightflow.cli.output import build_listing, error_console, format_time, print_result, save_file
from insightflow.client import Client
from insightflow.errors import InsightFlowError
from insightflow.schemas.research import DigestRequest, Period

_TIME_FORMATS = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d"]


def manage_digests(
    topic: Annotated[str | None, typer.Argument(metavar="TOPIC", help="What the news is about.")] = None,
    period: Annotated[Period, typer.Option(help="How far back to look.")] = "week",
    schedule: Annotated[bool, typer.Option("--schedule", help="Make one every period.")] = False,
    start: Annotated[
        datetime | None, typer.Option(formats=_TIME_FORMATS, help="When a schedule's first digest is due.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Also write the Markdown to this file.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List your schedules and digests.")] = False,
    show: Annotated[str | None, typer.Option(metavar="ID", help="Print a saved digest.")] = None,
    delete: Annotated[str | None, typer.Option(metavar="ID", help="Delete a saved digest.")] = None,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="End a schedule.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Summarise the news on a topic as Markdown, once or on a schedule."""
    if sum(map(bool, (topic, listing, show, delete, cancel))) != 1:
        raise typer.BadParameter("Give a TOPIC, or one of --list, --show, --delete and --cancel.")
    if (schedule and not topic) or (start and not schedule):
        raise typer.BadParameter("--schedule goes with a TOPIC, and --start goes with --schedule.")
    if output and (schedule or not (topic or show)):
        raise typer.BadParameter("--output is for one digest. Scheduled ones are saved in the server's home.")
    if topic:
        try:
            DigestRequest(topic=topic)
        except ValidationError as error:
            raise typer.BadParameter(error.errors()[0]["msg"], param_hint="TOPIC") from None
    with open_client() as client:
        if topic and schedule:
            created = client.schedules.add(topic, period, start.astimezone() if start else None)
            print_result(
                created,
                as_json,
                f"A digest on “{created.topic}” will be made every {period}, "
                f"from {format_time(created.next_at)}.",
                f"To end it: insightflow digest --cancel {created.id}",
            )
        elif cancel:
            client.schedules.cancel(cancel)
            print_result({"cancelled": cancel}, as_json, "The schedule is ended. Its digests are kept.")
        elif delete:
            client.digests.delete(delete)
            print_result({"deleted": delete}, as_json, "The digest is deleted.")
        elif topic:
            _print_digest(client, client.digests.request(topic, period).id, output, as_json)
        elif show:
            _print_digest(client, show, output, as_json)
        else:
            _list_digests(client, as_json)


def _print_digest(client: Client, digest_id: str, output: Path | None, as_json: bool) -> None:
    with error_console.status("Reading the news"):
        while (digest := client.digests.get(digest_id, wait=10)).status == "pending":
            pass
    if digest.markdown is None:
        raise InsightFlowError(str(digest.error))
    error_console.print(f"Saved in the server's home as {digest.file}", soft_wrap=True)
    if output:
        save_file([digest.markdown.encode()], output)
    print_result(digest, as_json, digest.markdown.rstrip())


def _list_digests(client: Client, as_json: bool) -> None:
    schedules, digests = client.schedules.list(), client.digests.list()
    schedule_rows = [(item.id, item.topic, item.period, item.next_at) for item in schedules]
    digest_rows = [
        (item.id, item.topic, item.period, item.created_at, item.error or item.status) for item in digests
    ]
    print_result(
        {"schedules": schedules, "digests": digests},
        as_json,
        build_listing(["Schedule", "Topic", "Every", "Next"], schedule_rows, "No schedules."),
        "",
        build_listing(["Digest", "Topic", "Period", "Made", "Status"], digest_rows, "No digests."),
    )

"""`schedules`: proposes, lists, pauses and deletes scheduled queries and alerts."""

import re
from typing import Annotated

import typer
from tzlocal import get_localzone_name

from insightflow.cli.approvals import render_action
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption, SourceArgument
from insightflow.cli.output import build_listing, build_text, format_time, print_listing, print_result
from insightflow.schemas.databases import ExportFormat
from insightflow.schemas.schedules import SCHEDULE_KIND, DatePeriod, ScheduledQuery

_CONDITION = re.compile(r"(?P<column>.*?)\s*(?P<operator><=|>=|!=|<|>|=)\s*(?P<threshold>-?\d+(\.\d+)?)")

AddressesOption = Annotated[list[str] | None, typer.Option(metavar="ADDRESS", help="Repeatable.")]


def list_schedules(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.scheduled_queries.list()
    rows = [(item.id, item.owner_name, item.summary, _describe_state(item)) for item in items]
    print_listing(items, as_json, ["Id", "Owner", "Schedule", "State"], rows, "Nothing is scheduled.")


schedules = create_list_group(list_schedules, "Propose, list, pause and delete scheduled queries and alerts.")


@schedules.command("add")
def propose_schedule(
    source: SourceArgument,
    sql: str,
    title: Annotated[str, typer.Option(help="Its name, and the subject of its emails.")],
    cron: Annotated[str, typer.Option(help="When it runs, such as '0 8 * * MON'.")],
    time_zone: Annotated[str | None, typer.Option(help="An IANA name. Unset: this machine's.")] = None,
    to: AddressesOption = None,
    cc: AddressesOption = None,
    bcc: AddressesOption = None,
    endpoint: Annotated[str | None, typer.Option(help="A webhook's name, instead of --to.")] = None,
    period: Annotated[DatePeriod | None, typer.Option(help="What the query's dates move with.")] = None,
    message: Annotated[str, typer.Option(help="Text that precedes the result.")] = "",
    attachment: Annotated[ExportFormat | None, typer.Option(help="Attach the result.")] = None,
    alert: Annotated[
        str | None, typer.Option(help="A condition: 'revenue < 30', or '> 0' for the row count.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Propose a schedule or an alert. It starts once it is approved.

    Without --to or --endpoint, it is delivered in the app.
    """
    condition = None
    if alert is not None:
        if not (match := _CONDITION.fullmatch(alert.strip())):
            raise typer.BadParameter(
                "Write COLUMN OPERATOR NUMBER, as in 'revenue < 30'.", param_hint="--alert"
            )
        condition = match.groupdict() | {"column": match["column"] or None}
    with open_client() as client:
        action = client.actions.propose(
            SCHEDULE_KIND,
            {
                "title": title,
                "source": source,
                "sql": sql,
                "period": period,
                "cron": cron,
                "time_zone": time_zone or get_localzone_name(),
                "to": [*(to or [])],
                "cc": [*(cc or [])],
                "bcc": [*(bcc or [])],
                "endpoint": endpoint,
                "message": message,
                "attachment": attachment,
                "alert": condition,
            },
        )
    print_result(action, as_json, render_action(action))


@schedules.command("show")
def show_schedule(schedule_id: IdArgument, as_json: JsonOption = False) -> None:
    """Show its query and its latest runs."""
    with open_client() as client:
        item, runs = (
            client.scheduled_queries.get(schedule_id),
            client.scheduled_queries.list_runs(schedule_id),
        )
    print_result(
        {"schedule": item, "runs": runs},
        as_json,
        build_text(item.summary, "bold"),
        build_text(f"{item.definition.source}: {item.definition.sql}" if item.definition else ""),
        build_text(_describe_state(item)),
        build_listing(
            ["Due", "Status", "Outcome"],
            [(run.due_at, run.status, run.outcome) for run in runs],
            "No runs yet.",
        ),
    )


@schedules.command("messages")
def list_messages(schedule_id: IdArgument, as_json: JsonOption = False) -> None:
    """Show its latest deliveries, and mark them as read."""
    with open_client() as client:
        runs = client.scheduled_queries.list_runs(schedule_id, status="done")
        client.scheduled_queries.mark_read(schedule_id)
    text = "\n\n".join(f"{format_time(run.due_at)}\n{run.outcome}" for run in runs)
    print_result(runs, as_json, build_text(text or "Nothing has been delivered yet."))


@schedules.command("pause")
def pause_schedule(schedule_id: IdArgument, as_json: JsonOption = False) -> None:
    """Stop it until it is resumed."""
    with open_client() as client:
        item = client.scheduled_queries.pause(schedule_id)
    print_result(item, as_json, build_text(_describe_state(item)))


@schedules.command("resume")
def resume_schedule(schedule_id: IdArgument, as_json: JsonOption = False) -> None:
    """Start it again, from its next time."""
    with open_client() as client:
        item = client.scheduled_queries.resume(schedule_id)
    print_result(item, as_json, build_text(_describe_state(item)))


@schedules.command("delete")
def delete_schedule(schedule_id: IdArgument, as_json: JsonOption = False) -> None:
    """Delete it and its runs."""
    with open_client() as client:
        client.scheduled_queries.delete(schedule_id)
    print_result({"deleted": schedule_id}, as_json, "The schedule is deleted.")


def _describe_state(item: ScheduledQuery) -> str:
    state = f"Next run: {format_time(item.next_at)}." if item.next_at else item.pause_reason or ""
    if item.unread_count:
        state = f"{item.unread_count} unread. {state}"
    return f"{state} The last run failed: {item.error}" if item.error else state

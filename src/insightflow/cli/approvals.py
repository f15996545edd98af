"""`approvals`: lists, edits, approves and rejects actions."""

import json
from pathlib import Path
from typing import Annotated, get_args

import typer
from pydantic import JsonValue
from rich.console import Group, RenderableType

from insightflow.cli.connection import open_client
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import (
    build_table,
    build_text,
    console,
    error_console,
    format_time,
    print_result,
    save_file,
)
from insightflow.client import Client
from insightflow.errors import InvalidInput
from insightflow.schemas.actions import Action, ActionStatus

approvals = typer.Typer()

# --version defaults to 1, so that a decision never applies to an edit that the user has not seen.
VersionOption = Annotated[
    int, typer.Option("--version", help="The version that you saw. Needed after an edit.")
]
ChangesOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Change a field of the payload. Repeatable."),
]


def render_action(action: Action) -> RenderableType:
    preview = action.preview
    parts: list[RenderableType] = [build_text(preview.summary, "bold")]
    if action.proposed_by != "owner":
        parts.append(build_text(f"Asked for by: {action.requester}"))
    parts += [build_text(f"{label}: {value}") for label, value in preview.fields.items()]
    if preview.text:
        parts += ["", build_text(preview.text), ""]
    if preview.rows:
        parts.append(build_table(preview.columns, preview.rows))
    parts += [build_text(warning, "yellow") for warning in preview.warnings]
    if action.status == "pending":
        arguments = action.id if action.version == 1 else f"{action.id} --version {action.version}"
        parts.append(build_text(f"Decide before {format_time(action.expires_at)}:", "dim"))
        verbs = ["reject"] if action.cannot_approve else ["approve", "reject"]
        parts += [build_text(f"  insightflow approvals {verb} {arguments}", "dim") for verb in verbs]
        if action.cannot_approve:
            parts.append(build_text(action.cannot_approve, "yellow"))
    else:
        parts.append(build_text(action.outcome or "Approved, and under way."))
    return Group(*parts)


def prompt_for_decision(client: Client, action: Action) -> Action:
    """Prompt for a decision on `action`, which the caller has just printed."""
    while action.status == "pending" and not action.cannot_approve:
        match typer.prompt("[a]pprove, [e]dit, [r]eject or [l]ater", "later").strip().lower():
            case "a" | "approve":
                return _wait_for_outcome(client, client.actions.approve(action.id, action.version))
            case "r" | "reject":
                reason = typer.prompt("Reason", "", show_default=False)
                return client.actions.reject(action.id, action.version, reason)
            case "e" | "edit":
                try:
                    changes = _parse_changes(action, [typer.prompt("FIELD=VALUE")])
                    action = client.actions.edit(action.id, action.version, changes)
                    console.print(render_action(action))
                except InvalidInput as error:
                    error_console.print(error.message)
            case "l" | "later":
                break
    return action


@approvals.callback(invoke_without_command=True)
def list_actions(
    context: typer.Context,
    status: Annotated[str, typer.Option(help="A status, or `all`.")] = "pending",
    as_json: JsonOption = False,
) -> None:
    """List the actions that wait for approval."""
    if context.invoked_subcommand:
        return
    choices: dict[str, ActionStatus | None] = {name: name for name in get_args(ActionStatus)} | {"all": None}
    if status not in choices:
        raise typer.BadParameter(f"choose from {', '.join(choices)}", param_hint="--status")
    with open_client() as client:
        actions = client.actions.list(status=choices[status])
    rows = [
        (
            action.id,
            action.version,
            action.status,
            action.created_at,
            action.requester,
            action.preview.summary,
        )
        for action in actions
    ]
    listing = build_table(["id", "version", "status", "proposed", "by", "action"], rows)
    listing.columns[0].no_wrap = True
    empty_message = (
        "Nothing is waiting for approval." if status == "pending" else "There are no such actions."
    )
    print_result(actions, as_json, listing if actions else empty_message)


@approvals.command("show")
def show_action(action_id: IdArgument, as_json: JsonOption = False) -> None:
    """Show what an action would do, or what it did."""
    with open_client() as client:
        action = client.actions.get(action_id)
    print_result(action, as_json, render_action(action))


@approvals.command("approve")
def approve_action(
    action_id: IdArgument,
    version: VersionOption = 1,
    changes: ChangesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Approve an action, and wait for its outcome."""
    with open_client() as client:
        edits = _parse_changes(client.actions.get(action_id), changes) if changes else None
        action = _wait_for_outcome(client, client.actions.approve(action_id, version, edits))
    print_result(action, as_json, action.outcome or "")
    if action.status != "done":
        raise typer.Exit(1)


@approvals.command("reject")
def reject_action(
    action_id: IdArgument,
    version: VersionOption = 1,
    reason: Annotated[str | None, typer.Option(help="Kept in the audit log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Reject an action."""
    with open_client() as client:
        action = client.actions.reject(action_id, version, reason)
    print_result(action, as_json, action.outcome or "")


@approvals.command("edit")
def edit_action(
    action_id: IdArgument,
    version: VersionOption = 1,
    changes: ChangesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change an action and show its new preview, without approving it."""
    with open_client() as client:
        action = client.actions.edit(
            action_id, version, _parse_changes(client.actions.get(action_id), changes or [])
        )
    print_result(action, as_json, render_action(action))


@approvals.command("file")
def save_attachment(action_id: IdArgument, name: str, destination: Path) -> None:
    """Save an attachment of a waiting action, to look at it before you decide."""
    with open_client() as client:
        save_file(client.actions.file(action_id, name), destination)
    error_console.print(f"Saved {destination}.")


def _wait_for_outcome(client: Client, action: Action) -> Action:
    if not action.is_final:
        error_console.print("Approved. Waiting for the outcome; it goes on if you leave.")
    while not action.is_final:
        action = client.actions.get(action.id, wait=10)
    return action


def _parse_changes(action: Action, pairs: list[str]) -> dict[str, JsonValue]:
    """Parse `pairs` by each field's type: a string as is, a list as JSON or CSV, others as JSON."""
    changes: dict[str, JsonValue] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InvalidInput(f"Write a change as FIELD=VALUE. The fields are {', '.join(action.payload)}.")
        current = action.payload.get(name)
        if isinstance(current, str):
            changes[name] = text
        elif isinstance(current, list) and not text.startswith("["):
            changes[name] = [item.strip() for item in text.split(",") if item.strip()]
        else:
            try:
                changes[name] = json.loads(text)
            except ValueError:
                fields = ", ".join(action.payload)
                raise InvalidInput(f"{name} is not one of {fields}, or its value is not JSON.") from None
    return changes

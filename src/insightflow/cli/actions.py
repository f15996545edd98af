"""`contacts`, `webhooks`, `outbox` and `audit`."""

from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption, prompt_secret
from insightflow.cli.output import build_table, error_console, print_listing, print_result, save_file
from insightflow.errors import InvalidInput
from insightflow.schemas.actions import AuditEntry

_AUDIT_DETAIL_KEYS = ("outcome", "summary", "name")

contacts = typer.Typer()
webhooks = typer.Typer()


@contacts.callback(invoke_without_command=True)
def list_contacts(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the people and groups that can be emailed by name."""
    if context.invoked_subcommand is None:
        with open_client() as client:
            entries = client.contacts.list()
        rows = [(contact.name, ", ".join(contact.addresses)) for contact in entries]
        print_listing(entries, as_json, ["name", "addresses"], rows, "The address book is empty.")


@contacts.command("add")
def add_contact(name: str, addresses: list[str], as_json: JsonOption = False) -> None:
    """Name a person or a group. An entry of the same name is replaced."""
    with open_client() as client:
        contact = client.contacts.set(name, addresses)
    print_result(contact, as_json, f"{contact.name} is {', '.join(contact.addresses)}.")


@contacts.command("remove")
def remove_contact(name: str) -> None:
    """Remove an entry."""
    with open_client() as client:
        client.contacts.delete(name)
    error_console.print(f"Removed {name}.")


@webhooks.callback(invoke_without_command=True)
def list_webhooks(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the endpoints that webhooks can be sent to."""
    if context.invoked_subcommand is None:
        with open_client() as client:
            endpoints = client.webhooks.list()
        rows = [(endpoint.name, endpoint.origin) for endpoint in endpoints]
        print_listing(endpoints, as_json, ["name", "origin"], rows, "No webhook has been named.")


@webhooks.command("add")
def add_webhook(
    name: str,
    url: str,
    ask_secret: Annotated[bool, typer.Option("--ask-secret", help="Type the receiver's own secret.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Name an endpoint. One of the same name is replaced, and so is its secret."""
    secret = prompt_secret("Signing secret") if ask_secret else None
    with open_client() as client:
        endpoint = client.webhooks.set(name, url, secret)
    secret_notice = f" Its signing secret, shown only now: {endpoint.secret}" if endpoint.secret else ""
    print_result(endpoint, as_json, f"{endpoint.name} posts to {endpoint.origin}.{secret_notice}")


@webhooks.command("remove")
def remove_webhook(name: str) -> None:
    """Remove an endpoint."""
    with open_client() as client:
        client.webhooks.delete(name)
    error_console.print(f"Removed {name}.")


def show_outbox(
    name: Annotated[str | None, typer.Argument(help="A file to download.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to save it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the files that actions have written, or download one."""
    with open_client() as client:
        if name is None:
            files = client.outbox.list()
            rows = [(file.name, file.size, file.modified_at) for file in files]
            print_listing(files, as_json, ["name", "bytes", "written"], rows, "It is empty.")
            return
        path = output or Path(Path(name).name)
        if output is None and path.exists():
            raise InvalidInput(f"{path} already exists here. Say where to save it with --output.")
        save_file(client.outbox.file(name), path)
    print_result({"path": str(path)}, as_json, f"Saved {path}.")


def show_audit_log(
    action: Annotated[str | None, typer.Option(metavar="ID", help="List one action's entries.")] = None,
    after: Annotated[int, typer.Option(help="List the 200 entries that follow this one.")] = 0,
    export: Annotated[Path | None, typer.Option(help="Save the whole log, as .jsonl or .csv.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or export who proposed, edited and decided each action, and how each attempt went."""
    with open_client() as client:
        if export:
            save_file(client.audit.export("csv" if export.suffix.lower() == ".csv" else "jsonl"), export)
            print_result({"path": str(export)}, as_json, f"Saved {export}.")
            return
        entries = client.audit.list(action_id=action, after=after)
    rows = [
        (entry.id, entry.at, entry.actor_name, entry.event, entry.action_id, _get_summary(entry))
        for entry in entries
    ]
    print_result(entries, as_json, build_table(["entry", "at", "who", "event", "action", "detail"], rows))


def _get_summary(entry: AuditEntry) -> object:
    return next(filter(None, map(entry.detail.get, _AUDIT_DETAIL_KEYS)), "")

"""`users`: accounts and roles. Groups, tokens and sign-ins are in separate modules."""

import sys
from typing import Annotated
from urllib.parse import urlsplit

import typer

from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import JsonOption, prompt_secret
from insightflow.cli.output import build_table, error_console, format_time, print_result
from insightflow.cli.user_groups import groups
from insightflow.cli.user_tokens import sign_ins, tokens
from insightflow.client import Client
from insightflow.network import is_loopback
from insightflow.schemas.people import Invitation, Person, Role

PersonArgument = Annotated[
    str, typer.Argument(metavar="PERSON", help="An email address or an id, or `owner`.")
]


def list_people(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        people = client.people.list()
    rows = [
        (person.name, person.email, person.role, person.status, ", ".join(person.groups), person.signed_in_at)
        for person in people
    ]
    print_result(
        people, as_json, build_table(["Name", "Email", "Role", "Status", "Groups", "Last sign-in"], rows)
    )


users = create_list_group(list_people, "Invite people, and manage their roles, groups, tokens and sign-ins.")
users.add_typer(groups, name="groups")
users.add_typer(tokens, name="tokens")
users.add_typer(sign_ins, name="sign-ins")


@users.command("invite")
def invite_user(
    email: str,
    name: Annotated[str | None, typer.Option(help="As colleagues will see it.")] = None,
    role: Role = "member",
    group: Annotated[list[str] | None, typer.Option(help="A group to put them in. Repeat for more.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make an account, and print the link with which they choose a password."""
    with open_client() as client:
        _print_invitation(client.people.invite(email, name=name, role=role, groups=group or ()), as_json)


@users.command("reset")
def reset_password(person: PersonArgument, as_json: JsonOption = False) -> None:
    """Revoke their password, sign-ins and tokens, and print a link to choose a new password."""
    with open_client() as client:
        _print_invitation(client.people.reset(person), as_json)


@users.command("edit")
def edit_user(
    person: PersonArgument, name: str | None = None, email: str | None = None, as_json: JsonOption = False
) -> None:
    """Change their name or email address."""
    if name is None and email is None:
        raise typer.BadParameter("Give --name or --email.")
    with open_client() as client:
        _print_user(client.people.change(person, name=name, email=email), as_json)


@users.command("attributes")
def set_attributes(
    person: PersonArgument,
    assignments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Repeat a name to add values. `NAME=` deletes it."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the attributes that row filters read as `:user.NAME`."""
    values: dict[str, list[str]] = {}
    for assignment in assignments or ():
        name, separator, value = assignment.partition("=")
        if not separator:
            raise typer.BadParameter(f"Write {assignment} as NAME=VALUE.")
        values.setdefault(name, []).extend([value] if value else [])
    with open_client() as client:
        attributes = client.people.change(person, attributes=values).attributes
    rows = [(name, ", ".join(each)) for name, each in attributes.items()]
    print_result(attributes, as_json, build_table(["Attribute", "Values"], rows))


@users.command("role")
def set_role(person: PersonArgument, role: Role, as_json: JsonOption = False) -> None:
    """Make them an admin, an approver or a member."""
    with open_client() as client:
        _print_user(client.people.change(person, role=role), as_json)


@users.command("disable")
def disable_user(person: PersonArgument, as_json: JsonOption = False) -> None:
    """Disable their account now, and keep their data."""
    with open_client() as client:
        _print_user(client.people.change(person, disabled=True), as_json)


@users.command("enable")
def enable_user(person: PersonArgument, as_json: JsonOption = False) -> None:
    """Let them sign in again with their password."""
    with open_client() as client:
        _print_user(client.people.change(person, disabled=False), as_json)


@users.command("remove")
def remove_user(
    person: PersonArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete their account and, for good, what was private to them. What they shared stays."""
    if not yes:
        if not sys.stdin.isatty():
            raise typer.BadParameter("This deletes their private data for good. Add --yes, or disable them.")
        typer.confirm(
            "Delete their conversations, memories and private files for good?", abort=True, err=True
        )
    with open_client() as client:
        client.people.remove(person)
    print_result({"removed": person}, as_json, f"Removed {person}.")


@users.command("password")
def change_password(as_json: JsonOption = False) -> None:
    """Set your own password. It is asked for, so that it stays out of the shell's history."""
    with open_client() as client:
        current = prompt_secret("Current password") if _has_password(client) else ""
        client.sessions.change_password(prompt_secret("New password", confirm=True), current=current)
    print_result({"changed": True}, as_json, "The password is set, and your browsers are signed out.")


def _has_password(client: Client) -> bool:
    user = client.sessions.current().user
    return bool(user and user.has_password)


def _print_user(person: Person, as_json: bool) -> None:
    print_result(
        person, as_json, f"{person.name} ({person.email or 'no address'}): {person.role}, {person.status}."
    )


def _print_invitation(invitation: Invitation, as_json: bool) -> None:
    print_result(invitation, as_json, invitation.url)
    expiry = format_time(invitation.expires_at)
    error_console.print(
        f"Pass this link to {invitation.person.name}. It works once, until {expiry}.", style="dim"
    )
    if is_loopback(urlsplit(invitation.url).hostname or ""):
        error_console.print(
            "It opens on this machine only. For others, run `serve` with INSIGHTFLOW_PUBLIC_URL set."
        )

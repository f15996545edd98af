"""`users tokens` and `users sign-ins`."""

from typing import Annotated, cast, get_args

import typer

from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import error_console, print_listing, print_result
from insightflow.schemas.people import TOKEN_DAYS, TOKEN_SCOPES, TokenScope

PersonOption = Annotated[str | None, typer.Option(help="Another person's, for an admin.")]
ScopesOption = Annotated[
    list[str], typer.Option("--scope", help=f"Repeat for more: {', '.join(get_args(TokenScope))}.")
]


def list_tokens(as_json: JsonOption = False, person: PersonOption = None) -> None:
    """List yours."""
    with open_client() as client:
        items = client.tokens.list(person)
    rows = [(item.id, item.name, " ".join(item.scopes), item.used_at, item.expires_at) for item in items]
    columns = ["Id", "Name", "Scopes", "Last used", "Expires"]
    print_listing(items, as_json, columns, rows, "There are no tokens.")


def list_sign_ins(as_json: JsonOption = False, person: PersonOption = None) -> None:
    """List yours."""
    with open_client() as client:
        items = client.sessions.list(person)
    rows = [(item.id, item.created_at, item.used_at, item.address, item.browser) for item in items]
    columns = ["Id", "Signed in", "Last used", "From", "Browser"]
    print_listing(items, as_json, columns, rows, "No browser is signed in.")


tokens = create_list_group(list_tokens, "Make, list and revoke API tokens.")
sign_ins = create_list_group(list_sign_ins, "List the browsers that are signed in, and sign one out.")


@tokens.command("create")
def create_token(
    name: Annotated[str, typer.Argument(help="What it is for.")],
    scopes: ScopesOption = [*TOKEN_SCOPES],  # noqa: B006  (Typer copies it)
    days: Annotated[float, typer.Option(help="How long it works.")] = TOKEN_DAYS,
    as_json: JsonOption = False,
) -> None:
    """Print a token that acts as you, within its scopes."""
    if unknown := set(scopes) - set(get_args(TokenScope)):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(get_args(TokenScope))}.")
    with open_client() as client:
        issued = client.tokens.create(name, scopes=cast(list[TokenScope], scopes), days=days)
    print_result(issued, as_json, issued.token)
    error_console.print(
        f"It is not shown again, and works until {issued.expires_at.astimezone():%Y-%m-%d}.", style="dim"
    )


@tokens.command("revoke")
def revoke_token(token: IdArgument, as_json: JsonOption = False) -> None:
    """Revoke it now."""
    with open_client() as client:
        client.tokens.revoke(token)
    print_result({"revoked": token}, as_json, "Revoked.")


@sign_ins.command("revoke")
def revoke_sign_in(sign_in: IdArgument, as_json: JsonOption = False) -> None:
    """Sign that browser out now."""
    with open_client() as client:
        client.sessions.revoke(sign_in)
    print_result({"revoked": sign_in}, as_json, "Signed out.")

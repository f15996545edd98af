"""`connectors`."""

from typing import Annotated

import typer

from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import JsonOption, prompt_secret
from insightflow.cli.output import print_listing, print_result
from insightflow.cli.progress import show_progress
from insightflow.client import Client
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import ConnectorKind
from insightflow.strings import format_count

UsernameOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The account, or S3's access key id. Prompts for its secret."),
]
SecretOption = Annotated[bool, typer.Option("--ask-secret", help="Prompt for a token, password or key.")]
_INTERVAL_OPTION = typer.Option("--every", min=1, metavar="MINUTES", help="The time between syncs.")


def list_connectors(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.connectors.list()
    rows = [
        (item.name, item.kind, item.url, item.document_count, item.synced_at, item.problem) for item in items
    ]
    columns = ["Name", "Kind", "URL", "Documents", "Synced", "Problem"]
    print_listing(items, as_json, columns, rows, "No connectors yet. `insightflow connectors add` adds one.")


connectors = create_list_group(list_connectors, "Sync collections with wikis and drives.")


@connectors.command("add")
def add_connector(
    name: str,
    kind: ConnectorKind,
    url: str,
    scope: Annotated[
        str | None, typer.Option(help="A space key, namespace numbers, BUCKET/PREFIX or a subdirectory.")
    ] = None,
    region: Annotated[str | None, typer.Option(help="The S3 region.")] = None,
    username: UsernameOption = None,
    ask_secret: SecretOption = False,
    interval_minutes: Annotated[int, _INTERVAL_OPTION] = 60,
    as_json: JsonOption = False,
) -> None:
    """Fill a new, private collection from a wiki or a drive."""
    secret = prompt_secret("Secret") if username or ask_secret else None
    with open_client() as client:
        connector = client.connectors.add(
            name,
            kind,
            url,
            scope=scope,
            region=region,
            username=username,
            secret=secret,
            interval_minutes=interval_minutes,
        )
        _report_sync(client, connector.name, as_json)


@connectors.command("update")
def update_connector(
    name: str,
    username: UsernameOption = None,
    ask_secret: SecretOption = False,
    interval_minutes: Annotated[int | None, _INTERVAL_OPTION] = None,
    as_json: JsonOption = False,
) -> None:
    """Change its credentials or its interval."""
    secret = prompt_secret("Secret") if username or ask_secret else None
    with open_client() as client:
        connector = client.connectors.update(
            name, username=username, secret=secret, interval_minutes=interval_minutes
        )
    print_result(connector, as_json, f"Updated {name}.")


@connectors.command("sync")
def sync_connector(
    name: str,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Delete the documents if the source lists nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Sync it now."""
    with open_client() as client:
        client.connectors.sync(name, allow_empty=allow_empty)
        _report_sync(client, name, as_json)


@connectors.command("delete")
def delete_connector(name: str, as_json: JsonOption = False) -> None:
    """Delete it with its documents. The source is not changed."""
    with open_client() as client:
        client.connectors.delete(name)
    print_result({"deleted": name}, as_json, f"Deleted the connector {name} and its documents.")


def _report_sync(client: Client, name: str, as_json: bool) -> None:
    with show_progress(client, f"Syncing {name}"):
        connector = client.connectors.wait(name)
    summary = f"{name} has {format_count(connector.document_count, 'document')}."
    if connector.problem:
        raise Unavailable(f"{summary} {connector.problem}")
    print_result(connector, as_json, summary)

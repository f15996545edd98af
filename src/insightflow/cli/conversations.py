"""`conversations`."""

from typing import Annotated

import typer
from rich.console import RenderableType

from insightflow.cli.answers import render_answer
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import build_text, error_console, print_listing, print_result

_DEFAULT_LIMIT = 50


def list_conversations(
    as_json: JsonOption = False,
    search: Annotated[str | None, typer.Option(help="Only those that hold this text.")] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"Not only the latest {_DEFAULT_LIMIT}.")] = False,
) -> None:
    """List them, the latest first."""
    list_all = everything or as_json  # JSON output is never silently truncated
    with open_client() as client:
        items = client.conversations.list(search=search, limit=None if list_all else _DEFAULT_LIMIT + 1)
    if not list_all and len(items) > _DEFAULT_LIMIT:
        items.pop()
        error_console.print(
            f"The latest {_DEFAULT_LIMIT}. `insightflow conversations list --all` shows all.", style="dim"
        )
    rows = [(item.id, item.updated_at, item.title) for item in items]
    empty_message = f"No conversations {'match' if search else 'yet'}."
    print_listing(items, as_json, ["Id", "Updated", "Title"], rows, empty_message)


conversations = create_list_group(list_conversations, "List, show, rename and delete conversations.")


@conversations.command("show")
def show_conversation(conversation: IdArgument, as_json: JsonOption = False) -> None:
    """Print its questions and answers."""
    with open_client() as client:
        messages = client.conversations.messages(conversation)
    renderables: list[RenderableType] = []
    for message in messages:
        renderables += (
            [*render_answer(message.answer), build_text(f"Turn {message.turn_id}\n", "dim")]
            if message.answer
            else [build_text(f"> {message.text}", "bold")]
        )
    print_result(messages, as_json, *renderables)


@conversations.command("rename")
def rename_conversation(conversation: IdArgument, title: str, as_json: JsonOption = False) -> None:
    """Give it another title."""
    with open_client() as client:
        renamed = client.conversations.rename(conversation, title)
    print_result(renamed, as_json, f"Renamed it to {renamed.title}.")


@conversations.command("delete")
def delete_conversation(conversation: IdArgument, as_json: JsonOption = False) -> None:
    """Delete it with its history."""
    with open_client() as client:
        client.conversations.delete(conversation)
    print_result({"deleted": conversation}, as_json, "Deleted the conversation.")

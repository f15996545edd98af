"""`search`, `remove`, `documents`, `collections` and `watches`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from insightflow.cli.answers import render_excerpt, render_location
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    JsonOption,
    SectionsOption,
    TotalsOption,
)
from insightflow.cli.output import build_text, print_listing, print_result
from insightflow.cli.progress import show_progress
from insightflow.client import Client
from insightflow.client.documents import get_origin
from insightflow.errors import InvalidInput, NotFound
from insightflow.schemas.documents import Document

DocumentArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="The document's file name, path or id.")
]


def search_documents(
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most passages to print.")] = 10,
    source: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this collection or document. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find passages by keyword and meaning, with no chat model."""
    if not (query := " ".join(text).strip()):
        raise typer.BadParameter("The text to search for is empty.")
    with open_client() as client, show_progress(client, "Searching"):
        hits = client.search(query, limit=limit, sources=source)
    renderables: list[RenderableType] = []
    for hit in hits:
        heading = build_text(f"  {' › '.join(hit.headings)}  {hit.score:.2f}", "not bold")
        renderables += [
            render_location(hit.document, hit.page).append(heading),
            render_excerpt(hit.text.strip()),
            "",
        ]
    print_result({"hits": hits}, as_json, *renderables[:-1] or ["Nothing found."])


def list_documents(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.documents.list()
    rows = [(item.name, item.collection, item.pages, _format_status(item), item.id) for item in items]
    empty_message = "No documents yet. `insightflow add PATH` adds some."
    print_listing(items, as_json, ["Name", "Collection", "Pages", "Status", "Id"], rows, empty_message)


def _format_status(document: Document) -> str:
    return f"failed: {document.error}" if document.status == "failed" else document.status


documents = create_list_group(list_documents, "List, rename, move, retry and delete documents.")


def _resolve_document(client: Client, name: str) -> str:
    """Return a name or id unchanged. Resolve a path to the id of the document with that `origin`."""
    if Path(name).name == name:
        return name
    origin = get_origin(Path(name).expanduser())
    for document in client.documents.list():
        if document.origin == origin:
            return document.id
    raise NotFound(f"No document was added from {origin}. `insightflow documents` lists them.")


@documents.command("delete")
def remove_document(name: DocumentArgument, as_json: JsonOption = False) -> None:
    """Delete a document from InsightFlow. The file that it came from is left alone."""
    with open_client() as client:
        client.documents.delete(_resolve_document(client, name))
    print_result({"deleted": name}, as_json, f"Removed {name}.")


@documents.command("rename")
def rename_document(name: DocumentArgument, new_name: str, as_json: JsonOption = False) -> None:
    """Give it another name."""
    with open_client() as client:
        document = client.documents.rename(_resolve_document(client, name), new_name)
    print_result(document, as_json, f"Renamed it to {document.name}.")


@documents.command("move")
def move_document(name: DocumentArgument, collection: str, as_json: JsonOption = False) -> None:
    """Put it in another collection."""
    with open_client() as client:
        document = client.documents.move(_resolve_document(client, name), collection)
    print_result(document, as_json, f"Moved {document.name} to {document.collection}.")


@documents.command("retry")
def retry_document(
    name: DocumentArgument,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    totals: TotalsOption = None,
    sections: SectionsOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read a failed document again, or any document with other options."""
    with open_client() as client, show_progress(client, f"Indexing {name}"):
        document = client.documents.wait(
            client.documents.retry(
                _resolve_document(client, name),
                dates=dates,
                decimal=decimal,
                totals=totals,
                sections=sections,
                encoding=encoding,
            )
        )
    if document.status == "failed":
        raise InvalidInput(f"{document.name}: {document.error}")
    print_result(document, as_json, f"{document.name} is ready.")


def list_collections(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.collections.list()
    rows = [(item.name, item.documents) for item in items]
    print_listing(items, as_json, ["Name", "Documents"], rows, "No collections yet.")


collections = create_list_group(list_collections, "List and delete collections of documents.")


@collections.command("delete")
def delete_collection(name: str, as_json: JsonOption = False) -> None:
    """Delete it with its documents."""
    with open_client() as client:
        client.collections.delete(name)
    print_result({"deleted": name}, as_json, f"Deleted the collection {name}.")


def list_watches(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.watches.list()
    rows = [(item.path, item.collection, item.scanned_at, item.problem) for item in items]
    columns = ["Directory", "Collection", "Scanned", "Problem"]
    print_listing(items, as_json, columns, rows, "No directory is watched.")


watches = create_list_group(list_watches, "List watched directories, and stop watching one.")


@watches.command("delete")
def delete_watch(
    directory: Annotated[Path, typer.Argument(metavar="FOLDER", readable=False)], as_json: JsonOption = False
) -> None:
    """Stop watching a directory. Its documents stay."""
    path = str(directory.expanduser().resolve())
    with open_client() as client:
        if not (watch := next((item for item in client.watches.list() if item.path == path), None)):
            raise NotFound(f"{path} is not watched. `insightflow watches` lists the directories that are.")
        client.watches.delete(watch.id)
    print_result({"deleted": watch.id}, as_json, f"Stopped watching {path}.")

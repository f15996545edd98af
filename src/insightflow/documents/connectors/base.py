"""The interface that every connector implements, and the errors that they share."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import BinaryIO, Protocol

from insightflow.documents.names import MAX_NAME_LENGTH
from insightflow.errors import Unavailable

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RemoteItem:
    key: str  # stable across edits
    version: str  # changes whenever the content does
    name: str  # a file name, whose extension selects the parser
    url: str
    size: int | None = None
    is_restricted: bool = False  # some of the source's users may not read it


class RemoteSource(Protocol):
    """Every method raises `Unavailable` with a cause and a remedy if the server fails."""

    def connect(self) -> None:
        """Verifies the address, the credentials and the scope. Call it first."""

    def list_items(self) -> Iterator[RemoteItem]: ...

    def fetch_item(self, item: RemoteItem, output: BinaryIO) -> None: ...

    def has_item(self, key: str) -> bool:
        """Confirms a deletion, because a listing can silently omit items."""

    def close(self) -> None: ...


class ServerUnreachable(Unavailable):
    """Further requests would fail too, so the sync stops."""


class IncompleteListing(Unavailable):
    """Raised after every readable item has been listed, so the sync goes on."""


class NothingVisible(Unavailable):
    """The credentials are valid but see no item, as after a restriction on the root page."""


class RemoteNotFound(Unavailable):
    pass


class RemoteAccessDenied(Unavailable):
    pass


def build_unreachable_error(url: str, error: Exception) -> ServerUnreachable:
    return ServerUnreachable(
        f"Cannot reach {url}: {str(error).rstrip('.') or type(error).__name__}. "
        "Check the URL, and that the server is running and reachable from InsightFlow's machine."
    )


def build_access_error(url: str, reason: str) -> RemoteAccessDenied:
    return RemoteAccessDenied(
        f"{url} denied access ({reason}). Check the username and the secret, and the account's permissions."
    )


def build_status_error(url: str, status: int) -> Unavailable:
    if status in (401, 403):
        return build_access_error(url, f"HTTP {status}")
    if status == 404:
        return RemoteNotFound(f"{url} was not found (HTTP 404). Check the URL and the scope.")
    if status == 429:
        return ServerUnreachable(f"{url} is limiting requests (HTTP 429). Try again later.")
    if 300 <= status < 400:
        return Unavailable(f"{url} redirects elsewhere (HTTP {status}). Use the server's final URL.")
    return Unavailable(f"{url} returned HTTP {status}. Check the URL and the server's log.")


def build_page_name(title: str) -> str:
    extension = ".html"
    return title.replace("/", "-").replace("\\", "-")[: MAX_NAME_LENGTH - len(extension)] + extension


def render_page(title: str, body_html: str) -> bytes:
    head = f'<!DOCTYPE html><meta charset="utf-8"><title>{escape(title)}</title>'
    return f"{head}<h1>{escape(title)}</h1>{body_html}".encode(errors="replace")

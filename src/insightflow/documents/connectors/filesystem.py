"""The files under a directory of an fsspec filesystem."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from shutil import copyfileobj
from typing import Any, BinaryIO
from urllib.parse import quote

from fsspec import AbstractFileSystem

from insightflow.documents.connectors.base import (
    IncompleteListing,
    RemoteItem,
    RemoteNotFound,
    ServerUnreachable,
)
from insightflow.documents.directories import is_ignored, is_supported_file
from insightflow.documents.parsers.blocks import MEGABYTE
from insightflow.errors import InsightFlowError, Unavailable


class FilesystemSource(ABC):
    """An item's key is its path, relative to `url`."""

    def __init__(self, filesystem: AbstractFileSystem, url: str, scope: str | None) -> None:
        self._filesystem = filesystem
        self._url, self._root = url.rstrip("/"), (scope or "").strip("/")

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _get_version(self, entry: dict[str, Any]) -> str: ...

    @abstractmethod
    def _translate_error(self, url: str, error: Exception) -> Unavailable | None: ...

    def connect(self) -> None:
        self._list_directory(self._root)

    def list_items(self) -> Iterator[RemoteItem]:
        # fsspec's `walk` and `find` skip a directory that fails, without reporting it.
        directories, errors = [self._root], list[Unavailable]()
        while directories:
            directory = directories.pop()
            try:
                entries = self._list_directory(directory)
            except Unavailable as error:
                if directory == self._root or isinstance(error, ServerUnreachable):
                    raise
                errors.append(error)
                continue
            for entry in entries:
                path = entry["name"].strip("/")
                parent, _, name = path.rpartition("/")
                if parent != directory or not name or is_ignored(name):
                    continue
                if entry["type"] == "directory":
                    directories.append(path)
                elif is_supported_file(name) and entry["size"] != 0:
                    yield RemoteItem(
                        path, self._get_version(entry), name, self._build_url(path), entry["size"]
                    )
        if errors:
            raise IncompleteListing(errors[0].message)

    def fetch_item(self, item: RemoteItem, output: BinaryIO) -> None:
        with self._translate_errors(item.key), self._filesystem.open(item.key, "rb") as file:
            copyfileobj(file, output, MEGABYTE)

    def has_item(self, key: str) -> bool:
        if self._root and not key.startswith(f"{self._root}/"):
            return False
        try:
            with self._translate_errors(key):
                entry = self._filesystem.info(key)
        except RemoteNotFound:
            return False
        return bool(entry["type"] == "file" and entry["size"] != 0)

    def _list_directory(self, path: str) -> list[dict[str, Any]]:
        with self._translate_errors(path):
            return list(self._filesystem.ls(path, detail=True))

    def _build_url(self, path: str) -> str:
        return f"{self._url}/{quote(path)}"

    @contextmanager
    def _translate_errors(self, path: str) -> Iterator[None]:
        url = self._build_url(path)
        try:
            yield
        except InsightFlowError:
            raise
        except FileNotFoundError:
            raise RemoteNotFound(f"{url} was not found. Check the URL and the scope.") from None
        except Exception as error:  # the libraries raise many types for a malformed reply
            raise self._translate_error(url, error) or Unavailable(
                f"Cannot read {url} ({type(error).__name__}). Check the URL, the scope and the server's log."
            ) from None

"""The files under a WebDAV directory."""

from typing import Any
from urllib.parse import quote

import httpx
from webdav4.client import Client, HTTPError
from webdav4.fsspec import WebdavFileSystem

from insightflow.documents.connectors.base import TIMEOUT_SECONDS, build_status_error, build_unreachable_error
from insightflow.documents.connectors.filesystem import FilesystemSource
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import NewConnector


class _QuotingClient(Client):  # type: ignore[misc]
    def join_url(self, path: str, add_trailing_slash: bool = False) -> httpx.URL:
        """webdav4 does not percent-encode `path`, so it fails on a name with `#`, `?` or `%`."""
        return httpx.URL(super().join_url(quote(path), add_trailing_slash))


class WebDavSource(FilesystemSource):
    def __init__(self, config: NewConnector) -> None:
        client = _QuotingClient(
            config.url,
            auth=(config.username, config.secret or "") if config.username else None,
            timeout=TIMEOUT_SECONDS,
            event_hooks={"request": [self._require_same_origin]},
        )
        filesystem = WebdavFileSystem(config.url, client=client, skip_instance_cache=True)
        super().__init__(filesystem, config.url, config.scope)

    def close(self) -> None:
        self._filesystem.client.http.close()

    def _require_same_origin(self, request: httpx.Request) -> None:
        """webdav4 always follows redirects."""
        base_url = httpx.URL(self._url)
        if (request.url.scheme, request.url.netloc) != (base_url.scheme, base_url.netloc):
            raise Unavailable(f"{self._url} redirects to another server. Use the server's final URL.")

    def _get_version(self, entry: dict[str, Any]) -> str:
        return f"{entry['etag']}:{entry['modified']}:{entry['size']}"

    def _translate_error(self, url: str, error: Exception) -> Unavailable | None:
        if isinstance(error, httpx.TransportError):
            return build_unreachable_error(self._url, error)
        if isinstance(error, HTTPError | httpx.HTTPStatusError):
            return build_status_error(url, error.response.status_code)
        return None

"""The HTTP layer: sends requests, validates responses and re-raises the server's error classes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from insightflow.errors import Away, InsightFlowError, InvalidInput, TooMany, Unavailable
from insightflow.network import is_loopback
from insightflow.schemas.service import Problem

_PAGE_SIZE = 200
_ERRORS_BY_CODE = {kind.code: kind for kind in InsightFlowError.__subclasses__()}


class Disconnected(Away):
    """The server could not be reached. The failure may be transient."""


def build_path(*parts: str) -> str:
    """Join `parts` into a URL path, percent-encoding each as exactly one segment."""
    if not all(parts):
        raise InvalidInput("The name or id is empty.")
    return "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


class Transport:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        try:
            base = httpx2.URL(f"{self.url}/api/v1/")
        except httpx2.InvalidURL:
            base = httpx2.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise InvalidInput(f"{url!r} is not a server's URL. Write it like http://127.0.0.1:8000.")
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InvalidInput(
                "That is not a token. `insightflow token`, on the server's machine, prints one."
            )
        self._http = httpx2.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {token}"},
            # No read timeout: the server enforces its own, which can be minutes on a slow machine.
            timeout=httpx2.Timeout(None, connect=10),
            # An explicit transport bypasses the environment's proxy, which would see the token.
            transport=httpx2.HTTPTransport(verify=base.scheme == "https") if is_loopback(base.host) else None,
        )

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def open(
        self, method: str, path: str, body: BaseModel | None = None, **options: Any
    ) -> Iterator[httpx2.Response]:
        """Yield a successful response with its body unread."""
        if body is not None:
            options["json"] = body.model_dump(mode="json", exclude_unset=True)
        params = {name: value for name, value in options.pop("params", {}).items() if value is not None}
        try:
            with self._http.stream(method, path, params=params, **options) as response:
                if not response.is_success:
                    raise self._parse_error(response)
                yield response
        except httpx2.RequestError as error:
            raise Disconnected(
                f"No reply from the server at {self.url}: {str(error).rstrip('.') or type(error).__name__}. "
                "Check that it is running and that the URL is right."
            ) from error

    def fetch[T](
        self, kind: type[T], method: str, path: str, body: BaseModel | None = None, **options: Any
    ) -> T:
        with self.open(method, path, body, **options) as response:
            return self.parse(TypeAdapter(kind), response.read())

    def fetch_all_pages[T](self, kind: type[T], path: str, **params: object) -> list[T]:
        """Fetch every page of `path`, and return all the items."""
        items: list[T] = []
        while True:
            pagination = {"limit": _PAGE_SIZE, "offset": len(items)}
            page = self.fetch(list[kind], "GET", path, params=params | pagination)  # type: ignore[valid-type]
            items += page
            if len(page) < _PAGE_SIZE:
                return items

    def download(
        self, method: str, path: str, body: BaseModel | None = None, **options: Any
    ) -> Iterator[bytes]:
        with self.open(method, path, body, **options) as response:
            yield from response.iter_bytes()

    def send(self, method: str, path: str, **options: Any) -> None:
        with self.open(method, path, **options) as response:
            response.read()

    def parse[T](self, adapter: TypeAdapter[T], content: bytes | str) -> T:
        try:
            return adapter.validate_json(content)
        except ValidationError as error:
            raise Unavailable(
                f"Cannot understand the reply from {self.url}. "
                "Check that it is an InsightFlow server of the same version as this client."
            ) from error

    def _parse_error(self, response: httpx2.Response) -> InsightFlowError:
        with suppress(ValidationError):
            problem = Problem.model_validate_json(response.read())
            if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
                return (TooMany if problem.code == TooMany.code else Away)(problem.message, int(retry_after))
            return _ERRORS_BY_CODE.get(problem.code, InsightFlowError)(problem.message)
        # The body is not a Problem: a proxy's upstream is down, or this is not an InsightFlow server.
        error_class = Disconnected if response.status_code in (502, 503, 504) else Unavailable
        return error_class(
            f"{self.url} answered {response.status_code} {response.reason_phrase}. "
            "Check that it is the URL of a running InsightFlow server."
        )


class Resource:
    """Base class for one resource's methods."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

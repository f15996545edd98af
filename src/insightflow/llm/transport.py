"""HTTP to a model server: timeouts, bounded retries, cancellation, and errors in the user's terms."""

import asyncio
import json
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, closing, contextmanager, suppress
from functools import cache
from itertools import count
from math import inf
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any, Self

import httpx2

from insightflow.errors import Cancelled, InsightFlowError, InvalidInput, ModelUnavailable, TooLarge
from insightflow.network import is_loopback
from insightflow.settings.models import ModelSettings
from insightflow.strings import sanitize_text

_CONNECT_SECONDS = 5
_MAX_RETRY_DELAY = 30
_MAX_LINE_BYTES = 4_000_000
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504, 529}
_CONTEXT_OVERFLOW = re.compile(r"context (size|length)|maximum number of tokens")  # llama.cpp, Ollama, Gemini
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')  # Gemini gives it in the body


class ServerError(ModelUnavailable):
    def __init__(
        self, message: str, http_status: int | None = None, retry_delay: float | None = None
    ) -> None:
        super().__init__(message)
        self.http_status = http_status  # None: there was no complete response
        self.retry_delay = retry_delay


class TimedOut(ModelUnavailable):
    """Not retryable unless the server is restarted."""

    brief = "The model took too long. Ask again later, or tell an admin."


class PromptTooLarge(TooLarge):
    brief = "The question and its context are too long for the model. Ask a shorter question."


@cache
def _get_event_loop() -> asyncio.AbstractEventLoop:
    """The loop on which every streamed call of this process runs."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="model-io", daemon=True).start()
    return loop


class _LineLimitedStream(httpx2.AsyncByteStream):
    """Fails on an overlong line, which a line-based parser would buffer without bound."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        line_bytes = 0
        async for chunk in self._stream:
            line_bytes = 0 if b"\n" in chunk else line_bytes + len(chunk)
            if line_bytes > _MAX_LINE_BYTES:
                raise ValueError(f"A response line exceeds {_MAX_LINE_BYTES} bytes.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit_line_length(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LineLimitedStream(response.stream)


class Transport:
    def __init__(self, url: str, api_key: str | None, settings: ModelSettings) -> None:
        base = _parse_url(url)
        self.address = str(base.copy_with(userinfo=b"", query=None)).rstrip("/")
        # Model servers often print their bind address, and a connection to 0.0.0.0 goes to loopback.
        self.is_loopback = is_loopback(base.host) or base.host == "0.0.0.0"
        self._secrets = [secret for secret in (api_key, base.password) if secret]
        self._max_retries, self._timeout = settings.model_retries, settings.model_timeout
        options: dict[str, Any] = {
            "base_url": base,
            "headers": {"Authorization": f"Bearer {api_key}"} if api_key else {},
            "timeout": httpx2.Timeout(self._timeout, connect=_CONNECT_SECONDS),
            "limits": httpx2.Limits(max_connections=None),  # the fair queue bounds concurrency
            # Loading the certificates is slow, so do it once, and only if they are needed.
            "verify": httpx2.create_ssl_context()
            if base.scheme == "https"
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy named in the environment must not see what is meant for this machine.
            "trust_env": not self.is_loopback,
        }
        self._client = httpx2.Client(**options)
        self.async_client = httpx2.AsyncClient(**options, event_hooks={"response": [_limit_line_length]})
        self._loop = _get_event_loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request_json(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """POST `body`, or GET when there is none."""
        attempts = count()
        while True:
            try:
                return self._send_request(path, body, self._client.timeout)
            except ServerError as error:
                sleep(self._get_retry_delay(error, next(attempts)))

    def probe_route(self, path: str) -> dict[str, Any]:
        """GET a route that the server may lack, without retries. Any failure gives an empty object."""
        with suppress(InsightFlowError):
            if isinstance(document := self._send_request(path, None, _CONNECT_SECONDS), dict):
                return document
        return {}

    def stream[Item](
        self, produce: Callable[[], AsyncGenerator[Item]], cancelled: Event, *, timed: bool = True
    ) -> Generator[Item]:
        """Iterate over `produce()` on the event loop. A transient error is retried until the first item."""
        deadline = monotonic() + (self._timeout if timed else inf)
        for attempt in count():
            has_started = False
            try:
                with closing(self._iterate_on_loop(produce(), cancelled, deadline)) as items:
                    for item in items:
                        has_started = True
                        yield item
                return
            except ServerError as error:
                if has_started:
                    raise
                if cancelled.wait(self._get_retry_delay(error, attempt)):
                    raise Cancelled from None

    def stream_json_lines(
        self, path: str, body: dict[str, Any], cancelled: Event, *, timed: bool = True
    ) -> Generator[dict[str, Any]]:
        """POST `body` and iterate over a newline-delimited JSON response."""

        async def read_events() -> AsyncGenerator[dict[str, Any]]:
            async with self.async_client.stream("POST", path, json=body) as response:
                if not response.is_success:
                    await response.aread()
                    self._check_status(response)
                remainder = b""
                async for chunk in response.aiter_bytes():  # aiter_lines would also split at U+2028
                    *lines, remainder = (remainder + chunk).split(b"\n")
                    for line in filter(bytes.strip, lines):
                        yield self._parse_event(line)
                if remainder.strip():
                    yield self._parse_event(remainder)

        return self.stream(read_events, cancelled, timed=timed)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Wraps I/O and response parsing, since the address may belong to some other program."""
        try:
            yield
        except httpx2.HTTPError as error:
            raise self.build_connection_error(error) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise self.build_protocol_error() from error

    def build_protocol_error(self) -> ModelUnavailable:
        return ModelUnavailable(
            f"The server at {self.address} did not answer as a model server does. Check its URL."
        )

    def build_connection_error(self, cause: BaseException | None = None) -> ModelUnavailable:
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return ServerError(
                f"Cannot reach the model server at {self.address}. Start it, or correct its URL."
            )
        if isinstance(cause, httpx2.TimeoutException | TimeoutError):
            return TimedOut(
                f"The model at {self.address} did not finish within {self._timeout:g} seconds. "
                "Use a smaller model, or raise INSIGHTFLOW_MODEL_TIMEOUT."
            )
        return ServerError(f"The model server at {self.address} broke off in mid-reply. Ask again.")

    def build_status_error(
        self, status: int, body: object, headers: Mapping[str, str], *, is_overflow: bool = False
    ) -> InsightFlowError:
        """`body` is the error response, decoded if it was JSON."""
        detail = _get_error_message(body)
        for secret in self._secrets:
            detail = detail.replace(secret, "***")
        detail = sanitize_text(" ".join(detail.split())[:300])
        if status == 413:  # Groq's limit on tokens a minute, or a proxy's on the body: not the window
            return PromptTooLarge(
                "The request exceeds the provider's limit on size or on tokens a minute (HTTP 413). "
                "Set INSIGHTFLOW_TOKEN_BUDGET below that limit."
            )
        if is_overflow or (status != 429 and _CONTEXT_OVERFLOW.search(detail)):
            return PromptTooLarge(
                f"The text is too long for the model ({detail}). "
                "Set INSIGHTFLOW_TOKEN_BUDGET below the server's window."
            )
        if status in (401, 403):
            return ServerError(
                f"The model server at {self.address} refused the API key or its permissions (HTTP {status}: "
                f"{detail}). Set INSIGHTFLOW_MODEL_API_KEY, or INSIGHTFLOW_EMBEDDING_API_KEY for embeddings.",
                status,
            )
        delay = re.fullmatch(r"(\d+\.?\d*)", headers.get("retry-after", ""))
        delay = delay or _RETRY_DELAY.search(json.dumps(body, default=str))
        outcome = "failed" if status == 200 else f"answered HTTP {status}"
        message = f"The model server at {self.address} {outcome}: {detail}"
        return ServerError(message, status, float(delay[1]) if delay else None)

    def close(self) -> None:
        self._client.close()
        asyncio.run_coroutine_threadsafe(self.async_client.aclose(), self._loop)

    def _send_request(self, path: str, body: dict[str, Any] | None, timeout: float | httpx2.Timeout) -> Any:
        with self.translate_errors():
            response = self._client.request("POST" if body else "GET", path, json=body, timeout=timeout)
            self._check_status(response)
            return response.json()

    def _iterate_on_loop[Item](
        self, source: AsyncGenerator[Item], cancelled: Event, deadline: float
    ) -> Generator[Item]:
        # A blocking read cannot be interrupted, and a server sends nothing while it processes a prompt.
        # A task can be cancelled at any point, and closing its connection makes the server stop.
        items: SimpleQueue[Item | None] = SimpleQueue()

        async def enqueue_items() -> None:
            with self.translate_errors():
                async with aclosing(source):
                    async for item in source:
                        items.put(item)

        task = asyncio.run_coroutine_threadsafe(enqueue_items(), self._loop)
        task.add_done_callback(lambda _: items.put(None))
        try:
            while not cancelled.is_set():
                if monotonic() > deadline:
                    raise self.build_connection_error(TimeoutError())
                try:
                    item = items.get(timeout=0.05)
                except Empty:
                    continue
                if item is None:
                    return task.result()
                yield item
            raise Cancelled
        finally:
            task.cancel()

    def _parse_event(self, line: bytes) -> dict[str, Any]:
        event: dict[str, Any] = json.loads(line)
        if event.get("error"):  # a failure after the response has begun
            raise self.build_status_error(200, event, {})
        return event

    def _check_status(self, response: httpx2.Response) -> None:
        if not response.is_success:
            body: object = response.text
            with suppress(ValueError):
                body = response.json()
            raise self.build_status_error(response.status_code, body, response.headers)

    def _get_retry_delay(self, error: ServerError, attempt: int) -> float:
        """Seconds to wait before the next attempt. Raises `error` if it is not retryable."""
        delay: float = 0.25 * 2**attempt if error.retry_delay is None else error.retry_delay
        is_transient = error.http_status is None or error.http_status in _TRANSIENT_STATUSES
        if not is_transient or attempt >= self._max_retries or delay > _MAX_RETRY_DELAY:
            raise error
        return delay


def list_models(transport: Transport) -> dict[str, dict[str, Any]]:
    """The entries of GET /models by id; empty if the route is missing. A server that is down is an error."""
    try:
        with transport.translate_errors():
            return {entry["id"]: entry for entry in transport.request_json("models")["data"]}
    except ServerError as error:
        if error.http_status in (None, 502, 503):
            raise
    except ModelUnavailable:
        pass
    return {}


def _get_error_message(body: object) -> str:
    match body:
        case {"error": inner} | {"message": inner} | [inner]:  # Gemini wraps its error in a list
            return _get_error_message(inner)
        case _:
            return str(body or "")


def _parse_url(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host:
            return parsed
    raise InvalidInput("A model server's URL must look like http://host:port or https://host/v1.")

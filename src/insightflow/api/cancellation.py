"""Runs slow database calls outside the shared thread pool, and cancels them when the client disconnects."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator, Mapping
from contextlib import suppress
from threading import Event

import anyio
from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from insightflow.errors import Cancelled


async def run_in_own_thread[Result](call: Callable[[], Result]) -> Result:
    """Takes no token from the pool that other routes share. Each source's queue bounds these threads."""
    return await anyio.to_thread.run_sync(call, limiter=anyio.CapacityLimiter(1))


async def _set_on_disconnect(receive: Receive, cancelled: Event) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    cancelled.set()


async def run_until_disconnect[Result](
    request: Request, call: Callable[[Event], Result], cancelled: Event | None = None
) -> Result:
    """Passes `cancelled` to `call`, and sets it if the client disconnects first."""
    cancelled = cancelled or Event()
    listener = asyncio.create_task(_set_on_disconnect(request.receive, cancelled))
    try:
        return await run_in_own_thread(lambda: call(cancelled))
    finally:
        listener.cancel()


class CancellableDownload(StreamingResponse):
    """Closes `chunks` when the client disconnects, or has not read them all in `timeout_seconds`."""

    def __init__(
        self, chunks: Generator[bytes], cancelled: Event, timeout_seconds: float, headers: Mapping[str, str]
    ) -> None:
        self._chunks, self._cancelled, self._timeout_seconds = chunks, cancelled, timeout_seconds
        super().__init__(self._read_chunks(), headers=headers)

    async def _read_chunks(self) -> AsyncIterator[bytes]:
        while (chunk := await run_in_own_thread(lambda: next(self._chunks, None))) is not None:
            yield chunk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        listener = asyncio.create_task(_set_on_disconnect(receive, self._cancelled))
        try:
            # Returning before the last chunk makes the server drop the connection.
            with anyio.move_on_after(self._timeout_seconds), suppress(Cancelled):
                await self.stream_response(send)
        finally:
            listener.cancel()
            self._cancelled.set()
            with anyio.CancelScope(shield=True):
                await run_in_own_thread(self._chunks.close)

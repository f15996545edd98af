"""Records each request's time to first byte, labelled by route pattern: a path may hold a private name."""

from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from insightflow.api.middleware.base import HttpMiddleware
from insightflow.observability.monitor import Monitor


class MetricsMiddleware(HttpMiddleware):
    def __init__(self, app: ASGIApp, monitor: Monitor) -> None:
        super().__init__(app)
        self._monitor = monitor

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_at, response_started = perf_counter(), False

        def record_request(status: int) -> None:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._monitor.record_request(method, route, status, perf_counter() - started_at)

        async def send_and_record(message: Message) -> None:
            nonlocal response_started
            if message["type"] == "http.response.start":
                response_started = True
                record_request(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_and_record)
        except Exception:
            if not response_started:  # the handler for unexpected exceptions wraps all middleware
                record_request(500)
            raise

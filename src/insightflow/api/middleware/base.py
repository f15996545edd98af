"""Base classes for pure ASGI middleware, which neither buffers nor re-wraps streaming responses."""

from abc import ABC, abstractmethod

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from insightflow.api.problems import build_error_response
from insightflow.errors import InsightFlowError


class HttpMiddleware(ABC):
    """Passes HTTP requests to `handle_request`, and lifespan events straight to `app`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self.handle_request if scope["type"] == "http" else self._app
        await handler(scope, receive, send)

    @abstractmethod
    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None: ...


class ValidatingMiddleware(HttpMiddleware):
    """Sends an error response instead of calling `app` if `validate_request` raises."""

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler, request = self._app, Request(scope)
        try:
            self.validate_request(request)
        except InsightFlowError as error:
            handler = build_error_response(request, error)
        await handler(scope, receive, send)

    @abstractmethod
    def validate_request(self, request: Request) -> None: ...

"""Counts accepted requests, so that a background server does not exit while it is in use."""

from starlette.types import ASGIApp, Receive, Scope, Send

from insightflow.api.activity import ActivityTracker
from insightflow.api.middleware.base import HttpMiddleware


class ActivityMiddleware(HttpMiddleware):
    def __init__(self, app: ASGIApp, activity: ActivityTracker) -> None:
        super().__init__(app)
        self._activity = activity

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._activity.track_request():
            await self._app(scope, receive, send)

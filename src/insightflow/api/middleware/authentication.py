"""Authenticates API requests by session cookie or bearer token, and again while they are in progress."""

from contextlib import suppress
from time import monotonic

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from insightflow.api.context import Services
from insightflow.api.middleware.base import HttpMiddleware
from insightflow.api.middleware.csrf import require_same_origin
from insightflow.api.middleware.route_patterns import PROBE_ROUTES, SIGN_IN_ROUTES, is_api_request
from insightflow.api.problems import build_error_response
from insightflow.auth.callers import Caller
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.errors import Away, InsightFlowError, NotSignedIn

# The maximum time for which a request in progress can outlive its session, token or role.
RECHECK_SECONDS = 1.0


class _AccessRevokedError(Exception):
    """The caller's access changed during a streaming response."""


class AuthenticationMiddleware(HttpMiddleware):
    """Sets `request.state.caller`, which is None for probes, static pages and anonymous sign-in requests."""

    def __init__(self, app: ASGIApp, services: Services) -> None:
        super().__init__(app)
        self._services = services

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, checked_at = Request(scope), monotonic()
        try:
            caller = request.state.caller = await self._authenticate_if_required(request)
        except InsightFlowError as error:
            await build_error_response(request, error)(scope, receive, send)
            return
        except STORE_UNAVAILABLE_ERRORS:
            outage = Away("InsightFlow cannot reach its own records. Try again in a moment.")
            await build_error_response(request, outage)(scope, receive, send)
            return

        async def is_revoked() -> bool:
            nonlocal checked_at
            if caller is None or monotonic() - checked_at < RECHECK_SECONDS:
                return False
            checked_at = monotonic()
            try:
                return await self._authenticate(request) != caller
            except NotSignedIn:
                return True
            except STORE_UNAVAILABLE_ERRORS:
                return False  # nothing can be revoked during a store outage, and streams must survive it

        async def receive_if_authorized() -> Message:
            # Without this check, a client could delay the body until after a revocation.
            message = await receive()
            is_complete = message["type"] == "http.request" and not message.get("more_body")
            if is_complete and request.method != "GET" and await is_revoked():
                raise HTTPException(401, "Your access changed while this was being sent.")
            return message

        async def send_if_authorized(message: Message) -> None:
            if message.get("more_body") and await is_revoked():
                raise _AccessRevokedError
            await send(message)

        # An unfinished response drops the connection, so a partial download cannot look complete.
        with suppress(_AccessRevokedError):
            await self._app(scope, receive_if_authorized, send_if_authorized)

    async def _authenticate_if_required(self, request: Request) -> Caller | None:
        if request in PROBE_ROUTES or not is_api_request(request):
            return None
        try:
            return await self._authenticate(request)
        except NotSignedIn:
            if request not in SIGN_IN_ROUTES:
                raise
            require_same_origin(request)
            return None

    async def _authenticate(self, request: Request) -> Caller:
        sessions = self._services.sessions
        if "authorization" not in request.headers and (secret := request.cookies.get(sessions.cookie_name)):
            require_same_origin(request)
            return await run_in_threadpool(sessions.authenticate_cookie, secret)
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        bearer = token if scheme.lower() == "bearer" else None
        return await run_in_threadpool(self._services.tokens.authenticate_token, bearer)

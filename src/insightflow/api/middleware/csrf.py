"""Protection against cross-site request forgery."""

from fastapi import Request
from starlette.types import ASGIApp

from insightflow.api.middleware.base import ValidatingMiddleware
from insightflow.api.middleware.route_patterns import is_monitoring_request
from insightflow.errors import Refused

# A cross-origin page cannot send this header without a CORS preflight, which is never granted.
_CSRF_HEADER = "X-Requested-With"
_CROSS_SITE_MESSAGE = "Requests from the pages of another site are refused."


class CsrfMiddleware(ValidatingMiddleware):
    """Rejects a request whose Origin header matches neither its Host header nor `public_url`."""

    def __init__(self, app: ASGIApp, public_url: str | None) -> None:
        super().__init__(app)
        self._public_url = public_url

    def validate_request(self, request: Request) -> None:
        origin = request.headers.get("origin")
        # `public_url` is accepted with any Host header, because a proxy may have rewritten that.
        if origin is None or origin == self._public_url or is_monitoring_request(request):
            return
        if origin.partition("://")[2].lower() != request.headers.get("host", "").lower():
            raise Refused(_CROSS_SITE_MESSAGE)
        if origin.replace("http:", "https:", 1) == self._public_url:
            raise Refused(f"Use {self._public_url}: this page came without TLS.")


def require_same_origin(request: Request) -> None:
    """The additional check for a request that no bearer token authenticates.

    A SameSite cookie is insufficient, because another port on the same host is the same site.
    """
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Refused(_CROSS_SITE_MESSAGE)
    if request.method not in ("GET", "HEAD") and _CSRF_HEADER not in request.headers:
        raise Refused(f"Without a token, a request that changes something needs the header {_CSRF_HEADER}.")

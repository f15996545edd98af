"""Matches requests by method and path, because middleware runs before routing."""

import re

from fastapi import Request

from insightflow.api.context import API_PREFIX, OPENAI_PREFIX


class RouteSet:
    """Patterns are `METHOD /path`, under `API_PREFIX`. `*` matches one segment, and GET matches HEAD."""

    def __init__(self, *patterns: str) -> None:
        escaped = (re.escape(pattern.replace(" ", f" {API_PREFIX}")) for pattern in patterns)
        self._regex = re.compile("|".join(escaped).replace(r"\*", "[^/]+"))

    def __contains__(self, request: Request) -> bool:
        method = "GET" if request.method == "HEAD" else request.method
        return bool(self._regex.fullmatch(f"{method} {request.scope['path']}"))


PROBE_ROUTES = RouteSet("GET /health", "GET /health/live")
METRICS_ROUTES = RouteSet("GET /metrics")
SIGN_IN_ROUTES = RouteSet(
    "GET /session",
    "POST /session",
    "POST /session/invitation",
    "POST /session/password",
    "POST /session/sso",
    "POST /session/sso/callback",
)


def is_api_request(request: Request) -> bool:
    return request.scope["path"].startswith("/api/") or is_openai_request(request)


def is_openai_request(request: Request) -> bool:
    return bool(request.scope["path"].startswith(f"{OPENAI_PREFIX}/"))


def is_monitoring_request(request: Request) -> bool:
    """Probes and scrapers connect by IP address, so they are exempt from the host and origin checks.

    A probe response holds no data, and a DNS rebinding page has no token with which to read metrics.
    """
    return request in PROBE_ROUTES or (request in METRICS_ROUTES and "authorization" in request.headers)

"""The token scopes that each route accepts. An unlisted route requires the scope `full`."""

from fastapi import Request

from insightflow.api.middleware.base import ValidatingMiddleware
from insightflow.api.middleware.route_patterns import (
    METRICS_ROUTES,
    SIGN_IN_ROUTES,
    RouteSet,
    is_openai_request,
)
from insightflow.auth.callers import Caller
from insightflow.schemas.people import TokenScope

# Each MCP tool checks its own scope.
_ANY_SCOPE_ROUTES = RouteSet("GET /openapi.json", "GET /mcp", "POST /mcp", "DELETE /mcp")

_ROUTES_BY_SCOPE: dict[TokenScope, RouteSet] = {
    "read": RouteSet(
        "GET /sources",
        "GET /sources/*/catalogue",
        "POST /sources/*/query",
        "POST /sources/*/why",
        "GET /sources/*/overview",
        "POST /sources/*/export",
        "POST /search",
        "GET /collections",
        "GET /documents",
        "GET /documents/*",
        "GET /documents/*/file",
        "GET /documents/*/image",
        "GET /documents/*/passages/*",
        "GET /dashboards",
        "GET /dashboards/*",
        "GET /dashboards/*/filter-choices",
        "GET /dashboards/*/suggested-filters",
        "POST /dashboards/*/refresh",
        "GET /pins",
        "POST /pins/*/refresh",
        "GET /suggestions",
        "GET /welcome",
    ),
    "ask": RouteSet(
        "POST /chat",
        "GET /turns/*",
        "GET /turns/*/events",
        "GET /turns/*/trace",
        "GET /turns/*/export",
        "POST /turns/*/cancel",
        "GET /conversations",
        "POST /conversations",
        "GET /conversations/*/messages",
        "GET /conversations/*/export",
        "GET /reports",
        "GET /reports/*",
        "GET /reports/*/export",
        "POST /reports/*/refresh",
        "GET /digests",
        "POST /digests",
        "GET /digests/*",
        "GET /models",
    ),
    "upload": RouteSet(
        "GET /collections",
        "GET /documents",
        "POST /documents",
        "GET /documents/*",
        "PATCH /documents/*",
        "DELETE /documents/*",
        "POST /documents/*/retry",
        "GET /models",
    ),
    "propose": RouteSet(
        "POST /actions",
        "GET /action-rules",
        "GET /actions",
        "GET /actions/*",
        "GET /contacts",
        "GET /webhooks",
        "GET /schedules",
        "GET /schedules/*",
        "GET /schedules/*/runs",
        "POST /schedules/*/read",
        "POST /schedules/*/pause",
        "DELETE /schedules/*",
    ),
    "approve": RouteSet(
        "GET /actions",
        "GET /actions/*",
        "PATCH /actions/*",
        "GET /actions/*/files/*",
        "POST /hitl/*/approve",
        "POST /hitl/*/reject",
        "POST /schedules/*/resume",
    ),
    "metrics": METRICS_ROUTES,
}


class ScopeMiddleware(ValidatingMiddleware):
    def validate_request(self, request: Request) -> None:
        caller: Caller | None = request.state.caller
        if caller is None or "full" in caller.scopes:
            return
        if request in _ANY_SCOPE_ROUTES or request in SIGN_IN_ROUTES:
            return
        if is_openai_request(request):
            caller.require_scope("ask")
            return
        accepted_scopes = [scope for scope, routes in _ROUTES_BY_SCOPE.items() if request in routes]
        if caller.scopes.isdisjoint(accepted_scopes):
            caller.require_scope(accepted_scopes[0] if accepted_scopes else "full")

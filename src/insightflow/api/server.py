"""Builds the FastAPI application from the routers and middleware."""

from fastapi import APIRouter, FastAPI
from fastapi.middleware import Middleware

from insightflow.api.context import API_PREFIX, CallerDep, Services, ServicesDep
from insightflow.api.mcp import McpEndpoint
from insightflow.api.middleware.activity import ActivityMiddleware
from insightflow.api.middleware.authentication import AuthenticationMiddleware
from insightflow.api.middleware.csrf import CsrfMiddleware
from insightflow.api.middleware.headers import SecurityHeadersMiddleware
from insightflow.api.middleware.hosts import AllowedHostsMiddleware
from insightflow.api.middleware.metrics import MetricsMiddleware
from insightflow.api.middleware.scopes import ScopeMiddleware
from insightflow.api.middleware.static_pages import StaticPagesMiddleware
from insightflow.api.openai.router import router as openai_router
from insightflow.api.problems import register_exception_handlers
from insightflow.api.routers import (
    actions,
    admin,
    board,
    chat,
    connectors,
    conversations,
    dashboards,
    documents,
    evaluation,
    grants,
    memory,
    models,
    operations,
    people,
    reports,
    research,
    review,
    schedules,
    sessions,
    sources,
    welcome,
)
from insightflow.errors import Conflict
from insightflow.schemas.service import Problem

MAX_BODY_BYTES = 16 * 2**20  # the upload route sets its own
_FEATURE_MODULES = (
    sessions,
    people,
    grants,
    welcome,
    chat,
    conversations,
    board,
    dashboards,
    reports,
    sources,
    documents,
    connectors,
    actions,
    schedules,
    research,
    memory,
    review,
    evaluation,
    models,
    admin,
)

router = APIRouter(tags=["server"])


@router.post("/shutdown", status_code=202)
def shut_down(services: ServicesDep, caller: CallerDep, if_quiet: bool = False) -> None:
    """Running turns get time to end. What is left goes to another process, or to the next start."""
    caller.require_admin("stop the server")
    if if_quiet and services.conversations.is_busy():
        raise Conflict("The server is answering a question.")
    services.activity.draining.set()


def create_schema_app(*, worker: bool = False) -> FastAPI:
    """Build the application without services, which is enough to generate the OpenAPI document."""
    api = FastAPI(
        title="InsightFlow",
        version=operations.VERSION,
        openapi_url=f"{API_PREFIX}/openapi.json",
        # Swagger UI and ReDoc load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY_BYTES,
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    )
    api.include_router(router, prefix=API_PREFIX)
    for module in (operations,) if worker else (operations, *_FEATURE_MODULES):
        api.include_router(module.router, prefix=API_PREFIX)
    return api


def create_api(services: Services, *, worker: bool = False) -> FastAPI:
    """With `worker`, only the health, metrics and shutdown routes are served."""
    api = create_schema_app(worker=worker)
    api.state.services = services
    if not worker:
        api.include_router(openai_router)
        api.add_route(f"{API_PREFIX}/mcp", McpEndpoint(services), include_in_schema=False)  # type: ignore[arg-type]
    api.user_middleware += [  # outermost first
        Middleware(MetricsMiddleware, services.monitor),
        Middleware(SecurityHeadersMiddleware),
        Middleware(AllowedHostsMiddleware, services.settings),
        Middleware(CsrfMiddleware, services.settings.public_url),
        Middleware(AuthenticationMiddleware, services),
        Middleware(ScopeMiddleware),
        Middleware(ActivityMiddleware, services.activity),
        Middleware(StaticPagesMiddleware),
    ]
    register_exception_handlers(api)
    return api

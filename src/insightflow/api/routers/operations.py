"""Readiness, liveness and metrics. A worker serves these too."""

from importlib.metadata import version

import anyio
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.errors import Away, Unavailable
from insightflow.schemas.service import Health

VERSION = version("insightflow")
_PROBE_TIMEOUT_SECONDS = 3

router = APIRouter(tags=["server"])


@router.get("/health")
async def health(services: ServicesDep) -> Health:
    """Readiness: 200 while the records answer and the server is not shutting down, else 503."""
    if services.activity.draining.is_set() or services.activity.stopping.is_set():
        raise Away("This server is shutting down.")
    with anyio.move_on_after(_PROBE_TIMEOUT_SECONDS):
        # A dedicated limiter keeps the probe from queueing behind slow requests.
        if await anyio.to_thread.run_sync(
            services.monitor.is_store_reachable, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
        ):
            return Health(version=VERSION)
    raise Unavailable("InsightFlow cannot reach its own records.")


@router.get("/health/live")
async def live() -> Health:
    """Liveness: 200 for as long as the process serves, whatever has become of what it depends on."""
    return Health(version=VERSION)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(services: ServicesDep, caller: CallerDep) -> PlainTextResponse:
    """This process's metrics, in Prometheus's text format."""
    text = services.monitor.metrics.render_metrics(caller)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")

"""Dashboards. `dashboard` is an id or a name. Tiles are added and changed through `/pins`."""

from functools import partial

from fastapi import APIRouter, Request

from insightflow.api.cancellation import run_until_disconnect
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.board import (
    DashboardChange,
    DashboardFilter,
    DashboardLayout,
    DashboardRefresh,
    DashboardSummary,
    FilterChoices,
    NewDashboard,
    TileResult,
)

router = APIRouter(prefix="/dashboards", tags=["board"])


@router.get("")
def list_dashboards(services: ServicesDep, caller: CallerDep) -> list[DashboardSummary]:
    """The caller's own dashboards, and those that are shared with them."""
    return services.dashboards.list_dashboards(caller)


@router.post("", status_code=201)
def create_dashboard(services: ServicesDep, caller: CallerDep, new: NewDashboard) -> DashboardLayout:
    return services.dashboards.create_dashboard(caller, new.name)


@router.get("/{dashboard}")
def get_dashboard_layout(services: ServicesDep, caller: CallerDep, dashboard: str) -> DashboardLayout:
    return services.dashboards.get_dashboard(caller, dashboard)


@router.patch("/{dashboard}")
def change_dashboard(
    services: ServicesDep, caller: CallerDep, dashboard: str, change: DashboardChange
) -> DashboardLayout:
    return services.dashboards.update_dashboard(caller, dashboard, change)


@router.delete("/{dashboard}", status_code=204)
def delete_dashboard(services: ServicesDep, caller: CallerDep, dashboard: str) -> None:
    """Its pins are deleted too."""
    services.dashboards.delete_dashboard(caller, dashboard)


@router.post("/{dashboard}/refresh")
async def refresh_dashboard(
    services: ServicesDep, caller: CallerDep, dashboard: str, refresh: DashboardRefresh, request: Request
) -> list[TileResult]:
    """Run its tiles concurrently, with the caller's grants and no model call."""
    call = partial(services.dashboards.refresh_dashboard, caller, dashboard, refresh)
    return await run_until_disconnect(request, call)


@router.get("/{dashboard}/filter-choices")
async def list_filter_choices(
    services: ServicesDep, caller: CallerDep, dashboard: str, name: str, request: Request
) -> FilterChoices:
    """The distinct values that the caller can see in the columns of the filter `name`."""
    call = partial(services.dashboards.list_filter_choices, caller, dashboard, name)
    return await run_until_disconnect(request, call)


@router.get("/{dashboard}/suggested-filters")
def suggest_filters(services: ServicesDep, caller: CallerDep, dashboard: str) -> list[DashboardFilter]:
    """One filter per date or category column, ordered by the number of tiles that it applies to."""
    return services.dashboards.suggest_filters(caller, dashboard)

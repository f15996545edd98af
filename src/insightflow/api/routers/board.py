"""Pinned queries."""

from functools import partial

from fastapi import APIRouter, Request

from insightflow.api.cancellation import run_until_disconnect
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.answers import Query
from insightflow.schemas.board import NewPin, Pin, PinChange

router = APIRouter(prefix="/pins", tags=["board"])


@router.get("")
def list_pins(services: ServicesDep, caller: CallerDep) -> list[Pin]:
    return services.dashboards.list_pins(caller)


@router.post("", status_code=201)
def add_pin(services: ServicesDep, caller: CallerDep, pin: NewPin) -> Pin:
    return services.dashboards.add_pin(caller, pin)


@router.patch("/{pin_id}")
def change_pin(services: ServicesDep, caller: CallerDep, pin_id: str, change: PinChange) -> Pin:
    return services.dashboards.update_pin(caller, pin_id, change)


@router.delete("/{pin_id}", status_code=204)
def remove_pin(services: ServicesDep, caller: CallerDep, pin_id: str) -> None:
    services.dashboards.remove_pin(caller, pin_id)


@router.post("/{pin_id}/refresh")
async def refresh_pin(services: ServicesDep, caller: CallerDep, pin_id: str, request: Request) -> Query:
    """Run its query through the guard, with no model call. The result has the pin's chart."""
    return await run_until_disconnect(request, partial(services.dashboards.refresh_pin, caller, pin_id))

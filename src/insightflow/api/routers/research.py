"""News digests and their schedules."""

from typing import Annotated

from fastapi import APIRouter, Query

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.research import Digest, DigestRequest, Schedule, ScheduleRequest

router = APIRouter(tags=["digests"])


@router.post("/digests", status_code=202)
def request_digest(request: DigestRequest, services: ServicesDep, caller: CallerDep) -> Digest:
    """Start a digest. It is made in the background."""
    return services.digests.request_digest(caller, request)


@router.get("/digests")
def list_digests(
    services: ServicesDep, caller: CallerDep, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> list[Digest]:
    """Your digests, newest first."""
    return services.digests.list_digests(caller, limit)


@router.get("/digests/{digest_id}")
def get_digest(
    digest_id: str, services: ServicesDep, caller: CallerDep, wait: Annotated[float, Query(ge=0, le=30)] = 0
) -> Digest:
    """`wait` is how many seconds to wait for a pending digest."""
    return services.digests.get_digest(caller, digest_id, wait)


@router.delete("/digests/{digest_id}", status_code=204)
def delete_digest(digest_id: str, services: ServicesDep, caller: CallerDep) -> None:
    services.digests.delete_digest(caller, digest_id)


@router.post("/digest-schedules", status_code=201)
def add_schedule(request: ScheduleRequest, services: ServicesDep, caller: CallerDep) -> Schedule:
    return services.schedules.add_schedule(caller, request)


@router.get("/digest-schedules")
def list_schedules(services: ServicesDep, caller: CallerDep) -> list[Schedule]:
    return services.schedules.list_schedules(caller)


@router.delete("/digest-schedules/{schedule_id}", status_code=204)
def cancel_schedule(schedule_id: str, services: ServicesDep, caller: CallerDep) -> None:
    """Digests that it has made are kept."""
    services.schedules.cancel_schedule(caller, schedule_id)

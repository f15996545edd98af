"""Scheduled queries and alerts. To create one, propose an action of the kind `schedule`."""

from typing import Annotated

from fastapi import APIRouter, Query

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schedules.service import DEFAULT_RUN_COUNT
from insightflow.schemas.schedules import RunStatus, ScheduledQuery, ScheduleRun

router = APIRouter(prefix="/schedules", tags=["schedules"])


@router.get("")
def list_scheduled_queries(services: ServicesDep, caller: CallerDep) -> list[ScheduledQuery]:
    """Your schedules and alerts, newest first. An admin gets everyone's."""
    return services.scheduled_queries.list_schedules(caller)


@router.get("/{schedule_id}")
def get_scheduled_query(schedule_id: str, services: ServicesDep, caller: CallerDep) -> ScheduledQuery:
    return services.scheduled_queries.get_schedule(caller, schedule_id)


@router.get("/{schedule_id}/runs")
def list_schedule_runs(
    schedule_id: str,
    services: ServicesDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = DEFAULT_RUN_COUNT,
    status: RunStatus | None = None,
) -> list[ScheduleRun]:
    """Newest first."""
    return services.scheduled_queries.list_runs(caller, schedule_id, limit, status)


@router.post("/{schedule_id}/read")
def mark_scheduled_query_read(schedule_id: str, services: ServicesDep, caller: CallerDep) -> ScheduledQuery:
    """Reset `unread_count`, if you are its owner."""
    return services.scheduled_queries.mark_read(caller, schedule_id)


@router.post("/{schedule_id}/pause")
def pause_scheduled_query(schedule_id: str, services: ServicesDep, caller: CallerDep) -> ScheduledQuery:
    return services.scheduled_queries.pause_schedule(caller, schedule_id)


@router.post("/{schedule_id}/resume")
def resume_scheduled_query(schedule_id: str, services: ServicesDep, caller: CallerDep) -> ScheduledQuery:
    """Runs that were due during the pause are skipped."""
    return services.scheduled_queries.resume_schedule(caller, schedule_id)


@router.delete("/{schedule_id}", status_code=204)
def delete_scheduled_query(schedule_id: str, services: ServicesDep, caller: CallerDep) -> None:
    """Its deliveries stay in the audit log."""
    services.scheduled_queries.delete_schedule(caller, schedule_id)

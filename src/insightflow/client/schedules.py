"""Scheduled queries and alerts."""

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.actions import Action, Proposal
from insightflow.schemas.schedules import (
    SCHEDULE_KIND,
    RunStatus,
    ScheduleDefinition,
    ScheduledQuery,
    ScheduleRun,
)


class ScheduledQueries(Resource):
    def propose(self, definition: ScheduleDefinition) -> Action:
        """Return the pending action. Once it is approved, its id is the schedule's."""
        proposal = Proposal(kind=SCHEDULE_KIND, payload=definition.model_dump(mode="json"))
        return self._transport.fetch(Action, "POST", "actions", proposal)

    def get(self, schedule_id: str) -> ScheduledQuery:
        return self._transport.fetch(ScheduledQuery, "GET", build_path("schedules", schedule_id))

    def list_runs(
        self, schedule_id: str, *, limit: int | None = None, status: RunStatus | None = None
    ) -> list[ScheduleRun]:
        path = build_path("schedules", schedule_id, "runs")
        return self._transport.fetch(
            list[ScheduleRun], "GET", path, params={"limit": limit, "status": status}
        )

    def mark_read(self, schedule_id: str) -> ScheduledQuery:
        return self._transport.fetch(ScheduledQuery, "POST", build_path("schedules", schedule_id, "read"))

    def pause(self, schedule_id: str) -> ScheduledQuery:
        return self._transport.fetch(ScheduledQuery, "POST", build_path("schedules", schedule_id, "pause"))

    def resume(self, schedule_id: str) -> ScheduledQuery:
        return self._transport.fetch(ScheduledQuery, "POST", build_path("schedules", schedule_id, "resume"))

    def delete(self, schedule_id: str) -> None:
        self._transport.send("DELETE", build_path("schedules", schedule_id))

    def list(self) -> list[ScheduledQuery]:
        return self._transport.fetch(list[ScheduledQuery], "GET", "schedules")

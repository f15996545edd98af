"""Scheduled queries and alerts. Schedules of news digests are in `research`."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from insightflow.schemas.actions import Strict
from insightflow.schemas.databases import ExportFormat

SCHEDULE_KIND = "schedule"

DatePeriod = Literal["fixed", "day", "week", "month", "quarter", "year"]
Comparison = Literal["<", "<=", ">", ">=", "=", "!="]
RunStatus = Literal["pending", "not_triggered", "done", "partly_done", "failed", "outcome_unknown"]


class AlertCondition(Strict):
    column: str | None = Field(None, description="A numeric column of the result. Unset: the row count.")
    operator: Comparison
    threshold: float


class ScheduleDefinition(Strict):
    """The payload of a `schedule` action."""

    title: str = Field(min_length=1, max_length=200, description="Also the subject of its emails.")
    source: str
    sql: str = Field(description="May contain date expressions, such as `'{{today/w-1w}}'`.")
    period: DatePeriod | None = Field(
        None, description="What the date literals in `sql` move with. Required if it has any."
    )
    as_of: date | None = Field(None, description="The day on which `sql` was written. Unset: today.")
    cron: str = Field(max_length=200, description="Five fields, such as `0 8 * * MON`.")
    time_zone: str = Field(max_length=100, description="An IANA name, such as `Europe/London`.")
    to: list[str] = Field([], description="Without this or `endpoint`, it is delivered in the app.")
    cc: list[str] = Field([])
    bcc: list[str] = Field([])
    endpoint: str | None = Field(None, description="A webhook endpoint's name, instead of `to`.")
    message: str = Field("", max_length=10_000, description="Text that precedes the result.")
    attachment: ExportFormat | None = Field(None, description="Unset: only a long result is attached.")
    alert: AlertCondition | None = Field(None, description="Deliver only when this becomes true.")

    @property
    def is_in_app(self) -> bool:
        return not (self.to or self.endpoint)


class ScheduledQuery(BaseModel):
    id: str = Field(description="Also the id of the action that approved it.")
    title: str
    owner: str
    owner_name: str
    summary: str
    definition: ScheduleDefinition | None = Field(description="Null if it uses data that you may not see.")
    next_at: datetime | None = Field(description="Null while it is paused.")
    pause_reason: str | None
    error: str | None = Field(description="Why the latest run failed.")
    unread_count: int = Field(description="Messages delivered in the app that its owner has not read.")


class ScheduleRun(BaseModel):
    id: str
    due_at: datetime
    status: RunStatus
    outcome: str | None = Field(description="For a delivery in the app, the message.")
    action_id: str | None = Field(description="The email or webhook action that delivered it.")

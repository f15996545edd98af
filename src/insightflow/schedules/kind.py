"""The `schedule` action kind. Its preview shows what every run will do, and executing it starts the runs."""

from datetime import date, datetime
from itertools import islice
from typing import Self

from pydantic import model_validator

from insightflow.actions.kinds.base import Attempt, Done, Kind, Prepared
from insightflow.actions.service import ActionService
from insightflow.auth.callers import Caller
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import InvalidInput
from insightflow.schedules import dates, repository
from insightflow.schedules.alerts import check_alert, describe_condition
from insightflow.schedules.messages import build_in_app_message, build_payload, get_delivery_kind
from insightflow.schedules.recurrence import Recurrence
from insightflow.schedules.sum_columns import find_sum_columns
from insightflow.schemas.actions import Preview
from insightflow.schemas.answers import Query
from insightflow.schemas.schedules import SCHEDULE_KIND, ScheduleDefinition

_PREVIEWED_RUN_COUNT = 3


class SchedulePayload(ScheduleDefinition):
    """Validation replaces date literals with expressions, so the stored SQL is the SQL that is approved."""

    @property
    def recurrence(self) -> Recurrence:
        return Recurrence(self.cron, self.time_zone)

    @property
    def today(self) -> date:
        return self.recurrence.get_local_date(now())

    @model_validator(mode="after")
    def _normalize_definition(self) -> Self:
        if self.to and self.endpoint:
            raise ValueError("give either `to` or `endpoint`")
        if not self.to and (self.cc or self.bcc or self.attachment):
            raise ValueError("`cc`, `bcc` and `attachment` apply only to an email")
        self.recurrence.validate()
        if self.period:
            as_of = self.as_of or self.today
            periods = dict.fromkeys(dates.list_date_literals(self.sql, as_of), self.period)
            self.sql = dates.convert_literals(self.sql, periods, as_of)
            self.period = "fixed" if self.period == "fixed" else None
        self.as_of = None
        return self


class ScheduleKind(Kind[SchedulePayload]):
    name = SCHEDULE_KIND
    payload = SchedulePayload
    repeatable = True

    def __init__(self, store: Store, databases: DataSourceService, actions: ActionService) -> None:
        self._store, self._databases, self._actions = store, databases, actions

    def describe(self, payload: SchedulePayload) -> str:
        return f"schedule “{payload.title}”"

    def get_queries(self, payload: SchedulePayload) -> set[tuple[str, str]]:
        return {(payload.source, dates.render_dates(payload.sql, payload.today))}

    def prepare(self, caller: Caller, payload: SchedulePayload) -> Prepared:
        """Runs the query and prepares a delivery, so that an error surfaces before the approval."""
        today, recurrence = payload.today, payload.recurrence
        if not payload.is_in_app:
            self._actions.rules.require_grant(caller, get_delivery_kind(payload))
        warnings = _check_date_literals(payload)
        query = self._databases.queries.run_query(
            caller, payload.source, dates.render_dates(payload.sql, today)
        )
        audience = payload.endpoint or ", ".join([*payload.to, *payload.cc, *payload.bcc])
        audience = audience or f"{caller.name} in the app"
        summary = f"Send “{payload.title}” to {audience} {recurrence.describe()}."
        fields = {"Schedule": f"{recurrence.describe()}, until it is paused or deleted"}
        if payload.alert:
            condition = describe_condition(payload.alert, query)
            summary = f"Alert {audience} when {condition}, checking {recurrence.describe()}."
            fields["Condition"] = f"{condition}. It is sent each time this becomes true."
            check = check_alert(payload.alert, query, (), find_sum_columns(self._databases, caller, query))
            if check.is_triggered:
                warnings.append("The condition is met now. If it still is, the first check sends the alert.")
                query = query.model_copy(update={"rows": check.new_rows})
        delivery = self._prepare_delivery(caller, payload, query)
        files = delivery.preview.files
        run_times = list(islice(recurrence.iter_times(now()), _PREVIEWED_RUN_COUNT))
        fields = {
            **{label: text for label, text in delivery.preview.fields.items() if label not in files},
            **fields,
            "Next runs": "\n".join(_describe_run(payload, time) for time in run_times),
            "Source": query.describe_origin(),
            "Query": payload.sql,
            **({"Attachment": ", ".join(files)} if files else {}),
            "Example": "The message below has today's data. Each run reads the data again.",
        }
        preview = Preview(
            summary=summary,
            fields=fields,
            text=delivery.preview.text,
            warnings=[*warnings, *delivery.preview.warnings],
        )
        return Prepared(preview, delivery.premise, delivery.delivery_kind)

    def _prepare_delivery(self, caller: Caller, payload: SchedulePayload, query: Query) -> Prepared:
        if payload.is_in_app:
            text = build_in_app_message(payload, query)
            return Prepared(Preview(summary="", fields={"Delivery": "On the Schedules page"}, text=text))
        kind, delivery = get_delivery_kind(payload), build_payload(payload, query, payload.today, caller.name)
        version = self._actions.prepare_action(caller, kind, delivery).version
        return Prepared(version.preview, version.premise, kind)

    def execute(self, payload: SchedulePayload, attempt: Attempt) -> Done:
        next_at = payload.recurrence.get_next_time(now())
        with self._store.write() as connection:
            repository.insert_schedule(connection, self._store, attempt.action_id, attempt.caller.id, next_at)
        return Done(f"Scheduled “{payload.title}”. The first run is on {_format_time(payload, next_at)}.")


def _check_date_literals(payload: SchedulePayload) -> list[str]:
    """Return a warning if the query has fixed dates. Raise unless `period` says that they are intended."""
    literals = ", ".join(dates.list_date_literals(payload.sql, payload.today))
    if literals and payload.period is None:
        raise InvalidInput(
            f"The query has the dates {literals}, so every run would cover the same period. "
            "Set `period` to day, week, month, quarter or year to move them with each run, or to fixed."
        )
    return [f"These dates are the same in every run: {literals}."] if literals else []


def _describe_run(payload: SchedulePayload, time: datetime) -> str:
    day = payload.recurrence.get_local_date(time)
    values = [dates.render_dates(expression, day) for expression in dates.list_expressions(payload.sql)]
    return _format_time(payload, time) + (f", with the dates {' and '.join(values)}" if values else "")


def _format_time(payload: SchedulePayload, time: datetime) -> str:
    return f"{payload.recurrence.localize_time(time):%a %Y-%m-%d %H:%M %Z}"

"""Drafts a schedule or an alert for an earlier result, in a model call of its own."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from tzlocal import get_localzone_name

from insightflow.actions.proposals import PreparedAction
from insightflow.actions.service import ActionService
from insightflow.agents.base import Run
from insightflow.agents.executor.context import ActionRequest, build_prompt
from insightflow.agents.executor.drafts import AGENT, OWN_ADDRESS
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.agents.executor.payloads import Payload
from insightflow.agents.executor.recipients import WHO_QUESTION, RecipientResolver
from insightflow.agents.executor.results import Result
from insightflow.errors import InvalidInput
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.schedules.dates import convert_literals, list_date_literals, list_periods
from insightflow.schedules.recurrence import Recurrence
from insightflow.schemas.actions import Action
from insightflow.schemas.schedules import SCHEDULE_KIND, Comparison, DatePeriod

ROW_COUNT = "row count"  # SYSTEM_PROMPT names this value
NO_RESULT = "I can schedule the result of a database query. Which figures should I look up for it?"
NO_DELAY = "I can send it now, regularly or as an alert, but not once at a later time. Which do you want?"
_MAX_TOKENS = 400
_MAX_CALL_COUNT = 2

SYSTEM_PROMPT = """\
You fill in a schedule for a query's result. Reply with JSON.

- type: "recurring" sends it at regular times; "alert" sends it when a condition becomes true; \
"later" sends it once, at a later time; "now" is anything else.
- replaces: the number of a waiting draft that this corrects, else null.
- result: the number of the result to send.
- to: copy each name or address from the request; "me" is the user. Never turn a name into an address.
- endpoint: a webhook endpoint that the user names instead, else null.
- cron: minute hour day month weekday. With no time given, 8:00; an alert is checked hourly.
- time_zone: an IANA name, only if the user gives a place or zone, else null.
- attachment: csv or xlsx, only if the user asks for a file, else null.
- condition: for an alert, else null. column is one of the result's, or "row count" to hear of any row.
- dates: for each listed date of the query, the period of the question that it follows: \
day (yesterday, the last 30 days), week, month, quarter or year. "fixed" if the question names that very date.
- title: brief, in the user's language, with no date.

Examples, where result 1 answers "Trips per driver last month" with the columns driver and trips:
Request: Forward that to Ines on the 2nd of each month at half past six, Lisbon time
{"type": "recurring", "replaces": null, "result": 1, "to": ["Ines"], "endpoint": null, "cron": "30 6 2 * *", \
"time_zone": "Europe/Lisbon", "attachment": null, "condition": null, \
"dates": {"2031-04-01": "month", "2031-05-01": "month"}, "title": "Trips per driver"}
Request: Warn me if anyone goes over 90
{"type": "alert", "replaces": null, "result": 1, "to": ["me"], "endpoint": null, "cron": "0 * * * *", \
"time_zone": null, "attachment": null, "condition": {"column": "trips", "operator": ">", "threshold": 90}, \
"dates": {"2031-04-01": "month", "2031-05-01": "month"}, "title": "Drivers with many trips"}
Request: Post it on fleet-chat on Fridays
{"type": "recurring", "replaces": null, "result": 1, "to": [], "endpoint": "fleet-chat", \
"cron": "0 8 * * FRI", "time_zone": null, "attachment": null, "condition": null, \
"dates": {"2031-04-01": "month", "2031-05-01": "month"}, "title": "Trips per driver"}"""


class Condition(BaseModel):
    column: str
    operator: Comparison
    threshold: float


class ScheduleDraft(BaseModel):
    type: Literal["recurring", "alert", "later", "now"]
    replaces: int | None
    result: int
    to: list[str]
    endpoint: str | None
    cron: str
    time_zone: str | None
    attachment: Literal["csv", "xlsx"] | None
    condition: Condition | None
    dates: dict[str, DatePeriod]
    title: str


@dataclass(frozen=True)
class DraftedSchedule:
    prepared: PreparedAction
    replaced: list[Action]  # waiting drafts to withdraw


class ScheduleDrafter:
    def __init__(self, models: LLMGateway, actions: ActionService) -> None:
        self._models, self._actions = models, actions

    def draft_schedule(
        self, request: ActionRequest, resolver: RecipientResolver, run: Run
    ) -> DraftedSchedule | None:
        """Return None if the request is for a single action after all. A failed check gets one retry."""
        literals = [
            literal
            for result in request.results
            for query in result.queries
            for literal in list_date_literals(query.sql, result.answered_on or run.today)
        ]
        contact_names = [each.name for each in resolver.contacts]
        endpoint_names = [each.name for each in resolver.endpoints]
        content = build_prompt(request, contact_names, endpoint_names, run.today)[-1].content
        dates = json.dumps(list(dict.fromkeys(literals)))
        messages = [Message("system", SYSTEM_PROMPT), Message("user", f"Query dates: {dates}\n\n{content}")]
        reply_type = _constrain_draft(request, literals, endpoint_names)
        for _ in range(_MAX_CALL_COUNT):
            with run.trace_tool("draft_schedule") as use:
                draft = self._models.generate_structured(
                    AGENT, messages, reply_type, run.scope, max_tokens=_MAX_TOKENS
                )
                use.result = draft.type
            try:
                return None if draft.type == "now" else self._prepare_schedule(draft, request, resolver, run)
            except InvalidDraft as error:
                messages += [Message("assistant", draft.model_dump_json()), Message("user", error.feedback)]
                question = error.message
        raise ClarificationNeeded(question)

    def _prepare_schedule(
        self, draft: ScheduleDraft, request: ActionRequest, resolver: RecipientResolver, run: Run
    ) -> DraftedSchedule:
        if draft.type == "later":
            raise ClarificationNeeded(NO_DELAY)
        self._actions.rules.require_grant(run.caller, SCHEDULE_KIND)
        if not any(result.queries for result in request.results):
            raise ClarificationNeeded(NO_RESULT)
        replaced = [] if draft.replaces is None else [request.get_pending_action(draft.replaces)]
        result = request.get_result(draft.result, None)
        is_in_app = _is_own_alert(draft) and not self._actions.can_email_self(run.caller)
        payload = {
            "title": " ".join((draft.title.strip() or result.question).split())[:200],
            **_build_query(draft, result, run),
            **_build_recurrence(draft),
            **({} if is_in_app else _build_recipients(draft, resolver)),
            **_build_alert(draft, result),
        }
        with run.trace_tool("propose_action", SCHEDULE_KIND) as use:
            prepared = self._actions.prepare_action(run.caller, SCHEDULE_KIND, payload, result.evidence)
            use.result = prepared.version.preview.summary
        return DraftedSchedule(prepared, replaced)


def _build_query(draft: ScheduleDraft, result: Result, run: Run) -> Payload:
    query, as_of = result.get_last_query(), result.answered_on or run.today
    if len(result.queries) > 1:  # a later query holds an earlier one's values as literals
        raise ClarificationNeeded(
            "That answer took several queries, and a schedule runs one. Ask for the figures as one table."
        )
    for literal in list_date_literals(query.sql, as_of):
        if draft.dates.get(literal) not in list_periods(literal):
            raise InvalidDraft(
                f"dates needs {literal}, with one of {', '.join(list_periods(literal))}.",
                "Which period should each run cover?",
            )
    return {"source": query.source, "sql": convert_literals(query.sql, draft.dates, as_of), "period": "fixed"}


def _build_recurrence(draft: ScheduleDraft) -> Payload:
    recurrence = Recurrence(draft.cron, draft.time_zone or get_localzone_name() or "UTC")
    try:
        recurrence.validate()
    except InvalidInput as error:
        raise InvalidDraft(error.message, "When should it run, and in which time zone?") from None
    return {"cron": recurrence.cron, "time_zone": recurrence.time_zone}


def _is_own_alert(draft: ScheduleDraft) -> bool:
    """Whether `draft` alerts only the user, and needs nothing that only an email can carry."""
    recipients = {recipient.strip().casefold() for recipient in draft.to} - {""}
    return draft.type == "alert" and recipients <= {OWN_ADDRESS} and not (draft.endpoint or draft.attachment)


def _build_recipients(draft: ScheduleDraft, resolver: RecipientResolver) -> Payload:
    if draft.endpoint and set(draft.to) <= {draft.endpoint}:
        return {"endpoint": resolver.resolve_endpoint(draft.endpoint)}
    if draft.endpoint:
        raise InvalidDraft(
            "Give either to or endpoint.", "One schedule sends an email or a webhook. Which should it be?"
        )
    to = resolver.resolve_addresses(draft.to or ([OWN_ADDRESS] if draft.type == "alert" else []))
    if not to:
        raise ClarificationNeeded(WHO_QUESTION)
    return {"to": [*to], "attachment": draft.attachment}


def _build_alert(draft: ScheduleDraft, result: Result) -> Payload:
    if draft.type != "alert":
        return {}
    condition, columns = draft.condition, [*result.get_last_query().columns, ROW_COUNT]
    if condition is None or condition.column not in columns:
        raise InvalidDraft(
            f"An alert needs a condition on one of {json.dumps(columns)}.",
            "Which value should I check, and against which number?",
        )
    column = None if condition.column == ROW_COUNT else condition.column
    return {"alert": {"column": column, "operator": condition.operator, "threshold": condition.threshold}}


def _constrain_draft(
    request: ActionRequest, literals: list[str], endpoint_names: list[str]
) -> type[ScheduleDraft]:
    """A subclass whose JSON schema admits only this request's drafts, columns and dates."""
    columns = [column for result in request.results for query in result.queries for column in query.columns]
    periods = {literal: {"type": "string", "enum": [*list_periods(literal)]} for literal in literals}

    class ConstrainedDraft(ScheduleDraft):
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            schema = ScheduleDraft.model_json_schema(*args, **kwargs)
            properties = schema["properties"]
            if not request.pending:
                properties["replaces"] = {"type": "null"}
            properties["dates"] = {
                "type": "object",
                "properties": periods,
                "required": [*periods],
                "additionalProperties": False,
            }
            if not endpoint_names:
                properties["endpoint"] = {"type": "null"}
            condition = schema["$defs"]["Condition"]["properties"]
            condition["column"]["enum"] = [*dict.fromkeys([*columns, ROW_COUNT])]
            return schema

    return ConstrainedDraft

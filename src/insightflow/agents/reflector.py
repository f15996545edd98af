"""Judges each finding: SUFFICIENT, DONE, RETRY with a new query, or ESCALATE to another source."""

from contextlib import suppress
from dataclasses import replace

from langgraph.types import Command
from pydantic import BaseModel

from insightflow.agents.base import Finding, is_answered
from insightflow.agents.combining import (
    COMBINING_ROUTE,
    build_table_route,
    is_table_route,
    resolve_combining_step,
)
from insightflow.agents.routing.router import Router
from insightflow.agents.state import Next, Route, State, Step, Turn
from insightflow.errors import Unavailable
from insightflow.figures import collect_values
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.events import Reflection, Verdict
from insightflow.settings import Settings

# A source that could not be read outranks one that had nothing.
_STATUS_RANK = {"answered": 4, "unsure": 3, "needs_clarification": 2, "failed": 1}

REWORDING_INSTRUCTIONS = (
    "A search for the answer to a question found nothing. "
    'Put the same question in other words, keeping its names and figures. Reply as {"query": "..."}.'
)


class Rewording(BaseModel):
    query: str


class Reflector:
    def __init__(self, settings: Settings, llm: LLMGateway, router: Router) -> None:
        self._settings, self._llm, self._router = settings, llm, router

    def __call__(self, state: State, turn: Turn) -> Next:
        steps, retries = list(state.steps), state.retries
        failed = [attempt for attempt in state.attempts if attempt.finding is None]
        for attempt in state.attempts:
            index, step = attempt.position, steps[attempt.position]
            if attempt.finding is None:
                steps[index] = replace(step, stage="todo", tried=step.tried[:-1])
                continue
            finding = turn.findings[attempt.finding]
            step = replace(step, finding=_select_best_finding(step, attempt.finding, turn), feedback=[])
            has_budget = (
                retries < self._settings.max_retries and state.steps_run < self._settings.max_specialist_steps
            )
            table_step = self._find_table_attempt(step, finding, state)
            # Only a source that was read and lacks the answer is passed over, never one that failed.
            is_missing = finding.status == "not_found" and not _has_partial_answer(step, turn)
            next_step = (
                has_budget and is_missing and not table_step and self._find_next_attempt(step, state, turn)
            )
            steps[index] = table_step or next_step or replace(step, stage="over")
            retries += bool(next_step)
            verdict, detail = _describe_verdict(step, steps[index], finding)
            turn.run.emit(Reflection(step=index + 1, verdict=verdict, detail=detail))
        steps = resolve_combining_step(_end_unreachable_steps(steps, turn), turn)
        update = {
            "steps": steps,
            "attempts": [],
            "retries": retries,
            "steps_run": state.steps_run - len(failed),
        }
        if failed:
            retry_at = "supervisor" if all(attempt.may_pass for attempt in failed) else ""
            return Command(
                goto="error_handler", update={**update, "error": failed[0].error, "retry_at": retry_at}
            )
        if any(step.stage == "todo" for step in steps) or state.intent == "dashboard" or state.outline:
            return Command(goto="supervisor", update=update)
        if len(steps) == 1:
            return Command(goto="critic", update={**update, "result": steps[0].finding})
        return Command(goto="writer", update=update)

    def _find_table_attempt(self, step: Step, finding: Finding, state: State) -> Step | None:
        """Query the table of which the librarian read only a part. It is the same source, so not a retry."""
        if not finding.required_table or state.steps_run >= self._settings.max_specialist_steps:
            return None
        route, exhausted = build_table_route(finding.required_table), [*step.exhausted, step.route]
        if route in exhausted:
            return None
        return Step(step.goal, route, step.alternatives, exhausted, step.needs, finding=step.finding)

    def _find_next_attempt(self, step: Step, state: State, turn: Turn) -> Step | None:
        """Try the listed sources, then another database and the documents, then the web, then other words."""
        if step.route == COMBINING_ROUTE:
            return None
        exhausted, alternatives = [*step.exhausted, step.route], step.alternatives
        with suppress(Unavailable):
            if _should_choose_database(step):
                tried = [route for route in exhausted if not is_table_route(route)]
                database = self._router.choose_next_database(step.goal, tried, turn)
                alternatives = [database, *alternatives] if database else alternatives
        if alternatives:
            return Step(
                step.goal, alternatives[0], alternatives[1:], exhausted, step.needs, finding=step.finding
            )
        if (turn.question.effort == "thorough" or len(state.steps) > 1) and (
            query := self._reword_query(step, turn)
        ):
            return replace(step, stage="todo", query=query)
        return None

    def _reword_query(self, step: Step, turn: Turn) -> str | None:
        # The researcher varies its own queries, from a prompt that holds nothing private.
        if step.route.agent == "researcher" or len(step.tried) > 1:
            return None
        messages = [Message("system", REWORDING_INSTRUCTIONS), Message("user", step.query)]
        with suppress(Unavailable):
            reply = self._llm.generate_structured(
                "reflector", messages, Rewording, turn.run.scope, max_tokens=200
            )
            query = reply.query.strip()
            is_new = query.casefold() not in ("", step.query.casefold())
            if is_new and collect_values([query]) == collect_values([step.query]):
                return query
        return None


def _should_choose_database(step: Step) -> bool:
    """True if only the web is left, or if the first source was a database and no other was named."""
    if step.route.agent == "researcher" or step.route.coverage != "passages":
        return False
    private_routes = [route for route in step.alternatives if route.agent != "researcher"]
    is_first_database = step.route.agent == "analyst" and not step.exhausted
    return not private_routes or (is_first_database and private_routes == [Route("librarian")])


def _describe_verdict(step: Step, next_step: Step, finding: Finding) -> tuple[Verdict, str]:
    if next_step.stage == "over":
        return "SUFFICIENT" if is_answered(finding) else "DONE", ""
    if next_step.route == step.route:
        return "RETRY", next_step.query
    return "ESCALATE", next_step.route.agent


def _has_partial_answer(step: Step, turn: Turn) -> bool:
    """Whether the librarian answered from some rows of the table that `step` has just queried."""
    return (
        is_table_route(step.route) and step.finding is not None and is_answered(turn.findings[step.finding])
    )


def _select_best_finding(step: Step, new_key: str, turn: Turn) -> str:
    """A revision or a whole table's answer replaces the finding. Any other try must outrank it."""
    if (
        step.finding is None
        or step.feedback
        or (is_table_route(step.route) and is_answered(turn.findings[new_key]))
    ):
        return new_key
    return max(step.finding, new_key, key=lambda key: _STATUS_RANK.get(turn.findings[key].status, 0))


def _end_unreachable_steps(steps: list[Step], turn: Turn) -> list[Step]:
    """A step cannot run when one that it needs found nothing, or returned a truncated result."""
    for index, step in enumerate(steps):
        keys = [steps[needed].finding for needed in step.needs if steps[needed].stage == "over"]
        if step.stage == "todo" and not all(
            key and _is_usable_input(turn.findings[key], step) for key in keys
        ):
            steps[index] = replace(step, stage="over")
    return steps


def _is_usable_input(finding: Finding, step: Step) -> bool:
    """The combining step runs each query again in full, so truncation does not affect it."""
    is_complete = step.route == COMBINING_ROUTE or not any(query.truncated for query in finding.queries)
    return is_answered(finding) and is_complete

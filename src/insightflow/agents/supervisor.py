"""Acts on the routing decision for a message on its first visit, and dispatches steps on every visit."""

from dataclasses import replace
from typing import Any

from langgraph.graph import END
from langgraph.types import Command, Send

from insightflow.agents.base import Coverage, Finding
from insightflow.agents.routing.decision import Intent, RoutingDecision
from insightflow.agents.routing.directory import Directory
from insightflow.agents.routing.router import Router, add_fallback_routes, list_default_routes
from insightflow.agents.state import History, Next, Route, State, Step, Turn
from insightflow.agents.steps import GENERAL_PREFIX, WEB_PREFIX, build_assignment
from insightflow.errors import InvalidInput, TooLarge
from insightflow.llm.gateway import LLMGateway
from insightflow.memory.service import MemoryService
from insightflow.schemas.answers import Choice
from insightflow.settings import Settings

_COVERAGE: dict[Intent, Coverage] = {"read": "whole_documents", "tabulate": "each_document"}
_WRITER_INTENTS = ("chart", "explain", "calculate", "general", "chat", "unsupported")
_MAX_CHOICES = 5


class Supervisor:
    def __init__(self, settings: Settings, llm: LLMGateway, router: Router, memories: MemoryService) -> None:
        self._settings, self._llm, self._router, self._memories = settings, llm, router, memories

    def __call__(self, state: State, turn: Turn) -> Next:
        return self._dispatch_steps(state, turn, {}) if state.steps else self._route_message(turn)

    def _route_message(self, turn: Turn) -> Next:
        choice = turn.history.find_choice(turn.question.message)
        message = choice.question if choice else turn.question.message
        memory_budget = self._llm.get_profile("supervisor").context_budget // 4
        memories = self._memories.recall_memories(turn.run.caller, message, memory_budget)
        with turn.run.trace_tool("route", message) as use:
            directory = self._router.build_directory(turn)
            decision = self._decide_route(
                message, choice, directory, [memory.text for memory in memories], turn
            )
            use.result = " ".join([decision.intent, *decision.sources])

        facts = _select_verbatim_facts(decision, turn.question.message)
        confirmations = [self._remember_fact(fact, decision.intent, turn) for fact in facts]
        if decision.intent == "remember":
            return _end_turn(
                turn, Finding(agent="supervisor", status="answered", text=" ".join(confirmations))
            )
        if facts and not turn.is_dry_run:
            memories = self._memories.recall_memories(turn.run.caller, message, memory_budget)
        if decision.intent == "clarify" and (
            clarification := _build_clarification(decision, message, directory)
        ):
            return _end_turn(turn, clarification, question=message)

        update: dict[str, Any] = {
            "question": _get_standalone_question(decision, message, turn.history),
            "intent": decision.intent,
            "is_follow_up": decision.follow_up,
            "language": decision.language,
            "request": message if decision.then_act or decision.intent == "action" else "",
            "notes": [memory.text for memory in memories] + (facts if turn.is_dry_run else []),
            "memories": [memory.id for memory in memories],
            "confirmations": confirmations,
            "unknown_databases": directory.unknown_databases,
        }
        if decision.intent in ("report", "revise_report"):
            return Command(goto="reporter", update=update)
        if decision.intent == "action":
            return Command(goto="propose", update=update)
        if decision.intent == "dashboard":
            return Command(goto="dashboard", update=update)
        if decision.intent in _WRITER_INTENTS:
            argument = decision.chart if decision.intent == "chart" else decision.expression
            return Command(goto="writer", update=update | {"argument": argument or ""})
        routes = _select_routes(decision, choice, directory, turn.history)
        if not routes:
            return Command(goto="writer", update=update)
        step = Step(update["question"], routes[0], routes[1:])
        if decision.intent == "plan" or _follows_combined_result(decision, turn.history):
            return Command(goto="planner", update=update | {"steps": [step]})
        return self._dispatch_steps(State(**update, steps=[step]), turn, update)

    def _remember_fact(self, fact: str, intent: Intent, turn: Turn) -> str:
        """Return what to tell the user. A refused fact does not stop the rest of the message."""
        try:
            return (
                fact if turn.is_dry_run else self._memories.add_memory(turn.run.caller, fact, turn.run.scope)
            )
        except (InvalidInput, TooLarge) as error:
            if intent == "remember":
                raise
            return error.message

    def _decide_route(
        self, message: str, choice: Choice | None, directory: Directory, memories: list[str], turn: Turn
    ) -> RoutingDecision:
        """A choice that we offered may leave nothing to decide, and then costs no model call."""
        if turn.question.report_id:
            return RoutingDecision(intent="revise_report")
        if choice and message.startswith(GENERAL_PREFIX):
            return RoutingDecision(intent="general")
        if choice and message.startswith(WEB_PREFIX):
            return RoutingDecision(intent="question", sources=directory.list_names("researcher"))
        if choice and any(route.agent == "analyst" for route in directory.resolve_routes(choice.sources)):
            return RoutingDecision(intent="question", sources=choice.sources)
        if turn.question.mode == "dashboard":
            return RoutingDecision(intent="dashboard")
        return self._router.route_message(message, directory, memories, turn, may_clarify=choice is None)

    def _dispatch_steps(self, state: State, turn: Turn, update: dict[str, Any]) -> Next:
        """Send the steps whose inputs are ready, within the server's concurrency and the turn's budget."""
        steps = list(state.steps)
        ready = [
            index
            for index, step in enumerate(steps)
            if step.stage == "todo" and all(steps[needed].stage == "over" for needed in step.needs)
        ]
        remaining_steps = self._settings.max_specialist_steps - state.steps_run
        sends = []
        for index in ready[: min(self._llm.get_profile("supervisor").concurrency, remaining_steps)]:
            assignment = build_assignment(index, state)
            tried = [*steps[index].tried, assignment.query]
            steps[index] = replace(steps[index], stage="running", query=assignment.query, tried=tried)
            sends.append(Send(assignment.route.agent, assignment))
        update = update | {"steps": steps, "steps_run": state.steps_run + len(sends)}
        join_node = "save_dashboard" if state.intent == "dashboard" else "writer"
        if state.outline:
            join_node = "reporter"
        return Command(goto=sends or join_node, update=update)


def _select_verbatim_facts(decision: RoutingDecision, message: str) -> list[str]:
    """Only the user's own words become a memory, and never the whole of a message that asks for something."""

    def normalize_text(text: str) -> str:
        return " ".join(text.split()).rstrip(".?!").casefold()

    facts = [
        " ".join(fact.split())
        for fact in decision.remember
        if (normalized := normalize_text(fact))
        and normalized in normalize_text(message)
        and (decision.intent in ("remember", "chat") or normalized != normalize_text(message))
    ]
    return [*dict.fromkeys(facts)] or ([message] if decision.intent == "remember" else [])


def _get_standalone_question(decision: RoutingDecision, message: str, history: History) -> str:
    """The user's own words, unless they refer to an earlier turn or include an action."""
    if decision.intent in ("chart", "explain") and history.previous:
        return history.previous.question
    if decision.intent in (*_WRITER_INTENTS, "action", "revise_report", "clarify"):
        return message
    if decision.follow_up:
        return decision.question or f"{history.exchanges[-1].question} {message}"
    return decision.lookup if decision.then_act and decision.lookup else message


def _follows_combined_result(decision: RoutingDecision, history: History) -> bool:
    """No single source can refine a cross-source result, so such a follow-up is planned."""
    queries = history.previous.answer.queries if history.previous else []
    return decision.intent == "question" and decision.follow_up and any(query.inputs for query in queries)


def _select_routes(
    decision: RoutingDecision, choice: Choice | None, directory: Directory, history: History
) -> list[Route]:
    if decision.intent == "news":
        return [Route("researcher")]
    routes = directory.resolve_routes(decision.sources)
    if choice and choice.sources and not directory.resolve_routes(choice.sources):  # document ids
        routes = [Route("librarian", choice.sources)]
    if coverage := _COVERAGE.get(decision.intent):
        document_ids = next((route.sources for route in routes if route.agent == "librarian"), [])
        return [Route("librarian", document_ids, coverage)]
    if not routes and decision.follow_up and history.previous:
        routes = directory.resolve_routes(
            name for query in history.previous.answer.queries for name in query.list_source_names()
        )
    if decision.intent in ("why", "overview"):
        databases = [route for route in routes if route.agent == "analyst"]
        routes = databases or [*routes, *directory.resolve_routes(directory.list_names("analyst")[:1])]
    return add_fallback_routes(routes or list_default_routes(directory), directory)


def _build_clarification(decision: RoutingDecision, message: str, directory: Directory) -> Finding | None:
    """None if the model offered fewer than two readings or sources."""
    choices = [Choice(label=option, question=option) for option in dict.fromkeys(decision.options)]
    if len(choices) < 2:
        choices = [
            Choice(label=name, question=message, sources=directory.routes[name].sources)
            for name in dict.fromkeys(decision.sources)
            if name in directory.routes
        ]
    if len(choices) < 2:
        return None
    text = decision.clarification or "Which do you mean?"
    return Finding(
        agent="supervisor", status="needs_clarification", text=text, choices=choices[:_MAX_CHOICES]
    )


def _end_turn(turn: Turn, finding: Finding, question: str = "") -> Next:
    score = float(finding.status == "answered")
    return Command(
        goto=END, update={"result": turn.findings.save_finding(finding), "score": score, "question": question}
    )

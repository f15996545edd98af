"""The model calls that choose sources. They share one prompt prefix: the instructions, then the directory.

The prompt holds the user's messages, earlier queries and the directory, but no row and no passage.
"""

from collections.abc import Sequence

from pydantic import BaseModel

from insightflow.agents.base import Exchange
from insightflow.agents.routing.dashboard_plan import (
    DASHBOARD_REQUEST,
    DashboardPlan,
    constrain_dashboard_plan,
)
from insightflow.agents.routing.decision import (
    EARLIER_RESULT_NOTICE,
    INSTRUCTIONS,
    NEXT_SOURCE_REQUEST,
    PLAN_REQUEST,
    Intent,
    PlanDraft,
    RoutingDecision,
    SourceChoice,
    constrain_schema,
)
from insightflow.agents.routing.directory import Directory, DirectoryBuilder
from insightflow.agents.state import History, Route, Turn
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tokens import estimate_tokens
from insightflow.schemas.answers import Query, Question

_DECISION_TOKENS = 200
_PLAN_TOKENS = 400
_MAX_DIRECTORY_TOKENS = 12_000
_MAX_EXCERPT_LENGTH = 600


class Router:
    def __init__(self, llm: LLMGateway, directories: DirectoryBuilder) -> None:
        self._llm, self._directories = llm, directories

    def warm_prompt(self) -> None:
        directory = self._directories.build_directory(
            OWNER, Question(message="?"), self._get_directory_budget()
        )
        self._llm.warm_prefix(
            "supervisor", [Message("system", INSTRUCTIONS), Message("user", directory.text)]
        )

    def build_directory(self, turn: Turn) -> Directory:
        question = turn.question.model_copy(update={"conversation_id": turn.run.conversation_id})
        return self._directories.build_directory(turn.run.caller, question, self._get_directory_budget())

    def route_message(
        self,
        message: str,
        directory: Directory,
        memories: Sequence[str],
        turn: Turn,
        *,
        may_clarify: bool = True,
    ) -> RoutingDecision:
        excluded_intents = _list_excluded_intents(directory, turn) + ([] if may_clarify else ["clarify"])
        history_budget = self._llm.get_profile("supervisor").context_budget // 2
        sections = [
            "\n".join(["Told earlier:", *memories]) if memories else "",
            _describe_history(turn.history, history_budget),
            f"Message: {message}",
        ]
        reply_type = constrain_schema(
            RoutingDecision,
            [*directory.routes],
            has_history=bool(turn.history.exchanges),
            excluded_intents=excluded_intents,
        )
        # The reply may repeat the message, as a question or as a memory.
        max_tokens = _DECISION_TOKENS + estimate_tokens(message)
        decision = self._generate_reply("supervisor", directory, sections, reply_type, turn, max_tokens)
        if decision.lookup and decision.lookup.strip(" .?").casefold() == message.strip(" .?").casefold():
            decision.then_act = False  # no words are left to ask for an action
        if decision.intent in ("question", "plan") and not decision.lookup and not decision.follow_up:
            decision.then_act = False  # the reply names nothing to look up before acting
        # An action on an earlier result needs no new query, unless the model names what to look up.
        needs_query = decision.sources and (decision.lookup or not decision.follow_up)
        is_lookup_first = decision.intent == "action" and decision.then_act and needs_query
        if decision.intent in excluded_intents or is_lookup_first:
            decision.intent = "question"
        decision.follow_up &= bool(turn.history.exchanges)
        return decision

    def plan_steps(
        self, question: str, directory: Directory, turn: Turn, earlier_result: Query | None = None
    ) -> PlanDraft:
        notice = earlier_result and EARLIER_RESULT_NOTICE.format(columns=", ".join(earlier_result.columns))
        sections = [PLAN_REQUEST, notice or "", f"Message: {question}"]
        return self._generate_reply("planner", directory, sections, PlanDraft, turn, _PLAN_TOKENS)

    def plan_dashboard(
        self, question: str, directory: Directory, turn: Turn, max_tiles: int
    ) -> DashboardPlan:
        sections = [DASHBOARD_REQUEST.format(max_tiles=max_tiles), f"Message: {question}"]
        reply_type = constrain_dashboard_plan(directory.list_names("analyst"), max_tiles)
        return self._generate_reply("planner", directory, sections, reply_type, turn, _PLAN_TOKENS)

    def choose_next_database(self, question: str, tried: Sequence[Route], turn: Turn) -> Route | None:
        directory = self.build_directory(turn)
        untried = [name for name in directory.list_names("analyst") if directory.routes[name] not in tried]
        if not untried:
            return None
        tried_names = (route.sources[0] if route.agent == "analyst" else "the documents" for route in tried)
        sections = [NEXT_SOURCE_REQUEST.format(tried=", ".join(tried_names)), f"Message: {question}"]
        reply_type = constrain_schema(SourceChoice, untried)
        choice = self._generate_reply("reflector", directory, sections, reply_type, turn, _DECISION_TOKENS)
        return next(iter(directory.resolve_routes(name for name in choice.sources if name in untried)), None)

    def _generate_reply[Reply: BaseModel](
        self,
        agent: str,
        directory: Directory,
        sections: Sequence[str],
        reply_type: type[Reply],
        turn: Turn,
        max_tokens: int,
    ) -> Reply:
        matches = directory.matches and f"Search results for this message:\n{directory.matches}"
        text = "\n\n".join(filter(None, [directory.text, matches, *sections]))
        messages = [Message("system", INSTRUCTIONS), Message("user", text)]
        return self._llm.generate_structured(
            agent, messages, reply_type, turn.run.scope, max_tokens=max_tokens
        )

    def _get_directory_budget(self) -> int:
        return min(self._llm.get_profile("supervisor").prefix_budget // 3, _MAX_DIRECTORY_TOKENS)


def list_default_routes(directory: Directory) -> list[Route]:
    """Where to look when the model names no known source: the documents, a database, or else the web."""
    agents = ("librarian", "analyst", "researcher")
    return directory.resolve_routes([name for agent in agents for name in directory.list_names(agent)][:1])


def add_fallback_routes(routes: Sequence[Route], directory: Directory) -> list[Route]:
    """`routes`, then the documents and the web if the model did not name them."""
    agents = {route.agent for route in routes}
    return [
        *routes,
        *(
            Route(agent)
            for agent in ("librarian", "researcher")
            if agent not in agents and "researcher" not in agents and directory.list_names(agent)
        ),
    ]


def _list_excluded_intents(directory: Directory, turn: Turn) -> list[Intent]:
    """The intents that cannot apply, given the mode, the sources and the conversation."""
    previous = turn.history.previous
    excluded: list[Intent] = []
    if not (previous and previous.answer.queries):
        excluded += ["chart", "explain"]
    if not directory.list_names("analyst"):
        excluded += ["dashboard", "why", "overview"]
    if not directory.list_names("librarian"):
        excluded += ["read", "tabulate"]
    if not directory.list_names("researcher"):
        excluded.append("news")
    if not turn.history.report_id:
        excluded.append("revise_report")
    if turn.question.mode != "auto":
        excluded.append("general")
    return excluded


def _describe_history(history: History, token_budget: int) -> str:
    """The latest exchange, and as many earlier ones as fit `token_budget`."""
    entries: list[str] = []
    summary = history.summary and f"Summary: {history.summary}"
    for entry in filter(None, [*map(_describe_exchange, reversed(history.exchanges)), summary]):
        token_budget -= estimate_tokens(entry)
        if entries and token_budget < 0:
            break
        entries.append(entry)
    return "\n".join(["Earlier turns:", *reversed(entries)]) if entries else ""


def _describe_exchange(exchange: Exchange) -> str:
    answer = exchange.answer
    lines = [f"- {exchange.question[:_MAX_EXCERPT_LENGTH]}"]
    if answer.report_id:
        drafts = (f"  drafted an action: {action.kind}" for action in answer.actions)
        return "\n".join([*lines, "  wrote a report", *drafts])
    lines += [
        f"  answered from {q.describe_origin()}: {' '.join(q.sql.split())[:_MAX_EXCERPT_LENGTH]}"
        for q in answer.queries
    ]
    documents = dict.fromkeys(citation.document for citation in answer.citations if citation.document_id)
    if documents:
        lines.append(f"  answered from {', '.join(documents)}")
    elif answer.citations:
        lines.append("  answered from the web")
    lines += [f"  drafted an action: {action.kind}" for action in answer.actions]
    if answer.status == "needs_clarification":
        purpose = " to draft the action" if "executor" in answer.agents else ""
        lines.append(f"  the assistant asked for a detail{purpose}")
    return "\n".join(lines)

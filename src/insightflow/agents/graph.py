"""Compiles the agent graph and handles node errors. Each node returns the name of its successor."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from insightflow.agents.base import Finding, Specialist
from insightflow.agents.guard import validate_message
from insightflow.agents.state import Attempt, Next, Node, State, Turn
from insightflow.agents.steps import Assignment, run_assignment
from insightflow.errors import Cancelled, InsightFlowError
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.transport import TimedOut
from insightflow.settings import Settings

log = logging.getLogger(__name__)

# Raise it when `State` changes incompatibly. A turn with another version's checkpoint starts again.
STATE_VERSION = 3
# The executor is three nodes, because a node that is resumed runs again from its first line.
_AGENT_BY_NODE = {"propose": "executor", "report": "executor", "save_dashboard": "dashboard"}


@dataclass(frozen=True)
class Outcome:
    finding: Finding
    score: float = 0
    question: str | None = None  # what a follow-up would refer to
    memories: list[str] = field(default_factory=list)
    is_waiting: bool = False  # interrupted until a user decides its actions


def compute_recursion_limit(settings: Settings) -> int:
    """An upper bound on a valid path: every allowed pass, with `max_node_failures` at each node."""
    passes = settings.max_specialist_steps + settings.max_revisions + 2
    return passes * 5 * 4 * settings.max_node_failures


class Graph:
    def __init__(
        self,
        settings: Settings,
        llm: LLMGateway,
        checkpoints: BaseCheckpointSaver[str],
        agents: Mapping[str, Node],
        specialists: Mapping[str, Specialist],
    ) -> None:
        self._settings, self._checkpoints = settings, checkpoints
        builder = StateGraph(State, context_schema=Turn)
        for name, node in {"guard": self._validate_message, **agents}.items():
            builder.add_node(name, _wrap_node(name, node))  # type: ignore[call-overload]
        for name, specialist in specialists.items():
            builder.add_node(name, _wrap_specialist(specialist, llm), input_schema=Assignment)  # type: ignore[call-overload]
            builder.add_edge(name, "reflector")
        builder.add_node("wait", _wait_for_approval)
        builder.add_node("error_handler", self._handle_error)
        # A turn that waits for approval outlives its checkpoint, which no backup holds.
        builder.add_conditional_edges(START, lambda state: "report" if state.decided else "guard")
        self._graph = builder.compile(checkpointer=checkpoints)

    def run(self, turn: Turn, *, decided: bool) -> Outcome:
        """Run `turn`, resuming from its checkpoint if it has one."""
        config: RunnableConfig = {
            "configurable": {"thread_id": turn.id},
            "metadata": {"state_version": STATE_VERSION},
            "recursion_limit": compute_recursion_limit(self._settings),
        }
        # The compiled graph's checkpointer allows the state's types. The plain one logs each as blocked.
        assert isinstance(self._graph.checkpointer, BaseCheckpointSaver)
        checkpoint = self._graph.checkpointer.get_tuple(config)
        if checkpoint and checkpoint.metadata.get("state_version") != STATE_VERSION:
            self.delete_checkpoints(turn.id)
            checkpoint = None
        start: State | Next | None = None if checkpoint else State(decided=decided)
        if decided and checkpoint and self._graph.get_state(config).interrupts:
            start = Command(resume=True)
        values = self._graph.invoke(start, config, context=turn, durability="sync")
        waiting = bool(values.pop("__interrupt__", None))
        state = State(**values)
        assert state.result is not None
        finding = turn.findings[state.result]
        if state.confirmations and not decided:
            finding = finding.model_copy(update={"text": "\n\n".join([finding.text, *state.confirmations])})
        is_referable = finding.status != "failed" and state.intent != "chat"
        return Outcome(
            finding, state.score, state.question if is_referable else None, state.memories, waiting
        )

    def delete_checkpoints(self, turn_id: str) -> None:
        self._checkpoints.delete_thread(turn_id)

    def _validate_message(self, state: State, turn: Turn) -> Next:
        if reason := validate_message(turn.question.message, self._settings):
            blocked = Finding(agent="guard", status="blocked", text=reason)
            return Command(goto=END, update={"result": turn.findings.save_finding(blocked)})
        return Command(goto="supervisor")

    def _handle_error(self, state: State, runtime: Runtime[Turn]) -> Next:
        failures = state.failures + 1
        if state.retry_at and failures < self._settings.max_node_failures:
            return Command(goto=state.retry_at, update={"failures": failures})
        failed = Finding(agent="error_handler", status="failed", text=state.error)
        return Command(goto=END, update={"result": runtime.context.findings.save_finding(failed), "score": 0})


def _wrap_node(name: str, node: Node) -> Callable[[State, Runtime[Turn]], Next]:
    def run(state: State, runtime: Runtime[Turn]) -> Next:
        try:
            with runtime.context.trace_agent(_AGENT_BY_NODE.get(name, name)):
                command = node(state, runtime.context)
        except Cancelled:
            raise
        except Exception as error:
            update = {
                "error": runtime.context.describe_error(error),
                "retry_at": name if _is_transient(error) else "",
            }
            return Command(goto="error_handler", update=update)
        # The supervisor only dispatches a failed step again, which must not reset `failures`.
        if state.failures and command.goto != "error_handler" and not (name == "supervisor" and state.steps):
            return replace(command, update={**(command.update or {}), "failures": 0})
        return command

    return run


def _wrap_specialist(
    specialist: Specialist, llm: LLMGateway
) -> Callable[[Assignment, Runtime[Turn]], dict[str, list[Attempt]]]:
    def run(state: Assignment, runtime: Runtime[Turn]) -> dict[str, list[Attempt]]:
        turn = runtime.context
        try:
            with turn.trace_agent(specialist.name):
                finding = run_assignment(specialist, state, turn, llm)
                attempt = Attempt(state.position, turn.findings.save_finding(finding))
        except Cancelled:
            raise
        except Exception as error:
            attempt = Attempt(state.position, error=turn.describe_error(error), may_pass=_is_transient(error))
        return {"attempts": [attempt]}

    return run


def _wait_for_approval(state: State) -> Next:
    # The decision is read from the action's row, not from the resume value.
    interrupt("approval")
    return Command(goto="report")


def _is_transient(error: Exception) -> bool:
    if not isinstance(error, InsightFlowError):
        log.error("An agent failed", exc_info=error)
        return True
    return error.status >= 500 and not isinstance(error, TimedOut)  # a timeout is not retried

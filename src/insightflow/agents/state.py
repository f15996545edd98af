"""The graph's state. It is checkpointed, so it holds only ids and small values."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Annotated, Literal, Protocol

from langgraph.types import Command

from insightflow.agents.base import Coverage, Exchange, Finding, Run, Task
from insightflow.errors import InsightFlowError
from insightflow.llm.chat import Message
from insightflow.schemas.answers import Choice, Question
from insightflow.schemas.events import AgentEnd, AgentStart


@dataclass(frozen=True)
class Route:
    """A specialist, and the sources that it is to use."""

    agent: str
    sources: list[str] = field(default_factory=list)  # one database's name, or document ids
    coverage: Coverage = "passages"


@dataclass(frozen=True)
class Step:
    """One sub-goal and its progress."""

    goal: str
    route: Route
    alternatives: list[Route] = field(default_factory=list)  # where to escalate, in order
    exhausted: list[Route] = field(default_factory=list)  # those that lacked the answer
    needs: list[int] = field(default_factory=list)  # indexes of the steps that it depends on
    stage: Literal["todo", "running", "over"] = "todo"
    query: str = ""  # the specialist's next or latest question
    tried: list[str] = field(default_factory=list)  # every query so far, to this specialist
    feedback: list[str] = field(default_factory=list)
    previous_problems: list[str] = field(default_factory=list)  # behind the latest revision request
    finding: str | None = None  # the key of the best finding so far


@dataclass(frozen=True)
class Attempt:
    """The result of running one step on a specialist."""

    position: int
    finding: str | None = None
    error: str | None = None
    may_pass: bool = False  # the error is transient


def _merge_attempts(current: list[Attempt], new: list[Attempt]) -> list[Attempt]:
    """The reducer for concurrent steps. An empty `new` clears the list."""
    return [*current, *new] if new else []


@dataclass
class State:
    question: str = ""  # the message, rewritten to stand alone
    intent: str = ""
    argument: str = ""  # the chart kind, the expression or the dashboard's name, for those intents
    is_follow_up: bool = False
    language: str | None = None
    confirmations: list[str] = field(default_factory=list)  # of the facts that this message added to memory
    unknown_databases: list[str] = field(default_factory=list)  # unreachable, so routing could not weigh them
    request: str = ""  # the action that was asked for, if any
    notes: list[str] = field(default_factory=list)
    memories: list[str] = field(default_factory=list)  # ids of those among the notes
    outline: str = ""  # JSON; if set, the steps answer the sections of a report
    steps: list[Step] = field(default_factory=list)
    attempts: Annotated[list[Attempt], _merge_attempts] = field(default_factory=list)
    steps_run: int = 0
    retries: int = 0
    revisions: int = 0
    failures: int = 0  # consecutive
    error: str = ""
    retry_at: str = ""  # the node to retry after `error`; empty if the error is permanent
    result: str | None = None  # the finding that answers the turn
    score: float = 0
    decided: bool = False  # the turn's actions are decided, so the graph starts at `report`


@dataclass(frozen=True)
class History:
    summary: str = ""
    messages: tuple[Message, ...] = ()
    exchanges: tuple[Exchange, ...] = ()  # the latest turns that a message could refer to, oldest first

    @property
    def previous(self) -> Exchange | None:
        """The latest exchange that looked something up, which is what a follow-up builds on."""
        for exchange in reversed(self.exchanges):
            answer = exchange.answer
            if answer.queries or not {"analyst", "librarian", "researcher"}.isdisjoint(answer.agents):
                return exchange
        return None

    @property
    def report_id(self) -> str | None:
        """The latest report, which is the one that a message can revise."""
        return next(filter(None, (each.answer.report_id for each in reversed(self.exchanges))), None)

    def find_choice(self, message: str) -> Choice | None:
        """The choice of the last answer that `message` repeats exactly, by number, label or question."""
        choices = self.exchanges[-1].answer.choices if self.exchanges else []
        for number, choice in enumerate(choices, 1):
            keys = (str(number), choice.label, choice.question)
            if message.strip(" .").casefold() in (key.strip(" .").casefold() for key in keys):
                return choice
        return None


class FindingStore(Protocol):
    def save_finding(self, finding: Finding) -> str: ...

    def __getitem__(self, key: str) -> Finding: ...


@dataclass(frozen=True)
class Turn:
    """The graph's runtime context, which is not checkpointed."""

    id: str
    question: Question
    history: History
    run: Run
    findings: FindingStore
    is_dry_run: bool = False  # an evaluation: nothing is proposed or remembered

    def create_task(self, question: str) -> Task:
        request = self.question
        return Task(question, tuple(request.sources or ()), request.effort, news=request.mode == "news")

    @contextmanager
    def trace_agent(self, agent: str) -> Iterator[None]:
        self.run.scope.check_cancelled()
        self.run.emit(AgentStart(agent=agent))
        start_time, error_message = perf_counter(), None
        try:
            yield
        except Exception as error:
            error_message = self.describe_error(error)
            raise
        finally:
            self.run.emit(AgentEnd(agent=agent, seconds=perf_counter() - start_time, error=error_message))

    def describe_error(self, error: Exception) -> str:
        return describe_exception(error, is_admin=self.run.caller.is_admin)


Next = Command[str]
Node = Callable[[State, Turn], Next]


def describe_exception(error: Exception, *, is_admin: bool) -> str:
    """Only an `InsightFlowError` has a message for users. Another exception's may hold private data."""
    if isinstance(error, InsightFlowError):
        return error.told(is_admin=is_admin)
    return f"InsightFlow met an unexpected error ({type(error).__name__}). The server's log has the details."

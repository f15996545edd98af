"""The inputs of every agent, and the result type of a specialist."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from time import perf_counter
from typing import Literal, Protocol

from pydantic import BaseModel

from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import Evidence
from insightflow.dates import get_local_date
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Answer, Choice, Citation, Effort, Query, Status
from insightflow.schemas.events import Event, Scored, Token, ToolEnd, ToolStart

# Between an `unsure` answer and its reasons.
UNSURE_SEPARATOR = "\n\nI am not sure of this. "
# What the librarian reads: the best passages, the selected documents in full, or each document separately.
Coverage = Literal["passages", "whole_documents", "each_document"]


@dataclass(frozen=True)
class Exchange:
    """An earlier turn of the conversation."""

    question: str  # rewritten to stand alone
    answer: Answer
    message: str = ""  # as the user wrote it
    answered_on: date | None = None  # `Run.today` of that turn


@dataclass(frozen=True)
class Task:
    """One standalone question for one specialist. Follow-up references are already resolved."""

    question: str
    sources: tuple[str, ...] = ()  # the source names that the user selected; empty means all
    effort: Effort = "auto"
    intent: str = ""  # the supervisor's, for the whole message
    news: bool = False  # search recent news instead of the whole web
    notes: tuple[str, ...] = ()  # the user's memories, which bind the answer
    feedback: tuple[str, ...] = ()  # the critic's problems with the previous attempt
    selected_sources: tuple[str, ...] = ()  # the supervisor's choice: one database's name, or document ids
    coverage: Coverage = "passages"
    language: str | None = None  # English name of the language to answer in; None: that of the question
    needs_prose: bool = True  # False: the caller writes its own text from the rows
    previous: Exchange | None = None  # set for a follow-up: the turn that it builds on
    inputs: tuple[StepResult, ...] = ()  # results of the plan steps that this one depends on
    is_intermediate: bool = False  # a later step joins its result, so it needs no prose


class Finding(BaseModel):
    """A specialist's answer. Citation marks in `text` are [1], [2] and so on."""

    agent: str
    status: Status
    text: str
    queries: list[Query] = []
    citations: list[Citation] = []
    choices: list[Choice] = []
    reasons: list[str] = []  # failed checks, as sentences for the user; the graph adds them to the text
    dashboard_id: str | None = None
    caveats: list[str] = []  # those in `text`, in English, for a step that builds on the result
    final: bool = False  # True if a revision cannot fix its problems
    evidence: list[str] = []  # what the text may claim, for the critic
    report_id: str | None = None
    required_table: str | None = None  # the `document_table(...)` call of a table that must be queried whole


def is_answered(finding: Finding | None) -> bool:
    return finding is not None and finding.status in ("answered", "unsure")


@dataclass(frozen=True)
class StepResult:
    question: str
    finding: Finding


@dataclass
class ToolUse:
    result: str = ""


@dataclass(frozen=True)
class Run:
    """The context of the current turn: its caller, event sink and date."""

    scope: Scope
    conversation_id: str | None = None
    emit: Callable[[Event], None] = lambda event: None
    today: date = field(default_factory=get_local_date)
    draft_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    on_evidence: Callable[[Evidence], None] = lambda evidence: None

    @property
    def caller(self) -> Caller:
        return self.scope.caller

    @contextmanager
    def trace_tool(self, name: str, detail: str = "") -> Iterator[ToolUse]:
        """Emit a tool call's start and end events. The yielded `ToolUse.result` becomes the end's detail."""
        self.scope.check_cancelled()
        self.emit(ToolStart(tool=name, detail=detail))
        use, start_time = ToolUse(), perf_counter()
        try:
            yield use
        finally:
            self.emit(ToolEnd(tool=name, detail=use.result, seconds=perf_counter() - start_time))

    def record_evidence(self, *, sources: Collection[str] = (), passages: Iterable[Citation] = ()) -> None:
        """Call before the model reads them, so that its output is redacted if their grant is revoked."""
        documents = {each.document_id for each in passages if each.document_id}
        if sources or documents:
            self.on_evidence(Evidence(sources, documents))

    def start_draft(self) -> Callable[[str], None]:
        """Start a new draft. Pass the result to a model call as `on_text`."""
        number = next(self.draft_numbers)
        return lambda text: self.emit(Token(text=text, draft=number))


class Reviewer(Protocol):
    def review_finding(self, task: Task, finding: Finding, run: Run) -> Scored: ...


class Specialist(Protocol):
    name: str

    def answer_task(self, task: Task, run: Run) -> Finding: ...

"""What a turn reports as it runs. On the stream, `type` is the event's name and the rest its data."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from insightflow.schemas.actions import Action
from insightflow.schemas.answers import Answer, Query


class TurnStart(BaseModel):
    type: Literal["turn_start"] = "turn_start"
    conversation_id: str
    turn_id: str


class Queued(BaseModel):
    """The turn is waiting for the model."""

    type: Literal["queued"] = "queued"
    place: int = Field(description="1 is next. 0 says that the wait is over.")


class AgentStart(BaseModel):
    type: Literal["agent_start"] = "agent_start"
    agent: str


class AgentEnd(BaseModel):
    type: Literal["agent_end"] = "agent_end"
    agent: str
    seconds: float
    error: str | None = None


class PlanStep(BaseModel):
    goal: str
    agent: str
    needs: list[int] = Field(description="The earlier steps whose findings it uses, counted from 1.")


class Plan(BaseModel):
    type: Literal["plan"] = "plan"
    complexity: Literal["simple", "several_parts", "chained"]
    goal: str = Field(description="The question, made to stand alone.")
    steps: list[PlanStep]


Verdict = Literal["SUFFICIENT", "DONE", "RETRY", "ESCALATE"]


class Reflection(BaseModel):
    type: Literal["verdict"] = "verdict"
    step: int
    verdict: Verdict
    detail: str = Field("", description="The new query for RETRY; the other agent for ESCALATE.")


class ToolStart(BaseModel):
    type: Literal["tool_start"] = "tool_start"
    tool: str
    detail: str = ""


class ToolEnd(BaseModel):
    type: Literal["tool_end"] = "tool_end"
    tool: str
    detail: str = ""
    seconds: float


class QueryResult(BaseModel):
    """A query's rows and chart, sent before the answer's text is written."""

    type: Literal["query_result"] = "query_result"
    query: Query


class Token(BaseModel):
    """A piece of an unchecked draft. The checked answer replaces it."""

    type: Literal["token"] = "token"
    text: str
    draft: int = Field(description="Counts up within a turn; a new number starts a new draft.")


class Scored(BaseModel):
    type: Literal["score"] = "score"
    score: float
    accuracy: float
    completeness: float
    grounding: float
    clarity: float
    problems: list[str]


class ApprovalRequired(BaseModel):
    type: Literal["hitl_required"] = "hitl_required"
    action: Action


class Failed(BaseModel):
    type: Literal["error"] = "error"
    message: str


class Complete(Answer):
    type: Literal["complete"] = "complete"


Event = Annotated[
    TurnStart
    | Queued
    | AgentStart
    | AgentEnd
    | Plan
    | Reflection
    | ToolStart
    | ToolEnd
    | QueryResult
    | Token
    | Scored
    | ApprovalRequired
    | Failed
    | Complete,
    Field(discriminator="type"),
]


class Recorded(BaseModel):
    """An event as a past turn's trace holds it."""

    n: int
    at: datetime
    event: Event

"""Golden questions, and the runs that were made of them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from insightflow.schemas.answers import Answer, Effort, Mode
from insightflow.schemas.events import Recorded

MAX_QUESTIONS = 1000

Route = Literal["analyst", "librarian", "researcher", "writer", "executor"]
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Golden(BaseModel):
    """A question, and everything that must be true of its answer."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    question: str = Field(min_length=1)
    mode: Mode = "auto"
    sources: list[str] | None = None
    effort: Effort = "auto"
    route: Annotated[list[Route], _OneOrMore] = Field([], description="Agents that must take part.")
    rows: list[Annotated[list[JsonValue], _OneOrMore]] | None = None
    sql: str | None = Field(None, description="A query that gives the right rows.")
    source: str | None = Field(None, description="Where `sql` runs, when there are several databases.")
    facts: Annotated[list[str], _OneOrMore] = Field([], description="Words that the text must hold.")
    document: str | None = Field(None, description="A document that must be cited.")
    refusal: bool = Field(False, description="It must be `not_found` or `blocked`.")

    @model_validator(mode="after")
    def _require_expectation(self) -> Self:
        if self.rows is None and not any((self.route, self.sql, self.facts, self.document, self.refusal)):
            raise ValueError("say what is expected: route, rows, sql, facts, document or refusal")
        return self


class GoldenSet(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=200, description="Runs of one name are compared.")
    threshold: float = Field(0.8, ge=0, le=1, description="The share that must pass.")
    questions: list[Golden] = Field(min_length=1, max_length=MAX_QUESTIONS)


class Result(BaseModel):
    question: str
    passed: bool
    faults: list[str]
    answer: Answer
    trace: list[Recorded]


class RunSummary(BaseModel):
    id: str
    name: str
    threshold: float
    total: int
    done: int
    passed: int
    score: float = Field(description="The share of all questions that passed.")
    error: str | None = Field(description="Why the run stopped early.")
    created_at: datetime

    @property
    def is_over(self) -> bool:
        return self.done == self.total or self.error is not None


class Comparison(BaseModel):
    earlier: RunSummary
    now_failing: list[str]
    now_passing: list[str]


class EvaluationRun(RunSummary):
    results: list[Result]
    comparison: Comparison | None

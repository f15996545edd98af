"""Why a metric changed, and what a source holds."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from insightflow.schemas.answers import Citation, Query

MAX_DIMENSIONS = 20

Direction = Literal["rise", "fall"]


class ChangeRequest(BaseModel):
    """Columns are `column` or `table.column`, in `table` or in a table that its foreign keys reach."""

    model_config = ConfigDict(extra="forbid")

    table: str = Field(min_length=1, description="The table whose rows are aggregated.")
    metric: str = Field(
        min_length=1,
        description="A metric's name, or SUM, COUNT, COUNT(DISTINCT), AVG, or a ratio of sums and counts.",
    )
    column: str = Field(min_length=1, description="A date column for periods, or any other for groups.")
    current: str = Field(
        min_length=1,
        description="A value of `column`, or a period: 2025, 2025-Q3, 2025-07, 2025-W28, 2025-07-09, "
        "FIRST..LAST, or `last` or `this` and week, month, quarter or year.",
    )
    baseline: str = Field(
        "previous", min_length=1, description="As `current`. For periods, also `previous` or `year before`."
    )
    filter: str = Field("", description="A SQL condition that applies to both sides.")
    dimensions: list[str] = Field(
        [], max_length=MAX_DIMENSIONS, description="The columns to break down by. Empty: chosen by code."
    )
    expected: Direction | None = Field(None, description="What the asker believes happened, to be checked.")


class Total(BaseModel):
    label: str
    value: float
    row_count: int


class Contributor(BaseModel):
    dimension: str
    member: str | None
    contribution: float = Field(description="Its part of the change, in the metric's unit.")
    volume_effect: float = Field(description="The part due to its number of rows or, in a ratio, its weight.")
    rate_effect: float = Field(description="The rest of `contribution`, due to its value per row.")
    presence: Literal["both", "new", "vanished"]
    is_significant: bool = Field(description="It differs from the other members by more than chance.")


class ChangeAnalysis(BaseModel):
    text: str
    baseline: Total
    current: Total
    change: float
    contributors: list[Contributor] = Field(description="Each dimension's leading member, best first.")
    drill_down: list[Contributor] = Field(description="The same, within the first contributor's rows.")
    offset: Contributor | None = Field(
        description="A member that moved against the change, and stands out most."
    )
    queries: list[Query]
    citations: list[Citation]


class Observation(BaseModel):
    kind: Literal["total", "trend", "outlier", "quality"]
    table: str
    text: str


class Overview(BaseModel):
    text: str
    observations: list[Observation]
    questions: list[str] = Field(description="What to ask next.")
    queries: list[Query]

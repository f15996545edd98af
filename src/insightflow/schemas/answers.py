"""A question and its answer."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from insightflow.schemas.actions import Action
from insightflow.schemas.memory import Memory

Mode = Literal["auto", "sql", "documents", "web", "news", "dashboard"]
Effort = Literal["auto", "thorough"]
Status = Literal[
    "answered",
    "unsure",
    "not_found",
    "needs_clarification",
    "awaiting_approval",
    "blocked",
    "cancelled",
    "failed",
]

# The input guard blocks far shorter messages, but stores them so that the user can shorten them.
MAX_KEPT_CHARACTERS = 200_000
MAX_PICKED = 1000
MAX_EARLIER_MESSAGES = 6
COMBINED_SOURCE = "@combined"  # of a cross-source query; no source's name can start with @
SAMPLE_NOTICE = "From the sample company, which is fictional."
WITHHELD = "This is withheld, because it draws on something that is not shared with you now."


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    message: str = Field(min_length=1, max_length=MAX_KEPT_CHARACTERS)
    conversation_id: str | None = None
    mode: Mode = "auto"
    sources: list[str] | None = Field(
        None, max_length=MAX_PICKED, description="Databases, collections or documents, by name."
    )
    effort: Effort = "auto"
    report_id: str | None = Field(None, max_length=32, description="A report that the message revises.")
    retry_of: str | None = Field(
        None,
        max_length=32,
        description="A turn to ask again. That turn and later ones are not in the context.",
    )
    earlier_messages: list[Annotated[str, Field(max_length=MAX_KEPT_CHARACTERS)]] = Field(
        default_factory=list,
        max_length=MAX_EARLIER_MESSAGES,
        description="The user's preceding messages that the conversation lacks, oldest first. "
        "They are context for a follow-up, and are not answered.",
    )


class Chart(BaseModel):
    kind: Literal["bar", "line", "scatter", "pie", "figure", "stacked_bar", "grouped_bar", "waterfall"] = (
        Field(
            description="A waterfall's first and last rows are totals, and the rows between them are changes."
        )
    )
    x: int | None = Field(description="Position of the label column; none for a single figure.")
    y: list[int] = Field(description="Positions of the value columns.")
    series: int | None = Field(
        None, description="Position of a column whose values split the rows into series."
    )


class QueryInput(BaseModel):
    """A table that a cross-source query reads: a source's result, or a table in a document."""

    name: str = Field(description="Of the source or the document.")
    sql: str = Field("", description="What ran on the source. Empty for a document.")
    document_id: str | None = None
    reading: str
    row_count: int


class UnmatchedKeys(BaseModel):
    """The join keys of `table` for which `other_table` has no row."""

    table: str
    other_table: str
    columns: list[str]
    count: int
    total: int = Field(description="How many distinct keys `table` has.")
    keys: list[str] = Field(description="The first ten.")
    similar: dict[str, str] = Field(
        description="For some of `keys`, a key of `other_table` that differs only in case or spacing."
    )


class Query(BaseModel):
    source: str = Field(description="A source's name, or `@combined` for a cross-source query.")
    sql: str
    reading: str = Field(description="The query in plain English, made from its syntax tree.")
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool
    chart: Chart | None = None
    quantity_columns: list[int] = Field([], description="Positions of sums, counts and averages.")
    percent_columns: list[int] = Field([], description="Positions of fractions to show as percentages.")
    warnings: list[str] = Field(
        [],
        description="What affects this result: spreadsheet cells that were left out or could not be typed, "
        "and join keys that have no match.",
    )
    inputs: list[QueryInput] = Field([], description="What a cross-source query read.")
    unmatched_keys: list[UnmatchedKeys] = []

    def list_source_names(self) -> list[str]:
        """The connected sources that the query read."""
        if self.source != COMBINED_SOURCE:
            return [self.source]
        return list(dict.fromkeys(each.name for each in self.inputs if not each.document_id))

    def describe_origin(self) -> str:
        return ", ".join(dict.fromkeys(each.name for each in self.inputs)) or self.source


class Citation(BaseModel):
    n: int
    document: str
    page: int | None
    quote: str
    url: str | None = None
    date: str | None = Field(None, description="When a web page was published.")
    document_id: str | None = None
    passage_id: str | None = None

    def describe_location(self) -> str:
        return ", ".join(filter(None, [self.document, f"page {self.page}" if self.page else None, self.url]))


class Choice(BaseModel):
    """One reading of an ambiguous question."""

    label: str
    question: str = Field(description="What to ask to get this reading.")
    sources: list[str] = Field([], description="The database name or document ids that this reading uses.")


class Usage(BaseModel):
    model_calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0


class Answer(BaseModel):
    conversation_id: str
    turn_id: str
    text: str
    score: float
    agents: list[str]
    status: Status
    queries: list[Query] = []
    citations: list[Citation] = []
    actions: list[Action] = []
    choices: list[Choice] = []
    reasons: list[str] = Field([], description="The checks that failed, when the status is `unsure`.")
    memories: list[Memory] = Field([], description="What the user once said that was taken into account.")
    sample: bool = Field(False, description="It draws on the fictional sample company.")
    dashboard_id: str | None = Field(None, description="The dashboard that this turn drafted.")
    report_id: str | None = Field(None, description="The report that it wrote or revised.")
    usage: Usage

    def truncate_rows(self, max_rows: int) -> Self:
        """Return a copy with at most `max_rows` rows per query."""
        queries = [
            query.model_copy(update={"rows": query.rows[:max_rows], "truncated": True})
            if len(query.rows) > max_rows
            else query
            for query in self.queries
        ]
        return self.model_copy(update={"queries": queries})

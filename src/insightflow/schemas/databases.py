"""Connected databases, and what an admin teaches about them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

SourceKind = Literal["sqlite", "postgresql", "mysql", "duckdb", "spreadsheet", "clickhouse", "trino"]
DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]
TotalRows = Literal["include", "exclude"]
SectionRows = Literal["headings", "data"]
ExportFormat = Literal["csv", "xlsx"]


def _validate_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError("It is not a known text encoding. Give one such as utf-8 or cp1252") from None
    return name


Encoding = Annotated[str, AfterValidator(_validate_encoding)]


class _Strict(BaseModel):
    # Reject unknown fields such as a misspelt `hidden`, and never echo a URL in an error.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Source(BaseModel):
    id: str = Field("", description="Stays the same through a rename or a new location.")
    name: str
    kind: SourceKind
    location: str = Field(
        description="The file, or the URL without its password. Empty unless you manage it."
    )
    tables: int
    writable: bool = Field(description="Whether approved actions may change its rows.")
    notes: list[str] = Field(description="What was assumed or left out when it was read.")
    sample: bool = Field(description="It belongs to the fictional sample company.")
    keeper: str | None = Field(
        None, description="The id of the person whose own it is. Null: the organisation's."
    )
    can_manage: bool = Field(False, description="Whether you may teach and share it.")
    document_id: str | None = Field(None, description="The uploaded spreadsheet that holds its tables.")
    pending_changes: int = Field(
        0, description="Schema changes that wait for a decision. 0 unless you manage it."
    )
    created_at: datetime


class SpreadsheetOptions(_Strict):
    """Answers to what a spreadsheet leaves ambiguous."""

    dates: DateOrder | None = Field(
        None, description="How to read 01/02/2024 in a spreadsheet that does not settle it."
    )
    decimal: DecimalMark | None = Field(
        None, description="The decimal mark, for a spreadsheet in which 1.234 could be either."
    )
    totals: TotalRows | None = Field(
        None, description="Whether a row that is labelled as a total, but does not add up, counts as data."
    )
    sections: SectionRows | None = Field(
        None, description="Whether rows with only their first cell filled are section headings or data."
    )
    encoding: Encoding | None = Field(None, description="A text file's encoding, such as cp1250.")

    def list_values(self) -> list[str]:
        return [value for name in SpreadsheetOptions.model_fields if (value := getattr(self, name))]


class ConnectionTrial(SpreadsheetOptions):
    url: str = Field(repr=False, description="A database URL, or the path of a file on the server.")


class NewSource(ConnectionTrial):
    name: str


class Reached(BaseModel):
    kind: SourceKind
    location: str = Field(description="The file, or the URL without its password.")
    tables: int


class SourceChange(_Strict):
    name: str | None = None
    writable: bool | None = None
    url: str | None = Field(None, repr=False, description="A new URL or path. Teaching and grants are kept.")


class SchemaChange(BaseModel):
    """A change in the database that affects what is hidden or filtered."""

    table: str
    column: str | None = None
    kind: Literal["new", "renamed", "missing", "broken_filter"]
    former_name: str | None = None
    description: str

    @property
    def name(self) -> str:
        return self.table if self.column is None else f"{self.table}.{self.column}"


class SchemaDecision(_Strict):
    table: str
    column: str | None = None
    decision: Literal["accept", "hide"] = Field(
        description="After `accept`, the teaching and the default rules decide whether it is visible."
    )


class SchemaDecisions(_Strict):
    decisions: list[SchemaDecision]


class SqlRequest(_Strict):
    sql: str


class ExportRequest(SqlRequest):
    format: ExportFormat = "csv"


_MetricName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class MetricDefinition(_Strict):
    """In SQL, `METRIC('name')` stands for it in any SELECT that reads its table."""

    name: _MetricName
    synonyms: list[_MetricName] = []
    description: str = ""
    table: str = Field(min_length=1)
    expression: str = Field(min_length=1, description="A SQL aggregate of the table's own columns.")
    filter: str = Field("", description="A SQL condition on the rows that are aggregated.")
    date_column: str = Field("", description="The column that assigns a row to a period.")

    @property
    def folded_names(self) -> set[str]:
        return {name.casefold() for name in (self.name, *self.synonyms)}


class ColumnOutline(BaseModel):
    name: str
    type: str
    description: str
    hidden: bool = False


class TableOutline(BaseModel):
    name: str
    description: str
    is_view: bool
    rows: int | None = Field(description="An estimate.")
    primary_key: list[str]
    columns: list[ColumnOutline]
    hidden: bool = False


class JoinOutline(BaseModel):
    condition: str
    origin: Literal["declared", "inferred", "taught"]


class Outline(BaseModel):
    """The part of a database that can be asked about."""

    tables: list[TableOutline]
    joins: list[JoinOutline]
    metrics: list[MetricDefinition] = []


class ColumnLesson(_Strict):
    description: str = ""
    hidden: bool | None = Field(None, description="Unset: hidden if it looks like a secret.")
    accepted_values: list[str] = Field(default_factory=list, description="The values that it may hold.")


class TableLesson(_Strict):
    description: str = ""
    hidden: bool | None = None
    default_filter: str | None = Field(None, description="A SQL condition on this table's own columns.")
    columns: dict[str, ColumnLesson] = {}


class TermLesson(_Strict):
    name: str = Field(min_length=1)
    meaning: str = Field(min_length=1)
    synonyms: list[str] = []


class VerifiedLesson(_Strict):
    question: str = Field(min_length=1)
    sql: str


class Teaching(_Strict):
    """Everything taught about one source. The YAML file has the same shape."""

    description: str = ""
    tables: dict[str, TableLesson] = {}
    terms: list[TermLesson] = []
    metrics: list[MetricDefinition] = []
    joins: list[str] = Field([], description="Preferred joins, as `orders.customer_id = customers.id`.")
    verified: list[VerifiedLesson] = []


class DraftRequest(_Strict):
    tables: list[str] = Field([], description="Empty: all visible tables. One request drafts the first few.")


class DbtFiles(_Strict):
    files: dict[str, str] = Field(
        description="The text of a `manifest.json`, or of a project's YAML and Markdown files, by path."
    )


class TeachingProposal(BaseModel):
    """Valid entries that the source's teaching lacks. None takes effect until it is merged."""

    additions: Teaching = Field(default_factory=Teaching)
    unmatched: list[str] = Field([], description="dbt names that matched no visible table or column.")
    warnings: list[str] = Field([], description="What was left out, and why.")
    remaining_tables: list[str] = Field([], description="The tables to send in the next draft request.")

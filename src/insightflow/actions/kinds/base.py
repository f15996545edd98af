"""The interface of an action kind, and the types that it receives and returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field, JsonValue

from insightflow.actions.outbox import validate_file_name
from insightflow.auth.callers import Caller
from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.schemas.actions import Preview, Strict
from insightflow.schemas.databases import ExportFormat
from insightflow.schemas.reports import ReportFormat, find_report_format

FileName = Annotated[str, AfterValidator(validate_file_name)]


def get_export_format(name: str) -> ExportFormat:
    if name.lower().endswith(".csv"):
        return "csv"
    if name.lower().endswith(".xlsx"):
        return "xlsx"
    raise InvalidInput(f"A query's result is saved as .csv or .xlsx, which {name} is not.")


def get_report_format(name: str) -> ReportFormat:
    if not (format := find_report_format(name)):
        raise InvalidInput(f"A report is saved as .pdf, .docx or .md, which {name} is not.")
    return format


class QueryExport(Strict):
    """A query's whole result."""

    name: FileName = Field(description="Ends in .csv or .xlsx.")
    source: str
    sql: str


class TableExport(Strict):
    """Rows that the payload itself holds."""

    name: FileName = Field(description="Ends in .csv or .xlsx.")
    columns: list[str] = Field(min_length=1)
    rows: list[list[JsonValue]]


class DocumentExport(Strict):
    """A document's original file."""

    name: FileName
    document_id: str


class ReportExport(Strict):
    """The current version of one of the requester's reports."""

    name: FileName = Field(description="Ends in .pdf, .docx or .md.")
    report_id: str


# A file whose content is built at proposal time, so that the approved bytes are the ones sent.
type Export = QueryExport | TableExport | DocumentExport | ReportExport


@dataclass(frozen=True)
class Prepared:
    preview: Preview
    premise: str | None = None  # fingerprint of the external state that the preview showed
    delivery_kind: str | None = None  # a kind that it will perform later, whose grant and rule also apply


@dataclass(frozen=True)
class Attempt:
    key: str  # idempotency key: constant across attempts at one part of one action
    caller: Caller
    premise: str | None
    files: Mapping[str, bytes]  # the exports, by name
    begin: Callable[[], None]  # call immediately before the irreversible step
    action_id: str = ""  # empty for a notice, which has no action


@dataclass(frozen=True)
class Done:
    message: str
    file: str | None = None  # in the outbox
    is_partial: bool = False


class Uncertain(InsightFlowError):
    """The irreversible step was started, but no response confirms its outcome."""


class Kind[Payload: Strict](ABC):
    name: ClassVar[str]
    payload: type[Payload]
    repeatable: ClassVar[bool] = False  # safe to retry after an unknown outcome

    @abstractmethod
    def describe(self, payload: Payload) -> str:
        """Return a phrase to follow "Could not", such as "send the email to ana@example.com"."""

    @abstractmethod
    def prepare(self, caller: Caller, payload: Payload) -> Prepared:
        """Validate `payload` and build its preview, without side effects."""

    @abstractmethod
    def execute(self, payload: Payload, attempt: Attempt) -> Done:
        """Raise `Uncertain` if it may have succeeded. Any other `InsightFlowError` means that it failed.

        `Unavailable` is retried, and so is `Uncertain` if the kind is idempotent.
        """

    def exports(self, payload: Payload) -> Sequence[Export]:
        return ()

    def get_queries(self, payload: Payload) -> set[tuple[str, str]]:
        """Return the source name and SQL of each statement that the action runs."""
        return {
            (export.source, export.sql) for export in self.exports(payload) if isinstance(export, QueryExport)
        }

    def parts(self, payload: Payload) -> Sequence[Payload]:
        """Split `payload` into parts that are executed and recorded separately."""
        return (payload,)

    def summarize_results(self, done: Sequence[Done], parts: int) -> str:
        """Describe the parts that succeeded."""
        return " ".join(each.message for each in done)

"""Stored reports."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from insightflow.schemas.answers import Citation, Query

ReportFormat = Literal["pdf", "docx", "md"]


def find_report_format(file_name: str) -> ReportFormat | None:
    formats: tuple[ReportFormat, ...] = get_args(ReportFormat)
    return next((format for format in formats if file_name.lower().endswith(f".{format}")), None)


class ReportSection(BaseModel):
    heading: str
    question: str = Field(description="What was asked of its source.")
    status: Literal["answered", "unsure", "unanswered"]
    text: str = Field(description="Plain text. Marks such as [1] are numbered through the whole report.")
    query: Query | None = None
    citations: list[Citation] = []
    display: Literal["chart", "table", "none"] = Field(
        "chart", description="How `query` is shown. `chart` shows a table if the query has no chart."
    )
    notes: list[str] = Field([], description="Failed checks and default filters. A refresh keeps them.")
    caveats: list[str] = Field([], description="What depends on the data. A refresh replaces them.")
    max_words: int
    instructions: list[str] = Field([], description="What revisions asked of its wording.")


class ReportContent(BaseModel):
    title: str
    request: str = Field(description="The message that asked for it.")
    language: str | None = None
    summary: str = ""
    sections: list[ReportSection] = []
    max_pages: int | None = None
    max_words: int | None = None

    def list_queries(self) -> list[Query]:
        return [section.query for section in self.sections if section.query]

    def list_citations(self) -> list[Citation]:
        return [citation for section in self.sections for citation in section.citations]


class ReportInfo(BaseModel):
    id: str
    title: str
    version: int = Field(description="Incremented by each revision and refresh.")
    withheld: bool = Field(description="It draws on something that is not shared with you now.")
    sample: bool = Field(description="It draws on the fictional sample company.")
    data_as_of: datetime = Field(description="When it was written or last refreshed.")
    updated_at: datetime


class Report(ReportInfo, ReportContent):
    pass

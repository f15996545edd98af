"""Documents, collections, watched folders and search results."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from insightflow.schemas.databases import SpreadsheetOptions

DEFAULT_COLLECTION = "documents"

# Maps each supported file extension to its parser. Other files in a directory are skipped.
FORMATS = {
    ending: kind
    for kind, endings in {
        "pdf": ".pdf",
        "word": ".docx",
        "slides": ".pptx",
        "opendocument": ".odt",
        "rtf": ".rtf",
        "epub": ".epub",
        "html": ".html .htm .xhtml",
        "markdown": ".md .markdown",
        "text": ".txt .text .rst",
        "email": ".eml",
        "outlook": ".msg",
        "archive": ".zip",
        "image": ".png .jpg .jpeg .tif .tiff .bmp .webp",
        "spreadsheet": ".xlsx .xlsm .xls .ods .csv .tsv",
    }.items()
    for ending in endings.split()
}

DocumentStatus = Literal["pending", "reading", "searchable", "complete", "failed"]
IfExists = Literal["replace", "fail", "keep_both"]


class Document(BaseModel):
    id: str
    name: str = Field(description="The file's name.")
    origin: str | None = Field(description="Where the file came from. It tells two files of one name apart.")
    url: str | None = Field(None, description="The original page or file, if a connector syncs it.")
    collection: str | None = Field(description="None for a file attached to a conversation.")
    conversation_id: str | None
    status: DocumentStatus = Field(
        description="Of the newest version. `searchable`: found by keyword, while its vectors are being made."
    )
    progress: float = Field(description="From 0 to 1, within `reading` and again within `searchable`.")
    error: str | None = Field(
        description="Why it failed or, while `searchable`, why its vectors are delayed."
    )
    warnings: list[str] = Field(description="What could not be read, such as a page or an attachment.")
    title: str
    size: int
    pages: int | None
    passages: int
    source: str | None = Field(description="For a spreadsheet, the database source that holds its tables.")
    sample: bool = Field(False, description="It belongs to the fictional sample company.")
    keeper: str | None = Field(
        None, description="The id of the person whose own it is. Null: the organisation's."
    )
    can_manage: bool = Field(False, description="Whether you may change, remove and share it.")
    replaced: bool = Field(False, description="In the response to an upload: it replaced a different file.")
    updated_at: datetime


class Customs(SpreadsheetOptions):
    """Settles what a spreadsheet leaves ambiguous. Other text files use only `encoding`."""


class DocumentChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    collection: str | None = None


class Collection(BaseModel):
    name: str
    documents: int
    can_manage: bool = Field(
        False, description="Whether you keep some of them, and may share or remove those."
    )


class NewWatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str = Field(description="An absolute path on the server's machine.")
    collection: str | None = Field(None, description="Unset: the folder's name.")


class Watch(BaseModel):
    id: str
    path: str
    collection: str
    problem: str | None = Field(description="Why the folder, or some of it, could not be read last time.")
    scanned_at: datetime | None


class Box(BaseModel):
    """Fractions of the page's width and height as it is displayed, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float


class Highlight(BaseModel):
    document_id: str
    document: str
    page: int | None
    headings: list[str]
    table_header: str | None
    text: str = Field(description="The whole passage.")
    start: int = Field(description="Where the quotation begins in `text`.")
    end: int
    boxes: list[Box] = Field(description="One for each line. Empty for formats without fixed pages.")


class SearchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(min_length=1, max_length=10_000)
    limit: int = Field(10, ge=1, le=200)
    sources: list[str] | None = Field(None, description="Collections or documents, by name.")
    conversation_id: str | None = Field(None, description="Also search this conversation's attachments.")


class SearchHit(BaseModel):
    document: str
    page: int | None
    text: str
    score: float
    document_id: str
    passage_id: str
    headings: list[str]
    table_header: str | None
    url: str | None = Field(None, description="The original page or file, if a connector syncs it.")


class SearchResult(BaseModel):
    hits: list[SearchHit]

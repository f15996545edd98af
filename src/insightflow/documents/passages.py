"""Passages, which are the unit of indexing, search and citation, and related types."""

from dataclasses import dataclass

CONTENT_LABEL = "content"  # the one label on every point


@dataclass(frozen=True)
class Passage:
    id: str
    document_id: str
    document: str  # the file's name
    title: str
    position: int  # order within the document, from 0
    page: int | None  # from 1; a passage never spans pages
    headings: tuple[str, ...]
    text: str  # verbatim from the document; a table has one row per line
    table_header: str | None = None  # set when the text is rows of a table
    url: str | None = None  # the original of a synced document


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float  # orders the hits of one search
    similarity: float | None  # cosine to the query; None while its vector is not ready


@dataclass(frozen=True)
class SearchableDocument:
    """A document that a caller may search."""

    id: str
    name: str
    title: str
    passage_count: int
    content_id: str  # the value of `LABEL` on its points
    collection: str | None = None
    is_attachment: bool = False
    url: str | None = None  # the original of a synced document


@dataclass(frozen=True)
class IndexCollection:
    """A collection of the index. All its vectors come from one embedding model."""

    name: str
    embedder: str

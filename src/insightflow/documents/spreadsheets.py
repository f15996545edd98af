"""The interface to a spreadsheet's SQL tables, and the conversion of their rows to searchable text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Protocol

from insightflow.auth.callers import Caller
from insightflow.documents.parsers.blocks import Heading, Paragraph, Part, Table, format_row, normalize_text
from insightflow.schemas.databases import Source

ROWS_PER_PART = 500

Sheet = tuple[str, Sequence[str], Iterable[Sequence[str]]]  # title, column names, rows


class SpreadsheetStore(Protocol):
    def add_spreadsheet(
        self,
        caller: Caller,
        file_name: str,
        path: Path,
        *,
        document_id: str,
        conversation_id: str | None = None,
        customs: Sequence[str] = (),
    ) -> Source:
        """Creates the document's source, or replaces its tables atomically."""

    def remove_spreadsheet(self, document_id: str) -> None: ...

    def read_sheets(self, document_id: str) -> Iterator[Sheet]: ...

    def get_notes(self, document_id: str) -> Sequence[str]: ...

    def has_hidden_data(self, document_id: str) -> bool:
        """Whether any of its tables or columns is hidden, or may be once its tables are made."""


def convert_sheets(sheets: Iterable[Sheet], limit: int) -> Iterator[Part]:
    for title, columns, rows in sheets:
        heading, header, remaining = Heading(normalize_text(title), 1), format_row(columns), iter(rows)
        paragraphs = (Paragraph(format_row(row)) for row in islice(remaining, limit))
        batch = list(islice(paragraphs, ROWS_PER_PART))
        yield Part([heading, Table(header, batch) if batch else Paragraph(header)], progress=0.5)
        while batch := list(islice(paragraphs, ROWS_PER_PART)):
            yield Part([Table(header, batch)], progress=0.5)
        if next(remaining, None) is not None:
            yield Part(
                [], warning=f"Search finds the first {limit:,} rows of {heading.text}. SQL sees them all."
            )

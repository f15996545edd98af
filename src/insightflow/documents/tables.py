"""Reassembles a document's tables from its passages."""

from dataclasses import dataclass
from functools import cached_property

from insightflow.auth.callers import Caller
from insightflow.documents.passages import Passage
from insightflow.documents.reader import DocumentReader
from insightflow.errors import InvalidInput, NotFound


@dataclass(frozen=True)
class DocumentTable:
    number: int  # from 1, in reading order
    passages: list[Passage]

    @property
    def document(self) -> str:
        return self.passages[0].document

    @property
    def description(self) -> str:
        first, last = self.passages[0], self.passages[-1]
        pages = f", page {first.page}" if first.page == last.page else f", pages {first.page} to {last.page}"
        title = ": ".join(filter(None, [*first.headings[-1:], _split_header(first)[0]]))
        return (
            f"Table {self.number} of {self.document}{pages if first.page else ''}{title and f' ({title})'}."
        )

    @cached_property
    def rows(self) -> list[list[str]]:
        """The first row has the column names."""
        lines = [line for passage in self.passages for line in passage.text.split("\n")]
        header = _split_header(self.passages[0])[1]
        return [[cell.strip() for cell in line.split("|")] for line in filter(None, [header, *lines])]

    @property
    def is_rectangular(self) -> bool:
        """False if cells were merged, or a row was too long for one passage."""
        return len(set(map(len, self.rows))) == 1


class DocumentTableReader:
    def __init__(self, documents: DocumentReader) -> None:
        self._documents = documents

    def list_tables(self, caller: Caller, document_id: str) -> list[DocumentTable]:
        """A spreadsheet has none: its tables are read through its source, which applies access rules."""
        document = self._documents.get_document(caller, document_id)
        if document.id != document_id:  # a name can mean a different document for each caller
            raise InvalidInput(f"document_table takes the id of {document.name}, which is {document.id}.")
        tables: list[DocumentTable] = []
        for passage in [] if document.source else self._documents.list_passages(caller, document_id):
            if passage.table_header is None:
                continue
            if tables and _is_continuation(passage, tables[-1]):
                tables[-1].passages.append(passage)
            else:
                tables.append(DocumentTable(len(tables) + 1, [passage]))
        return tables

    def get_table(self, caller: Caller, document_id: str, table_number: int) -> DocumentTable:
        tables = self.list_tables(caller, document_id)
        if not 1 <= table_number <= len(tables):
            raise NotFound(f"The document has no table {table_number}. Its table count is {len(tables)}.")
        table = tables[table_number - 1]
        if not table.is_rectangular:
            raise InvalidInput(f"{table.description} Its rows differ in their number of cells.")
        return table


def _split_header(passage: Passage) -> tuple[str, str]:
    """Return the caption and the line of column names."""
    caption, _, column_names = (passage.table_header or "").rpartition("\n")
    return caption, column_names


def _is_continuation(passage: Passage, table: DocumentTable) -> bool:
    first, last = table.passages[0], table.passages[-1]
    if passage.headings != last.headings:
        return False
    if passage.page == last.page:
        return passage.position == last.position + 1 and passage.table_header == last.table_header
    # A footnote or a running header may lie between the parts of a table that spans pages.
    is_next_page = passage.page == (last.page or 0) + 1 and passage.position <= last.position + 3
    return is_next_page and passage.table_header in ("", first.table_header, _split_header(first)[1])

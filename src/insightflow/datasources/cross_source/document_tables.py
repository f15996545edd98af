"""Types the text cells of a document's table by the rules that apply to a spreadsheet."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from insightflow.auth.callers import Caller
from insightflow.datasources.engines.duck import DuckDB
from insightflow.datasources.engines.session import Session
from insightflow.datasources.spreadsheets.loading import load_spreadsheet
from insightflow.datasources.structure import read_structure
from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Table


class TextTable(Protocol):
    @property
    def document(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def rows(self) -> Sequence[Sequence[str]]:
        """The first row has the column names."""


class DocumentTableStore(Protocol):
    def get_table(self, caller: Caller, document_id: str, table_number: int) -> TextTable: ...


def load_text_table(table: TextTable, path: Path, max_bytes: int) -> tuple[DuckDB, Table, list[str]]:
    """Create a DuckDB file at `path`. Return it, its one table, and notes on what was left out."""
    csv_path = path.with_suffix(".csv")
    with csv_path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(table.rows)
    notes = load_spreadsheet(csv_path, f"{table.document}.csv", path, (), max_bytes)
    engine = DuckDB(path)
    with Session(engine) as session:
        tables = read_structure(session, table.document).catalog.tables
    if len(tables) != 1:
        raise InvalidInput(f"{table.description} It cannot be read as a single table.")
    return engine, tables[0], [f"In {table.document}: {note.partition(': ')[2]}" for note in notes]

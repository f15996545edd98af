"""A fictional company, generated from a fixed seed: a sales database, and documents that agree with it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from insightflow.sample.reports import build_documents
from insightflow.sample.sales import populate_database


@dataclass(frozen=True)
class SampleFiles:
    directory: Path

    @property
    def database(self) -> Path:
        return self.directory / "fictional-sales.db"

    @property
    def documents(self) -> Path:
        return self.directory / "documents"

    def is_current(self, today: date) -> bool:
        if not self.database.exists():
            return False
        with closing(sqlite3.connect(self.database)) as database:
            return bool(
                database.execute("SELECT max(order_date) = ? FROM orders", [str(today)]).fetchone()[0]
            )

    def write_files(self, today: date) -> None:
        """The database is renamed last, so that `is_current` is False after an interrupted run."""
        from insightflow.sample.rendering import write_document

        self.documents.mkdir(parents=True, exist_ok=True)
        temporary_path = self.database.with_suffix(".draft")
        temporary_path.unlink(missing_ok=True)
        with closing(sqlite3.connect(temporary_path)) as database:
            populate_database(database, today)
            for document in build_documents(database, today):
                write_document(document, self.documents)
        temporary_path.replace(self.database)

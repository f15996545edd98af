"""The DuckDB files that hold spreadsheets' tables. Each file name starts with its source's id."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import time

from insightflow.db.tables.base import new_id


class SpreadsheetCopies:
    def __init__(self, home: Path) -> None:
        self._directory = home / "spreadsheets"

    def get_path(self, name: str) -> Path:
        return self._directory / name

    def create_path(self, source_id: str) -> Path:
        return self.get_path(f"{source_id}-{new_id()}.duckdb")

    def delete_copies(self, source_id: str) -> None:
        for copy in self._directory.glob(f"{source_id}-*.duckdb"):
            copy.unlink(missing_ok=True)

    def list_ids_with_stale_files(self) -> set[str]:
        """Return the ids of the sources that have several copies or a draft."""
        copies, drafts = (
            Counter(path.name.partition("-")[0] for path in self._directory.glob(pattern))
            for pattern in ("*.duckdb", "*.draft")
        )
        return {source_id for source_id, count in copies.items() if count > 1} | set(drafts)

    def delete_stale_files(self, source_id: str, current_name: str | None, grace_seconds: float) -> None:
        """Delete drafts and replaced copies. Copies are kept for `grace_seconds`, for running queries."""
        for draft in self._directory.glob(f"{source_id}-*.draft"):
            shutil.rmtree(draft)
        with suppress(FileNotFoundError):  # the source is being removed
            if current_name and time() - self.get_path(current_name).stat().st_mtime >= grace_seconds:
                for copy in set(self._directory.glob(f"{source_id}-*.duckdb")) - {
                    self.get_path(current_name)
                }:
                    copy.unlink()

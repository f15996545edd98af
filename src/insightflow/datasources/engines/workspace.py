"""An in-memory DuckDB database that can read only the staged inputs of one cross-source query."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from insightflow.datasources.engines.duck import DuckDB


class Workspace(DuckDB):
    def __init__(self, directory: Path, setup_statements: Sequence[str]) -> None:
        """`setup_statements` create views of the files in `directory`."""
        super().__init__(directory)
        self._setup_statements = setup_statements

    def connect(self) -> duckdb.DuckDBPyConnection:
        # DuckDB accepts `allowed_directories` only while external access is still enabled.
        config = self._build_config() | {"enable_external_access": True, "lock_configuration": False}
        connection = duckdb.connect(config=config)
        connection.execute("SET allowed_directories = ?", [[str(self.path)]])
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        for statement in self._setup_statements:
            connection.execute(statement)
        return connection

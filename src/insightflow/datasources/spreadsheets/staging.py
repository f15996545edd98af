"""Stages a sheet's cells in DuckDB during table detection, so that memory use stays bounded."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import overload

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray
from pydantic_core import to_json

from insightflow.datasources.spreadsheets.grids import STORED_MARK, Grid, Line, StoredNumber
from insightflow.db.tables.base import new_id

BATCH_CELLS = 50_000
_BASE_MEMORY_MEGABYTES = 64  # beyond which DuckDB spills to disk
_VECTOR_SIZE = 2048  # rows in a DuckDB vector


def encode_json(values: object) -> str:
    """DuckDB binds a long list many times faster as JSON than as Python objects."""
    return to_json(values).decode()


def mark_stored_numbers(cells: Iterable[str]) -> list[str]:
    return [STORED_MARK + cell if isinstance(cell, StoredNumber) else cell for cell in cells]


def unmark_cell(cell: str) -> str:
    return StoredNumber(cell[1:]) if cell.startswith(STORED_MARK) else cell


@dataclass(frozen=True)
class StagedColumn:
    """One column of the table that `StagedLines.extract_columns` creates."""

    database: DuckDBPyConnection
    table: str
    name: str
    row_count: int

    def iter_distinct(self, group_key: str = "text", rows: int | None = None) -> Iterator[tuple[str, int]]:
        """The first text and line number of each group under the SQL `group_key`, in line order."""
        with self.database.cursor() as cursor:
            cursor.execute(
                f"SELECT arg_min(text, number), min(number) FROM (SELECT {self.name} AS text, number "
                f"FROM {self.table} WHERE rowid < {rows or self.row_count}) GROUP BY {group_key} ORDER BY 2"
            )
            while batch := cursor.fetchmany(1000):
                yield from ((unmark_cell(text), number) for text, number in batch)

    def list_words(self, limit: int) -> list[str]:
        """Distinct texts with no digit."""
        sql = f"SELECT DISTINCT {self.name} FROM {self.table} WHERE NOT regexp_matches({self.name}, '\\pN')"
        return [text for (text,) in self.database.execute(f"{sql} LIMIT {limit}").fetchall()]

    def find_texts(self, texts: Sequence[str]) -> tuple[int, list[tuple[int, str]]]:
        """How many cells hold one of `texts`, in any case, and the line and text of the first few."""
        rows = self.database.execute(
            f"SELECT count(*) OVER (), number, {self.name} FROM {self.table} "
            f"WHERE lower({self.name}) IN (SELECT lower(unnest(?::JSON::VARCHAR[]))) ORDER BY number LIMIT 5",
            [encode_json(texts)],
        ).fetchall()
        return rows[0][0] if rows else 0, [(line, text) for _, line, text in rows]


@dataclass(frozen=True)
class StagedLines(Sequence[Line]):
    """Some of a sheet's lines, fetched a page at a time."""

    _database: DuckDBPyConnection
    _table: str
    _get_line: Callable[[int], Line]
    _row_indexes: NDArray[np.intp]
    width: int = 0  # shorter lines are padded to it

    def __len__(self) -> int:
        return len(self._row_indexes)

    @overload
    def __getitem__(self, index: int) -> Line: ...

    @overload
    def __getitem__(self, index: slice) -> StagedLines: ...

    def __getitem__(self, index: int | slice) -> Line | StagedLines:
        if isinstance(index, slice):
            return replace(self, _row_indexes=self._row_indexes[index])
        line = self._get_line(self._row_indexes.item(index))
        if (missing_count := self.width - len(line.cells)) > 0:
            return Line(line.number, line.cells + [""] * missing_count, line.after_gap)
        return line

    def find_indexes(self, condition: str, *values: object) -> list[int]:
        """Indexes of the lines that match a SQL `condition` on `cells` or `after_gap`."""
        row_indexes = self._execute_query("SELECT row_index", condition, *values).fetchnumpy()["row_index"]
        return list(np.flatnonzero(np.isin(self._row_indexes, row_indexes)).tolist())

    def delete_lines(self, indexes: Sequence[int]) -> StagedLines:
        """Deletes the lines at `indexes` from the staging table, and returns the rest."""
        if not indexes:
            return self
        deleted_ids = encode_json(self._row_indexes[list(indexes)].tolist())
        self._execute_query("DELETE", "row_index IN (SELECT unnest(?::JSON::INTEGER[]))", deleted_ids)
        return replace(self, _row_indexes=np.delete(self._row_indexes, indexes))

    def count_texts(self, column: int) -> Iterator[tuple[str, int]]:
        """Yields each text in a column with a count. A text may be yielded more than once."""
        if len(self) < _VECTOR_SIZE:  # too few to be worth a query
            yield from ((line.cells[column], 1) for line in self)
            return
        counts = self._execute_query(f"SELECT coalesce(cells[{column + 1}], ''), count(*)", end="GROUP BY 1")
        while batch := counts.fetchmany(_VECTOR_SIZE):
            yield from ((unmark_cell(text), count) for text, count in batch)

    def get_max_width(self) -> int:
        return int(self._execute_query("SELECT coalesce(max(len(cells)), 0)").fetchall()[0][0])

    def find_used_columns(self) -> set[int]:
        """Indexes of the columns with a non-empty cell."""
        sql = "SELECT DISTINCT unnest(list_filter(range(len(cells)), lambda p: cells[p + 1] <> ''))"
        return {column for (column,) in self._execute_query(sql).fetchall()}

    def extract_columns(
        self, column_indexes: Sequence[int], sections: Mapping[int, str]
    ) -> list[StagedColumn]:
        """If there are `sections`, by line number, a last column has the nearest one above each line."""
        table, names = f"columns_{new_id()}", [f"c{column}" for column in column_indexes]
        projections = ", ".join(
            f"coalesce(cells[{column + 1}], '') AS c{column}" for column in column_indexes
        )
        self._execute_query(f"CREATE TABLE {table} AS SELECT number, {projections}")
        if sections:
            self._database.execute(
                f"CREATE OR REPLACE TABLE {table} AS SELECT t.*, coalesce(heading, '') AS section "
                f"FROM {table} t ASOF LEFT JOIN "
                "(SELECT unnest(?::JSON::INT[]) AS start, unnest(?::JSON::VARCHAR[]) AS heading) "
                "ON number > start ORDER BY number",
                [encode_json(list(sections)), encode_json(mark_stored_numbers(sections.values()))],
            )
            names.append("section")
        return [StagedColumn(self._database, table, name, len(self)) for name in names]

    def _execute_query(
        self, start: str, condition: str = "true", *values: object, end: str = ""
    ) -> DuckDBPyConnection:
        first, last = (self._row_indexes[0], self._row_indexes[-1]) if self else (0, -1)
        sql = f"{start} FROM {self._table} WHERE row_index BETWEEN {first} AND {last} AND ({condition}) {end}"
        return self._database.execute(sql, values)


class StagingArea:
    def __init__(self, database: DuckDBPyConnection) -> None:
        self._database = database
        self._megabytes = 0

    def add_grid(self, grid: Grid) -> StagedLines:
        table, count, width = f"lines_{new_id()}", 0, 1
        self._database.execute(
            f"CREATE TABLE {table} (row_index INT, number INT, after_gap BOOL, cells VARCHAR[])"
        )
        for batch in _batch_lines(grid.lines):
            numbers, cells, gaps = zip(*batch, strict=True)
            text = encode_json(cells if grid.separator else list(map(mark_stored_numbers, cells)))
            first, count, width = count, count + len(batch), max(width, *map(len, cells))
            # DuckDB cannot spill its block for each column, nor its copies of the current batch.
            self._raise_memory_limit(
                _BASE_MEMORY_MEGABYTES
                + 2 * width
                + 12 * len(text) * _VECTOR_SIZE // min(len(batch), _VECTOR_SIZE) // 10**6
            )
            self._database.execute(
                f"INSERT INTO {table} SELECT unnest(range({first}, {count})), "
                "unnest(?::JSON::INT[]), unnest(?::JSON::BOOL[]), unnest(?::JSON::VARCHAR[][])",
                [encode_json(numbers), encode_json(gaps), text],
            )
        return StagedLines(
            self._database, table, _create_line_getter(self._database, table, width, grid), np.arange(count)
        )

    def _raise_memory_limit(self, megabytes: int) -> None:
        if megabytes > self._megabytes:
            self._megabytes = megabytes
            self._database.execute(f"SET memory_limit = '{megabytes}MB'")


def _create_line_getter(
    database: DuckDBPyConnection, table: str, width: int, grid: Grid
) -> Callable[[int], Line]:
    size = max(BATCH_CELLS // 5 // width, 100)

    @lru_cache(maxsize=3)
    def fetch_page(index: int) -> dict[int, Line]:
        rows = database.execute(
            f"FROM {table} WHERE row_index >= {index * size} AND row_index < {(index + 1) * size}"
        )
        return {
            row_index: Line(number, cells if grid.separator else list(map(unmark_cell, cells)), after_gap)
            for row_index, number, after_gap, cells in rows.fetchall()
        }

    return lambda row_index: fetch_page(row_index // size)[row_index]


def _batch_lines(lines: Iterable[Line]) -> Iterator[list[Line]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        if (size := size + len(line.cells)) >= BATCH_CELLS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

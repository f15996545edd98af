"""Writes a query's whole result to a Parquet file, inside the worker process."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType
from typing import IO, Any

import duckdb
from pydantic_core import to_json

from insightflow.datasources.cells import to_text
from insightflow.datasources.engines.base import Engine, Result, Row
from insightflow.datasources.engines.duck import OFFLINE_CONFIG, DuckDB, open_select
from insightflow.datasources.workers.protocol import Task
from insightflow.errors import Unavailable

NULL_TYPE = "NULL"  # of a column that has no value to infer a type from
_BATCH_ROWS = 500
_MAX_DECIMAL_DIGITS = 38
_MAX_DECIMAL_SCALE = 18
_INT64_DIGITS = 18
_NATIVE_TYPES = {NoneType, bool, int, float, Decimal, str, date, datetime, time}
_SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", date: "DATE", datetime: "TIMESTAMP", time: "TIME"}


@dataclass(frozen=True)
class StagedTable:
    path: Path  # its columns are named c0, c1 and so on
    columns: list[str]
    types: list[str]
    row_count: int


class DuckDBStager(DuckDB):
    """Has DuckDB write the Parquet file itself, which is several times faster than fetching its rows."""

    def __init__(self, engine: DuckDB, target: Path) -> None:
        super().__init__(engine.path)
        self._target = target

    @contextmanager
    def execute(
        self, connection: duckdb.DuckDBPyConnection, sql: str, timeout_seconds: float
    ) -> Iterator[Result]:
        """The result's only cell is the `StagedTable`."""
        assert self.limits is not None
        relation = open_select(connection, sql)
        # Parquet would hold a 128-bit integer, which is the type of a SUM, as a double.
        types = ["DECIMAL(38, 0)" if str(each).endswith("HUGEINT") else str(each) for each in relation.types]
        select_list = ", ".join(
            f"#{index + 1}::{sql_type} AS c{index}" for index, sql_type in enumerate(types)
        )
        # The connection can write only to its spill directory, which the worker's disk limit covers.
        path = self.limits.temporary_directory / "duckdb" / self._target.name
        path.parent.mkdir(exist_ok=True)
        try:
            copy = f"COPY (SELECT {select_list} FROM ({sql})) TO ? (FORMAT parquet)"
            ((row_count,),) = connection.execute(copy, [str(path)]).fetchall()
            path.replace(self._target)
        finally:
            path.unlink(missing_ok=True)
        yield ["staged"], iter([[StagedTable(self._target, relation.columns, types, row_count)]])


def build_staging_task(engine: Engine, sql: str, timeout_seconds: float, path: Path) -> Task[StagedTable]:
    if isinstance(engine, DuckDB):
        return Task(DuckDBStager(engine, path), sql, timeout_seconds, _get_staged_table)
    return Task(engine, sql, timeout_seconds, partial(stage_result, path=path))


def _get_staged_table(result: Result) -> Iterator[StagedTable]:
    return (staged for (staged,) in result[1])


class _ColumnProfile:
    """Infers a column's type from its values, since SQLite declares none for a result."""

    def __init__(self) -> None:
        self.value_types: set[type] = set()
        self._has_time_zone = False

    def add_values(self, values: Sequence[Any]) -> Sequence[object]:
        """Return `values` in a form that JSON holds losslessly."""
        types = set(map(type, values))
        if not types <= _NATIVE_TYPES:
            values, types = [None if value is None else to_text(value) for value in values], {str}
        elif types - {NoneType} == {int} and max(map(abs, filter(None, values)), default=0) >= 2**63:
            values, types = [None if value is None else Decimal(value) for value in values], {Decimal}
        elif types & {datetime, time}:
            self._has_time_zone |= any(getattr(value, "tzinfo", None) for value in values)
        self.value_types |= types - {NoneType}
        return values

    def infer_type(self) -> str:
        """A DECIMAL has no scale yet."""
        types = self.value_types
        if not types:
            return NULL_TYPE
        if len(types) == 1 and (sql_type := _SQL_TYPES.get(next(iter(types)))):
            return f"{sql_type}TZ" if self._has_time_zone else sql_type
        if types <= {int, Decimal}:
            return "DECIMAL"
        return "DOUBLE" if types <= {int, float, Decimal} else "VARCHAR"


def stage_result(result: Result, path: Path) -> Iterator[StagedTable]:
    columns, rows = result
    profiles = [_ColumnProfile() for _ in columns]
    try:
        with TemporaryDirectory() as directory:
            json_path = Path(directory, "rows.json")
            with json_path.open("wb") as file:
                row_count, max_line_bytes = _write_batches(rows, profiles, file)
            types = _convert_to_parquet(
                json_path, [each.infer_type() for each in profiles], max_line_bytes, path
            )
    except (OSError, duckdb.IOException) as error:
        raise Unavailable(f"Cannot write the query's result to a temporary file: {error}") from None
    yield StagedTable(path, columns, types, row_count)


def _write_batches(
    rows: Iterable[Row], profiles: Sequence[_ColumnProfile], file: IO[bytes]
) -> tuple[int, int]:
    """Write one line of column arrays for each batch. Return the row count and the longest line's size."""
    row_count = max_line_bytes = 0
    for batch in batched(rows, _BATCH_ROWS, strict=False):
        arrays = {
            f"c{index}": profiles[index].add_values(values)
            for index, values in enumerate(zip(*batch, strict=True))
        }
        max_line_bytes = max(max_line_bytes, file.write(to_json(arrays, inf_nan_mode="strings") + b"\n"))
        row_count += len(batch)
    return row_count, max_line_bytes


def _convert_to_parquet(json_path: Path, types: list[str], max_line_bytes: int, path: Path) -> list[str]:
    """Return the final type of each column."""
    arrays = {
        f"c{index}": "VARCHAR[]" if sql_type in ("DECIMAL", NULL_TYPE) else f"{sql_type}[]"
        for index, sql_type in enumerate(types)
    }
    config: dict[str, Any] = OFFLINE_CONFIG | {
        "threads": 1,
        "temp_directory": os.fspath(json_path.with_name("spill")),
    }
    with duckdb.connect(config=config) as connection:
        rows = connection.read_json(
            os.fspath(json_path),
            columns=arrays,
            format="newline_delimited",
            maximum_object_size=max(max_line_bytes * 2, 2**20),
            hive_partitioning=False,
        ).project(", ".join(f"unnest({name}) AS {name}" for name in arrays))
        casts = {
            name: _list_decimal_casts(rows, name) if sql_type == "DECIMAL" else [sql_type]
            for name, sql_type in zip(arrays, types, strict=True)
        }
        select_list = (
            name if chain == [NULL_TYPE] else f"{name}::{'::'.join(chain)} AS {name}"
            for name, chain in casts.items()
        )
        rows.project(", ".join(select_list)).write_parquet(os.fspath(path))
    return [chain[-1] for chain in casts.values()]


def _list_decimal_casts(rows: duckdb.DuckDBPyRelation, column: str) -> list[str]:
    """Return the casts that take the text `column` to an exact DECIMAL, or to DOUBLE if none holds it."""
    mantissa = f"split_part({column}, 'E', 1)"
    exponent = f"coalesce(try_cast(split_part({column}, 'E', 2) AS INTEGER), 0)"
    ((digits, scale, is_finite),) = rows.aggregate(
        f"max(strlen(split_part({mantissa}, '.', 1)) + {exponent}), "
        f"greatest(0, max(strlen(split_part({mantissa}, '.', 2)) - {exponent})), "
        f"bool_and({column} NOT IN ('NaN', 'Infinity', '-Infinity'))"
    ).fetchall()
    is_exact = is_finite and scale <= _MAX_DECIMAL_SCALE and digits + scale <= _MAX_DECIMAL_DIGITS
    if not is_exact:
        return ["DOUBLE"]
    # Text is parsed much faster into 64 bits, but products need the full width.
    widths = [_INT64_DIGITS] * (digits + scale <= _INT64_DIGITS) + [_MAX_DECIMAL_DIGITS]
    return [f"DECIMAL({width}, {scale})" for width in widths]

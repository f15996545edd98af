"""Turns a query's result into bounded messages, inside the worker process."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic_core import to_json

from insightflow.datasources.cells import to_json_value
from insightflow.datasources.engines.base import Result, Row
from insightflow.datasources.exports import CHUNK_BYTES, encode_csv, encode_xlsx
from insightflow.errors import TooLarge

if TYPE_CHECKING:
    from pydantic import JsonValue

    from insightflow.schemas.databases import ExportFormat


@dataclass(frozen=True)
class Page:
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


def encode_page(result: Result, max_rows: int, max_bytes: int) -> Iterator[Page]:
    columns, all_rows = result
    rows: list[list[JsonValue]] = []
    byte_count, truncated = 0, False
    for row in all_rows:
        cells = [to_json_value(cell) for cell in row]
        byte_count += len(to_json(cells))
        if truncated := (len(rows) == max_rows or byte_count > max_bytes):
            break
        rows.append(cells)
    if truncated and not rows:
        raise TooLarge(
            f"The first row alone is {byte_count:,} bytes, and an answer holds {max_bytes:,}. "
            "Ask for fewer columns, or export the result."
        )
    yield Page(columns, rows, truncated)


def encode_rows(result: Result) -> Iterator[list[Row]]:
    yield list(result[1])


def encode_export(result: Result, format: ExportFormat) -> Iterator[bytes]:
    for chunk in (encode_xlsx if format == "xlsx" else encode_csv)(*result):
        for start in range(0, len(chunk), 2 * CHUNK_BYTES):  # one row can be far larger than a chunk
            yield chunk[start : start + 2 * CHUNK_BYTES]

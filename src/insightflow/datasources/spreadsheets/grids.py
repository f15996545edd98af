"""Reads a delimited file as a grid of untyped text cells."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from insightflow.db.text import decode_with_note, detect_separator
from insightflow.errors import InvalidInput, TooLarge

MAX_CELLS = 10_000_000
STORED_MARK = "\x1a"  # prefixes a `StoredNumber` in DuckDB; removed from all other cells
_CHUNK_LENGTH = 100_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060" + STORED_MARK))
_HORIZONTAL_RULE = re.compile(r"[-=_+ :]{3,}|```\w*")


class StoredNumber(str):
    """A number from a workbook, independent of locale. A space and a unit may follow."""

    __slots__ = ()


class Line(NamedTuple):
    number: int  # in the file, from 1
    cells: list[str]
    after_gap: bool


@dataclass(frozen=True)
class Grid:
    name: str
    lines: Iterator[Line]  # never an empty one
    separator: str = ""  # empty in a workbook
    warnings: Sequence[str] = ()  # for every table in the grid; complete once `lines` is exhausted


def read_delimited(path: Path, encoding: str | None, directory: Path, notes: list[str]) -> Iterator[Grid]:
    """Yields one grid, which is open until the iterator ends. `directory` is for working files."""
    text, note = decode_with_note(path.read_bytes(), encoding)
    notes += [note] if note else []
    separator = _write_utf8_copy(text.lstrip("\ufeff"), directory / "text")
    del text
    with (directory / "text").open(encoding="utf-8") as file:
        yield Grid("", build_lines(_parse_rows(file, separator)), separator)


def build_lines(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Line]:
    after_gap, size = False, 0
    for number, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        # A horizontal rule, such as -----, is neither a row nor a gap.
        if cells and not (
            _HORIZONTAL_RULE.fullmatch(cells[-1])
            and all(map(_HORIZONTAL_RULE.fullmatch, filter(None, cells)))
        ):
            yield Line(number, cells, after_gap)
        after_gap = not cells
        if (size := size + len(cells)) > MAX_CELLS:
            raise TooLarge(
                f"It has more than {MAX_CELLS:,} cells. Save it as Parquet, or load it into a database."
            )


def normalize_cell(text: str) -> str:
    if not text.isascii() or STORED_MARK in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE)).replace("\xa0", " ")
    text = text.strip()
    if text.startswith('="') and text.endswith('"'):  # exports use this form to preserve leading zeros
        text = text[2:-1]
    return text


def _is_normalized(text: str) -> bool:
    """Whether `normalize_cell` would only strip whitespace. Checking a whole row at once is faster."""
    if '="' in text or STORED_MARK in text:
        return False
    return text.isascii() or (text.isprintable() and unicodedata.is_normalized("NFC", text))


def _write_utf8_copy(text: str, utf8_path: Path) -> str:
    """Writes the rows as UTF-8, so that they need not stay in memory. Returns their separator."""
    start = 0
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text):
        separator, start = declared[1], declared.end()
    else:
        separator = detect_separator(text)
    with utf8_path.open("w", encoding="utf-8", newline="") as file:
        for offset in range(start, len(text), _CHUNK_LENGTH):
            # Fixed-width exports pad cells with NUL.
            file.write(text[offset : offset + _CHUNK_LENGTH].replace("\0", ""))
    return separator


def _parse_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row with the number of its first line."""
    # An unclosed quotation consumes the rest of the file, including the NUL sentinel.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for row in reader:
            if row and row[-1].endswith("\0"):
                if row == ["\0"]:
                    return
                break
            yield line, list(map(str.strip if _is_normalized("".join(row)) else normalize_cell, row))
            line = reader.line_num + 1
    raise InvalidInput(f"Line {line} has a quotation mark that is never closed, or a cell of over 128 KB.")

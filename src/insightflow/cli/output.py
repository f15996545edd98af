"""Terminal output. Results go to stdout and progress to stderr. Control characters are escaped."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from insightflow.errors import InvalidInput

# Control characters can inject terminal commands, and bidirectional overrides can disguise text.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?")


def _escape_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


class _EscapingConsole(Console):
    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        if not self.is_terminal:
            # Do not wrap piped output.
            self.width = 10_000

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(_escape_control_characters(text), **options)


console = _EscapingConsole(stderr=False)
error_console = _EscapingConsole(stderr=True)


def build_text(text: str, style: str = "") -> Text:
    """Return styled `text` with control characters escaped, so that untrusted input is safe to print."""
    return Text(_escape_control_characters(text), style)


def print_error(message: str) -> None:
    error_console.print(
        build_text("Error: ", "bold red").append(build_text(message, "not bold default")), soft_wrap=True
    )


def format_time(timestamp: datetime) -> str:
    return f"{timestamp.astimezone():%Y-%m-%d %H:%M}"


def print_renderables(*renderables: RenderableType) -> None:
    for renderable in renderables:
        # The terminal wraps long strings itself, so that a copied command or path has no line breaks.
        console.print(renderable, soft_wrap=isinstance(renderable, str))


def print_result(value: object, as_json: bool, *renderables: RenderableType) -> None:
    """Print a command's result: `value` as JSON if `as_json`, otherwise `renderables`."""
    if as_json:
        print(json.dumps(to_jsonable_python(value, inf_nan_mode="strings")))
    else:
        print_renderables(*renderables)


def save_file(chunks: Iterable[bytes], path: Path) -> None:
    """Write `chunks` atomically: a failure leaves no partial file, and preserves an existing `path`."""
    if not path.parent.is_dir() or path.is_dir():
        raise InvalidInput(f"Cannot write {path}. It must be a file in an existing directory.")
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with temporary_path.open("wb") as file:
            file.writelines(chunks)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def build_listing(
    columns: Sequence[str], rows: Sequence[Sequence[object]], empty_message: str
) -> Table | str:
    return build_table(columns, rows) if rows else empty_message


def print_listing(
    items: object, as_json: bool, columns: Sequence[str], rows: Sequence[Sequence[object]], empty_message: str
) -> None:
    """Print `items` as JSON if `as_json`, otherwise `rows` as a table."""
    print_result(items, as_json, build_listing(columns, rows, empty_message))


def build_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    values = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = all(_NUMBER.fullmatch(str(row[index])) for row in values if row[index] is not None)
        table.add_column(
            build_text(name),
            justify="right" if numeric and values else "left",
            overflow="fold",
            no_wrap=name == "Id",  # ids must be copyable
        )
    for row in values:
        table.add_row(*map(_render_cell, row))
    return table


def _render_cell(value: object) -> Text:
    match value:
        case Text():
            return value
        case None:
            return build_text("–", "dim")
        case datetime():
            return build_text(format_time(value))
        case float():
            # A double has 15 significant digits. More would show rounding error.
            return build_text(f"{value:.15g}")
        case bool() | list() | dict():
            return build_text(json.dumps(value, ensure_ascii=False))
        case _:
            return build_text(str(value))

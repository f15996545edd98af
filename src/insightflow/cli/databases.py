"""`connect` and `sql`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.answers import render_rows
from insightflow.cli.connection import open_client
from insightflow.cli.options import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    JsonOption,
    SectionsOption,
    SourceArgument,
    TotalsOption,
    prompt_secret,
)
from insightflow.cli.output import build_text, error_console, print_result, save_file
from insightflow.schemas.databases import ExportFormat
from insightflow.strings import format_count

TargetArgument = Annotated[
    str,
    typer.Argument(
        metavar="URL_OR_FILE",
        help="A PostgreSQL, MySQL, ClickHouse or Trino URL, or a SQLite, DuckDB or spreadsheet file. "
        "`-` reads it from standard input, which keeps a password out of the shell's history.",
    ),
]

_FORMATS: dict[str, ExportFormat] = {".csv": "csv", ".xlsx": "xlsx"}
_RELATIVE_FILE_URL = re.compile(r"((?:sqlite|duckdb)[\w+]*:///)([^/].*)", re.IGNORECASE)


def connect_database(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call it.")],
    target: TargetArgument,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    totals: TotalsOption = None,
    sections: SectionsOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Connect a database. Questions only ever read it."""
    url = read_target(target)
    with open_client() as client, error_console.status("Reading the database"):
        source = client.sources.connect(
            name, url, dates=dates, decimal=decimal, totals=totals, sections=sections, encoding=encoding
        )
    summary = f"Connected {source.name}: {format_count(source.tables, 'table')} in {source.location}"
    print_result(source, as_json, summary, *(build_text(note, "yellow") for note in source.notes))


def read_target(target: str) -> str:
    if target == "-":
        target = prompt_secret("URL") if sys.stdin.isatty() else sys.stdin.read()
    if not (target := target.strip()):
        raise typer.BadParameter("The URL or file name is empty.")
    return make_target_absolute(target)


def make_target_absolute(target: str) -> str:
    """Make a file path or file URL absolute, because the server has a different working directory."""
    if relative := _RELATIVE_FILE_URL.fullmatch(target):
        return relative[1] + make_target_absolute(relative[2])
    return target if "://" in target else str(Path(target).expanduser().absolute())


def run_sql(
    source: SourceArgument,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="One SELECT. `-` reads it from standard input.")
    ],
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save every row to a .csv or .xlsx file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run your own query, under the same guard as the analyst's. The source `@combined` joins several."""
    if export and export.suffix.lower() not in _FORMATS:
        raise typer.BadParameter("--export takes a file name that ends in .csv or .xlsx.")
    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig")
    with open_client() as client:
        if export:
            with error_console.status("Exporting"):
                save_file(client.sources.export(source, query, _FORMATS[export.suffix.lower()]), export)
            print_result({"file": export.absolute()}, as_json, f"Saved {export}.")
        else:
            with error_console.status("Running the query"):
                result = client.sources.query(source, query)
            print_result(result, as_json, *render_rows(result))

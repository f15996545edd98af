"""Writes a spreadsheet's tables into a new DuckDB file."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection
from sqlglot import exp

from insightflow.datasources.engines.duck import OFFLINE_CONFIG, WARNINGS_SCHEMA
from insightflow.datasources.spreadsheets.columns import PythonConversion, TypedColumn, infer_column_types
from insightflow.datasources.spreadsheets.grids import read_delimited
from insightflow.datasources.spreadsheets.layout import SheetTable, find_tables
from insightflow.datasources.spreadsheets.options import ReadOptions
from insightflow.datasources.spreadsheets.side_by_side import split_side_by_side
from insightflow.datasources.spreadsheets.staging import BATCH_CELLS, StagingArea, encode_json, unmark_cell
from insightflow.datasources.spreadsheets.workbooks import is_workbook, read_sheets
from insightflow.errors import InsightFlowError, InvalidInput, TooLarge, Unavailable
from insightflow.sql.identifiers import generate_unique_name, quote_identifier

_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|blad|foglio|planilha)? ?\d*", re.I)


def load_spreadsheet(
    path: Path,
    file_name: str,
    target: Path,
    option_values: Collection[str],
    max_bytes: int,
    buffer_megabytes: float = 1000,
) -> list[str]:
    """Returns notes on omitted content. On any failure, `target` is not created.

    `buffer_megabytes` is DuckDB's memory limit for a Parquet file.
    """
    notes: list[str] = []
    try:
        target.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(".draft", target.stem, target.parent) as name:
            directory = Path(name)
            with duckdb.connect(
                config=OFFLINE_CONFIG | {"temp_directory": f"{name}/spill", "threads": 2}
            ) as database:
                database.execute(f"ATTACH {_quote_literal(f'{name}/tables')} AS result (TYPE duckdb)")
                if file_name.lower().endswith(".parquet"):
                    database.execute(f"SET memory_limit = '{buffer_megabytes:.0f}MB'")
                    _load_parquet(database, path, file_name, directory)
                elif (byte_count := path.stat().st_size) > max_bytes:
                    raise TooLarge(
                        f"It has {byte_count:,} bytes, and the limit is {max_bytes:,}. Save it as Parquet."
                    )
                else:
                    _load_sheets(database, path, file_name, directory, option_values, notes)
                database.execute("CHECKPOINT result")  # closing would do it, but hides a failure
            (directory / "tables").replace(target)
    except InsightFlowError as error:
        raise type(error)(f"Cannot read {file_name}. {error.message}") from None
    except OSError as error:
        raise Unavailable(f"Cannot make the tables of {file_name}: {error.strerror}.") from error
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0].replace(f"{directory}/rows.parquet", file_name)
        if str(directory) in reason:  # a temporary file, so the input is not at fault
            raise Unavailable(f"Cannot make the tables of {file_name}. {reason}") from None
        raise InvalidInput(f"Cannot read {file_name}. {reason}") from None
    return notes


def _load_parquet(database: DuckDBPyConnection, path: Path, file_name: str, directory: Path) -> None:
    # Under a plain name, since DuckDB reads * and [ in a path as a pattern.
    (directory / "rows.parquet").symlink_to(path.absolute())
    table = quote_identifier(generate_unique_name(PurePath(file_name).stem, ()), "duckdb")
    database.execute(
        f"CREATE TABLE result.{table} AS FROM read_parquet(?, hive_partitioning = false)",
        [str(directory / "rows.parquet")],
    )


def _load_sheets(
    database: DuckDBPyConnection,
    path: Path,
    file_name: str,
    directory: Path,
    option_values: Collection[str],
    notes: list[str],
) -> None:
    stage, options = StagingArea(database), ReadOptions.parse_values(option_values)
    if is_workbook(path):
        grids = read_sheets(path, notes)
    elif file_name.lower().endswith((".csv", ".tsv", ".txt")):
        grids = read_delimited(path, options.encoding, directory, notes)
    else:
        raise InvalidInput("It is not a workbook, despite its name. Open it and save it as .xlsx or .csv.")
    staged = [(grid, stage.add_grid(grid)) for grid in grids]
    if not (sheets := [(grid, lines) for grid, lines in staged if lines]):
        raise InvalidInput("It is empty.")
    blocks: dict[str, SheetTable] = {}
    for grid, lines in sheets:
        is_unnamed = len(sheets) == 1 and _UNNAMED_SHEET.fullmatch(grid.name)
        for part in split_side_by_side(stage, grid, lines):
            for block in find_tables(part, grid.separator, options):
                for text in grid.warnings:
                    block.notes.add_warning(text)
                blocks[
                    generate_unique_name(PurePath(file_name).stem if is_unnamed else grid.name, blocks)
                ] = block
    typed_columns = infer_column_types(list(blocks.values()), sheets[0][0].separator, options.value_formats)
    for (name, block), columns in zip(blocks.items(), typed_columns, strict=True):
        _create_table(database, f"result.{quote_identifier(name, 'duckdb')}", block, columns)
        notes += [f"{name}: {note}" for note in block.notes.source_notes]
    if warnings := [(name, *warning) for name, block in blocks.items() for warning in block.notes.warnings]:
        database.execute(f"CREATE SCHEMA result.{WARNINGS_SCHEMA}")
        database.execute(
            f"CREATE TABLE result.{WARNINGS_SCHEMA}.warnings (table_name, column_name, warning) AS "
            "SELECT w[1], w[2], w[3] FROM (SELECT unnest(?::JSON::VARCHAR[][]) AS w)",
            [encode_json(warnings)],
        )


def _create_table(
    database: DuckDBPyConnection, table: str, block: SheetTable, columns: Sequence[TypedColumn]
) -> None:
    source = block.columns[0].table
    if conversions := [column.conversion for column in columns if column.conversion]:
        source += f" POSITIONAL JOIN ({_run_conversions(database, source, conversions)})"
    projections = ", ".join(f"CAST({c.sql} AS {c.type})" for c in columns)
    names = ", ".join(quote_identifier(column.name, "duckdb") for column in columns)
    # The statement needs no optimization, which takes minutes on a thousand columns.
    database.execute("PRAGMA disable_optimizer")
    database.execute(f"CREATE TABLE {table} ({names}) AS SELECT {projections} FROM {source}")
    database.execute("PRAGMA enable_optimizer")
    if block.title:
        database.execute(f"COMMENT ON TABLE {table} IS {_quote_literal(block.title[:300])}")
    for column in columns:
        if column.comment:
            target = f"{table}.{quote_identifier(column.name, 'duckdb')}"
            database.execute(f"COMMENT ON COLUMN {target} IS {_quote_literal(column.comment)}")


def _run_conversions(database: DuckDBPyConnection, source: str, columns: Sequence[PythonConversion]) -> str:
    """Runs each conversion, and returns a query whose rows align with those of `source`."""
    batch_size = BATCH_CELLS // len(columns)

    def memoize_conversion(column: PythonConversion) -> Callable[[str], str | None]:
        return lru_cache(batch_size)(lambda cell: column.convert(unmark_cell(cell)))

    converters = list(map(memoize_conversion, columns))
    database.execute("CREATE OR REPLACE TABLE converted (cells VARCHAR[])")
    with database.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(column.cell for column in columns)} FROM {source}")
        while rows := cursor.fetchmany(batch_size):
            converted_rows = zip(*map(map, converters, zip(*rows, strict=True), strict=False), strict=True)
            database.execute(
                "INSERT INTO converted SELECT unnest(?::JSON::VARCHAR[][])", [encode_json([*converted_rows])]
            )
    projections = ", ".join(f"cells[{number}] AS {c.name}" for number, c in enumerate(columns, 1))
    return f"SELECT {projections} FROM converted"


def _quote_literal(value: str) -> str:
    return exp.Literal.string(value).sql("duckdb")

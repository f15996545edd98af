"""A query's result as text, for a prompt or in place of the model's prose."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from pydantic import JsonValue

from insightflow.datasources.cells import format_percentages, to_number, to_text
from insightflow.llm.tokens import estimate_tokens
from insightflow.schemas.answers import Query
from insightflow.sql.explain.wording import humanize_name

MAX_CELL_LENGTH = 120
MAX_EXACT_DECIMALS = 6  # a number with more comes from a division, and is rounded
MAX_FALLBACK_COLUMNS = 8


def format_rows(result: Query, row_limit: int, token_budget: int) -> str:
    lines: list[str] = []
    for row in result.rows[:row_limit]:
        line = " | ".join(format_cells(row, result))
        if (token_budget := token_budget - estimate_tokens(line)) < 0:
            break
        lines.append(line)
    row_count = len(result.rows)
    size = f"{'more than ' * result.truncated}{row_count} row{'s' * (row_count != 1)}"
    extent = f" (the first {len(lines)} shown)" if len(lines) < row_count else ""
    return "\n".join([f"Result, {size}{extent}:", " | ".join(result.columns), *lines])


def build_fallback_summary(result: Query) -> str:
    rows = result.rows
    if len(rows) <= 1 and all(cell is None for row in rows for cell in row):
        return "No rows match."
    if len(rows) > 1 or len(result.columns) > MAX_FALLBACK_COLUMNS:
        return f"The table has the result: {len(rows):,} row{'s' * (len(rows) > 1)}."
    cells = zip(result.columns, format_cells(rows[0], result), strict=True)
    text = "; ".join(f"{humanize_name(name)}: {cell}" for name, cell in cells)
    return f"{text[0].upper()}{text[1:]}."


def format_cells(row: list[JsonValue], result: Query) -> list[str]:
    return [_format_cell(cell) for cell in format_percentages(row, result.percent_columns)]


def _format_cell(cell: JsonValue) -> str:
    if cell is None:
        return "(empty)"
    number = to_number(cell)
    if number is not None and -int(number.as_tuple().exponent) > MAX_EXACT_DECIMALS:
        return f"{number:.2f}" if abs(number) >= 1 else f"{Decimal(f'{number:.4g}'):f}"
    text = " ".join(to_text(cell).split())
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}…"


def describe_extremes(result: Query) -> Iterator[str]:
    """The model sees only the first rows, so it cannot find the extremes of the last column itself."""
    numbered = [(number, row) for row in result.rows if (number := to_number(row[-1])) is not None]
    if len({number for number, _ in numbered}) > 1:
        for label, select in (("highest", max), ("lowest", min)):
            row = select(numbered, key=lambda pair: pair[0])[1]
            yield f"Row with the {label} {result.columns[-1]}: {' | '.join(format_cells(row, result))}"


def remove_unsourced_currencies(text: str, source_text: str) -> str:
    return "".join(char for char in text if unicodedata.category(char) != "Sc" or char in source_text)

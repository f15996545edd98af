"""Formats a query's result for a reader."""

import re
from dataclasses import dataclass

from insightflow.datasources.cells import to_number
from insightflow.schemas.answers import Query
from insightflow.sql.explain.wording import humanize_name
from insightflow.text2sql.result_text import format_cells

MAX_ROWS = 25
MAX_COLUMNS = 8

# XML forbids these characters.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]  # by column


def remove_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("", text)


def format_column_name(name: str) -> str:
    label = remove_control_characters(humanize_name(name) if name.isascii() and name.isidentifier() else name)
    return label[:1].upper() + label[1:]


def format_table(query: Query) -> Table:
    """Amounts get thousands separators and the same decimals throughout a column. Years and ids do not."""
    rows = [[remove_control_characters(cell) for cell in format_cells(row, query)] for row in query.rows]
    is_numeric = []
    for index in range(len(query.columns)):
        numbers = {n: to_number(row[index]) for n, row in enumerate(query.rows) if row[index] is not None}
        values = {n: number for n, number in numbers.items() if number is not None}
        is_numeric.append(bool(values) and len(values) == len(numbers))
        if not is_numeric[-1] or index in query.percent_columns:
            continue
        fractions = [rows[n][index].partition(".")[2] for n in values]
        decimals = max(len(fraction.rstrip("0")) for fraction in fractions)
        if any(fractions) or index in query.quantity_columns:
            for n, number in values.items():
                rows[n][index] = f"{number:,.{decimals}f}"
    return Table([*map(format_column_name, query.columns)], rows, is_numeric)

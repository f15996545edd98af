"""Classifies a table's columns as keys, measures and dimensions, from the catalog alone."""

from collections import Counter

from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.identifiers import KEY_WORDS, pluralize, split_words
from insightflow.text2sql.column_formats import is_temporal

SUMMED_WORDS = {"amount", "revenue", "sales", "quantity", "units", "profit", "spend", "cost", "hours"}
MAX_DISTINCT_RATIO = 0.85  # above it, a referenced table's column identifies rows, as a phone number does


def rank_tables(catalog: Catalog) -> list[Table]:
    """Return the non-empty tables, the most connected and then the largest first."""
    join_counts = Counter(key for join in catalog.joins for key in (join.table, join.target))
    tables = [table for table in catalog.tables if table.rows != 0 and split_words(table.name)]
    return sorted(tables, key=lambda table: (-join_counts[table.key], -(table.rows or 0)))


def pluralize_table(table: Table) -> str:
    *first, last = split_words(table.name) or (table.name,)
    return " ".join([*first, pluralize(last)])


def name_measure(table: Table, measure: Column | None, aggregate: str = "total") -> str:
    """Return a phrase such as "the total amount of orders". Without `measure`, it names the row count."""
    words = dict.fromkeys([aggregate, *split_words(measure.name)]) if measure else ["number"]
    return f"the {' '.join(words)} of {pluralize_table(table)}"


def get_last_word(column: Column) -> str:
    return (split_words(column.name) or ("id",))[-1]


def list_measures(table: Table, catalog: Catalog) -> list[Column]:
    keys = {*table.primary_key, *_list_foreign_key_columns(table, catalog)}
    return [
        column
        for column in table.columns
        if column.kind in ("integer", "number")
        and column.name not in keys
        and get_last_word(column) not in KEY_WORDS
    ]


def find_additive_measure(table: Table, catalog: Catalog) -> Column | None:
    measures = list_measures(table, catalog)
    return next((column for column in measures if get_last_word(column) in {*SUMMED_WORDS, "total"}), None)


def find_date_column(table: Table) -> Column | None:
    """Return the first date column, preferring one without NULLs."""
    return min(filter(is_temporal, table.columns), key=lambda column: column.has_nulls, default=None)


def list_dimensions(table: Table, catalog: Catalog, *, is_referenced: bool) -> list[Column]:
    """Return the columns that classify rows. A referenced table adds one unique column, to name its rows."""
    foreign_keys = _list_foreign_key_columns(table, catalog)
    max_ratio = MAX_DISTINCT_RATIO if is_referenced else 1
    identifying = [
        column for column in table.columns if column.is_unique or column.distinct_ratio > max_ratio
    ]
    dimensions = [
        column
        for column in table.columns
        if column not in identifying
        and _is_categorical(column)
        and (column.kind == "text" or column.name not in foreign_keys)
    ]
    labels = [column for column in identifying if column.kind == "text"]
    labels.sort(
        key=lambda column: (column.has_nulls, not column.is_unique, get_last_word(column) in KEY_WORDS)
    )
    return [*dimensions, *labels[:is_referenced]]


def _is_categorical(column: Column) -> bool:
    if column.values_complete and len(column.values) + column.has_nulls < 2:
        return False
    if column.kind == "integer":
        return get_last_word(column) in KEY_WORDS or set(column.values) == {"0", "1"}
    return column.kind in ("text", "boolean")


def _list_foreign_key_columns(table: Table, catalog: Catalog) -> set[str]:
    return {name for join in catalog.joins if join.table == table.key for name in join.columns}

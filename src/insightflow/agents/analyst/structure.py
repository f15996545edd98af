"""Describes tables, columns and keys from the catalog."""

from collections.abc import Sequence
from itertools import pairwise

from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.explain.wording import join_phrases
from insightflow.strings import format_count
from insightflow.text2sql.join_graph import get_join_graph

MAX_LISTED_NAMES = 60
MAX_DESCRIBED_TABLES = 4


def find_described_tables(table_names: Sequence[str], catalog: Catalog) -> list[Table]:
    """Return the named tables, or none if they are too many to describe."""
    names = [part for name in table_names for part in ([name] if catalog.find_tables(name) else name.split())]
    tables = list(dict.fromkeys(table for name in names for table in catalog.find_tables(name)))
    return tables if len(tables) <= MAX_DESCRIBED_TABLES else []


def describe_structure(tables: Sequence[Table], catalog: Catalog) -> str:
    """Return the columns and join paths of `tables`, or the list of all tables if there are none."""
    if not tables:
        keys = list(catalog.by_key)
        return f"{catalog.source} has {format_count(len(keys), 'table')}: {_list_names(keys)}."
    graph = get_join_graph(catalog)
    conditions = dict.fromkeys(
        format_join_condition(join, catalog)
        for start, goal in pairwise(tables)
        for join in graph.find_shortest_path([start.key], goal.key) or ()
    )
    path = [f"They are joined on {join_phrases(list(conditions))}."] if conditions else []
    return "\n\n".join([*map(_describe_table, tables), *path])


def _describe_table(table: Table) -> str:
    columns = [f"{column.name} ({column.type.lower() or column.kind})" for column in table.columns]
    return f"{table.key} has {len(columns)} columns: {_list_names(columns)}. {table.description}".strip()


def _list_names(names: list[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_NAMES
    return join_phrases(
        [*names[:MAX_LISTED_NAMES], *([f"{omitted_count:,} more"] if omitted_count > 0 else [])]
    )

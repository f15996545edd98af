"""Adds to a query's error the facts that would fix it."""

from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.sql.catalog import Catalog
from insightflow.text2sql.ddl import format_column_name, format_identifier, format_table_name
from insightflow.text2sql.join_graph import get_join_graph
from insightflow.text2sql.repairs import MissingColumn

MAX_SUGGESTED_TABLES = 2
MAX_LISTED_COLUMNS = 25
MAX_LISTED_TABLES = 30


def describe_table_names(catalog: Catalog) -> str:
    """Empty for a large schema, whose error already suggests the closest name."""
    names = [format_table_name(table, catalog.dialect) for table in catalog.tables[: MAX_LISTED_TABLES + 1]]
    return f"The only tables are: {', '.join(names)}." if len(names) <= MAX_LISTED_TABLES else ""


def describe_missing_column(missing: MissingColumn, catalog: Catalog) -> str:
    """Name the nearest tables that have the column and their join paths, or else the columns that exist."""
    graph, start_keys = get_join_graph(catalog), [table.key for table in missing.tables]
    owners = [
        (path, format_column_name(table.key, column.name, catalog))
        for table in catalog.tables
        if (column := table.get_column(missing.name))
        and (path := graph.find_shortest_path(start_keys, table.key))
    ]
    suggestions = [
        f"{name} exists (join on {', then '.join(format_join_condition(join, catalog) for join in path)})."
        for path, name in sorted(owners, key=lambda owner: len(owner[0]))[:MAX_SUGGESTED_TABLES]
    ]
    if suggestions:
        return " ".join([*suggestions, "Use it only if it describes what was asked for."])
    return " ".join(
        f"{table.key} has: "
        f"{', '.join(format_identifier(column.name, catalog.dialect) for column in table.columns)}."
        for table in missing.tables
        if len(table.columns) <= MAX_LISTED_COLUMNS
    )

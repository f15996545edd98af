"""Suggests the filters that apply to most of a dashboard's tiles."""

from collections import Counter
from collections.abc import Iterable

from sqlglot import exp

from insightflow.dashboards.filters import find_filter_sites, get_filter_kind
from insightflow.schemas.board import MAX_NAME_LENGTH, DashboardFilter, FilterColumn, FilterKind
from insightflow.sql.catalog import Column, Table
from insightflow.sql.identifiers import split_words
from insightflow.text2sql.resolved_query import ResolvedQuery

_MAX_SUGGESTIONS = 100


def suggest_filters(queries: Iterable[ResolvedQuery]) -> list[DashboardFilter]:
    """Return one filter per date or category column. Those that apply to most `queries` are first."""
    tile_counts: Counter[tuple[str, str, FilterKind]] = Counter()
    for query in queries:
        for table in _list_reachable_tables(query):
            if find_filter_sites(query, table):
                tile_counts.update(
                    (table.key, column.name, kind)
                    for column in sorted(table.columns, key=lambda column: len(column.values))
                    if (kind := get_filter_kind(column)) and (kind == "date" or _is_category(column))
                )
    return [
        DashboardFilter(
            name=(" ".join(split_words(column)).capitalize() or kind)[:MAX_NAME_LENGTH],
            kind=kind,
            columns=[FilterColumn(table=table, column=column)],
        )
        for (table, column, kind), _ in tile_counts.most_common(_MAX_SUGGESTIONS)
    ]


def _list_reachable_tables(query: ResolvedQuery) -> list[Table]:
    """Return the tables that `query` reads, then those that they refer to, directly or transitively."""
    relations = map(query.get_relation, query.tree.find_all(exp.Table))
    keys = list(dict.fromkeys(relation.table.key for relation in relations if relation and relation.table))
    for key in keys:
        keys += sorted({join.target for join in query.join_graph.get_foreign_keys(key)}.difference(keys))
    return [query.catalog.by_key[key] for key in keys]


def _is_category(column: Column) -> bool:
    return column.kind == "text" and not column.is_unique

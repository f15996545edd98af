"""Applies a dashboard's filter to the syntax tree of a query.

A filter restricts its own table, and every table that refers to that table through foreign keys. Its values
become literal nodes, so they are never parsed as SQL.
"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from sqlglot import exp

from insightflow.errors import InvalidInput
from insightflow.schemas.board import DashboardFilter, FilterColumn, FilterKind, FilterValue
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.default_filters import add_table_condition
from insightflow.text2sql.join_graph import JoinPath
from insightflow.text2sql.resolved_query import ResolvedQuery, build_column, build_table

type ActiveFilters = Sequence[tuple[DashboardFilter, FilterValue]]
type FilterTarget = tuple[Table, Column]
# A FROM item of a SELECT, the item's qualifier, and the keys that lead from it to the filter's table.
type _FilterSite = tuple[exp.Select, exp.Expr, exp.Identifier | None, JoinPath]

_TEXT_TYPES = ("char", "text", "string")


def get_filter_kind(column: Column) -> FilterKind | None:
    if is_temporal(column):
        return "date"
    return "category" if column.kind in ("text", "integer") else None


def resolve_column(reference: FilterColumn, kind: FilterKind, catalog: Catalog) -> FilterTarget | None:
    """Return None unless `catalog` has the column, and a filter of `kind` suits its type."""
    tables = catalog.find_tables(reference.table)
    column = tables[0].get_column(reference.column) if len(tables) == 1 else None
    return (tables[0], column) if column and get_filter_kind(column) == kind else None


def list_targets(definition: DashboardFilter, catalog: Catalog) -> list[FilterTarget]:
    return [
        target for each in definition.columns if (target := resolve_column(each, definition.kind, catalog))
    ]


def apply_filters(query: ResolvedQuery, filters: ActiveFilters) -> list[str]:
    """Modify `query.tree` in place, and return the names of the filters that do not apply to it.

    Of a filter's columns, the first of those that the query reaches through the fewest keys is used.
    """
    unapplied_names = []
    additions: dict[int, tuple[exp.Select, exp.Expr, list[exp.Expr]]] = {}  # by the id of the FROM item
    for definition, value in filters:
        candidates = [
            (column, sites)
            for table, column in list_targets(definition, query.catalog)
            if (sites := find_filter_sites(query, table))
        ]
        if not candidates:
            unapplied_names.append(definition.name)
            continue
        column, sites = min(candidates, key=lambda candidate: min(len(path) for *_, path in candidate[1]))
        for select, item, qualifier, path in sites:
            *_, conditions = additions.setdefault(id(item), (select, item, []))
            conditions.append(_build_condition(qualifier, path, column, value, query.catalog))
    for select, item, conditions in additions.values():
        add_table_condition(select, item, exp.and_(*conditions))
    return unapplied_names


def find_filter_sites(query: ResolvedQuery, target: Table) -> list[_FilterSite]:
    """Return nothing if `query` does not reach `target`, or reaches it in two roles, as in a self-join."""
    sites: list[_FilterSite] = []
    for select in query.tree.find_all(exp.Select):
        tables = query.get_tables(select)
        if sum(table is target for *_, table in tables) > 1:
            return []
        inner_keys = {table.key for item, _, table in tables if _is_inner_joined(select, item)}
        for item, relation, table in tables:
            if table is target:
                sites.append((select, item, relation.name, ()))
            elif target.key not in inner_keys:
                paths = _list_shortest_paths(query, table, target)
                if len(paths) > 1:
                    return []
                # A filtered table that is inner-joined further along the path already restricts this one.
                if paths and inner_keys.isdisjoint(join.target for join in paths[0]):
                    sites.append((select, item, relation.name, paths[0]))
    # A common table expression would shadow a table of the same name in the added subquery.
    cte_names = {cte.alias.casefold() for cte in query.tree.find_all(exp.CTE)}
    return [] if any(join.target.casefold() in cte_names for *_, path in sites for join in path) else sites


def _is_inner_joined(select: exp.Select, item: exp.Expr) -> bool:
    """Whether removing a row of `item` removes the joined rows, instead of filling them with NULL."""
    has_right_join = any(join.side in ("RIGHT", "FULL") for join in select.args.get("joins") or ())
    return not has_right_join and not (isinstance(item.parent, exp.Join) and item.parent.side)


def _list_shortest_paths(query: ResolvedQuery, table: Table, target: Table) -> list[JoinPath]:
    paths = list(query.join_graph.iter_to_one_paths(table.key, target.key))
    return [path for path in paths if len(path) == min(map(len, paths))]


def _build_condition(
    qualifier: exp.Identifier | None, path: JoinPath, column: Column, value: FilterValue, catalog: Catalog
) -> exp.Expr:
    if not path:
        operand = build_column(column.name, qualifier, catalog)
        return exp.and_(*_iter_comparisons(operand, column, value, catalog))
    join, table = path[0], build_table(catalog.by_key[path[0].target], catalog)
    keys = [build_column(name, qualifier, catalog) for name in join.columns]
    referenced = (
        exp.select(*(build_column(name, table.this, catalog) for name in join.target_columns))
        .from_(table)
        .where(_build_condition(table.this, path[1:], column, value, catalog))
    )
    return exp.In(
        this=keys[0] if len(keys) == 1 else exp.Tuple(expressions=keys), query=referenced.subquery()
    )


def _iter_comparisons(
    operand: exp.Column, column: Column, value: FilterValue, catalog: Catalog
) -> Iterator[exp.Expr]:
    is_stored_as_text = any(name in column.type.casefold() for name in _TEXT_TYPES)

    def build_date(day: date) -> exp.Expr:
        literal = exp.Literal.string(day.isoformat())
        return literal if is_stored_as_text or catalog.dialect == "sqlite" else exp.cast(literal, "date")

    if value.start:
        yield exp.GTE(this=operand.copy(), expression=build_date(value.start))
    if value.end:  # an exclusive bound includes every time of the last day
        yield exp.LT(this=operand.copy(), expression=build_date(value.end + timedelta(days=1)))
    if value.values:
        is_integer = column.kind == "integer" and not is_stored_as_text
        literals = [_build_integer(text) if is_integer else exp.Literal.string(text) for text in value.values]
        yield exp.In(this=operand.copy(), expressions=literals)


def _build_integer(text: str) -> exp.Expr:
    try:
        return exp.Literal.number(int(text))
    except ValueError:
        raise InvalidInput(f"The filter's column holds whole numbers, and {text!r} is not one.") from None


def build_choices_query(target: FilterTarget, catalog: Catalog, limit: int) -> exp.Select:
    table, column = target
    operand = build_column(column.name, None, catalog)
    return (
        exp.select(operand)
        .distinct()
        .from_(build_table(table, catalog))
        .where(operand.is_(exp.null()).not_())
        .order_by(exp.Literal.number(1))
        .limit(limit)
    )

"""Repairs a missing or impossible join, where there is only one shortest path of keys."""

from sqlglot import exp

from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.conditions import split_conjuncts
from insightflow.text2sql.join_graph import JoinPath, get_join_graph
from insightflow.text2sql.resolved_query import build_column, build_table, find_local, get_from_items


def repair_joins(select: exp.Select, catalog: Catalog) -> None:
    """Replace each join on a missing column, in place. A FROM item's table is in its `meta["table"]`."""
    for join in list(select.args.get("joins") or ()) if _list_table_keys(select) else ():
        if join.parent is select:  # an earlier repair may have moved its table
            _repair_join(select, join, catalog)


def join_named_table(select: exp.Select, table: Table, catalog: Catalog) -> list[exp.Expr]:
    """Join `table`, which a column names but FROM omits. Return its FROM item, if there is one path to it."""
    paths = get_join_graph(catalog).list_shortest_paths(_list_table_keys(select), table.key)
    if len(paths) != 1 or not paths[0]:
        return []
    join = exp.Join(this=add_table(select, table, catalog))
    select.append("joins", join)
    _join_along_path(select, join, paths[0], [], catalog)
    return [get_from_items(select)[-1]]


def get_qualifier(item: exp.Expr) -> exp.Identifier:
    qualifier: exp.Identifier = (item.args.get("alias") or item).this
    return qualifier


def add_table(select: exp.Select, table: Table, catalog: Catalog) -> exp.Table:
    """Return a FROM item for `table`, after qualifying the columns that it would make ambiguous."""
    items = [item for item in get_from_items(select) if "table" in item.meta]
    for column in find_local(select, exp.Column):
        owners = [item for item in items if item.meta["table"].get_column(column.name)]
        if not column.table and len(owners) == 1 and table.get_column(column.name):
            column.set("table", get_qualifier(owners[0]).copy())
    node = build_table(table, catalog)
    node.meta["table"] = table
    return node


def _list_table_keys(select: exp.Select) -> list[str]:
    """Empty if `select` cannot be repaired: it selects `*`, or reads a subquery or one table twice."""
    items = get_from_items(select)
    keys = list(dict.fromkeys(item.meta["table"].key for item in items if "table" in item.meta))
    return keys if len(keys) == len(items) and not select.is_star else []


def _repair_join(select: exp.Select, join: exp.Join, catalog: Catalog) -> None:
    items = get_from_items(select)
    by_qualifier = {item.alias_or_name.casefold(): item for item in items}
    conditions = split_conjuncts(join.args.get("on"))
    invalid = [condition for condition in conditions if _equates_missing_column(condition, by_qualifier)]
    if len(invalid) != 1 or join.index is None:
        return
    earlier = {item.meta["table"].key: item for item in items[: join.index + 1]}
    named_keys = {
        by_qualifier[column.table.casefold()].meta["table"].key for column in invalid[0].find_all(exp.Column)
    }
    paths = get_join_graph(catalog).list_shortest_paths(
        named_keys & earlier.keys() or earlier, join.this.meta["table"].key
    )
    if len(paths) == 1:
        kept = [condition for condition in conditions if condition is not invalid[0]]
        _join_along_path(select, join, paths[0], kept, catalog)


def _equates_missing_column(condition: exp.Expr, by_qualifier: dict[str, exp.Expr]) -> bool:
    operands = list(condition.iter_expressions()) if isinstance(condition, exp.EQ) else []
    columns = [each for each in operands if isinstance(each, exp.Column)]
    items = [item for column in columns if (item := by_qualifier.get(column.table.casefold()))]
    return len(items) == 2 and not all(
        item.meta["table"].get_column(column.name) for item, column in zip(items, columns, strict=True)
    )


def _join_along_path(
    select: exp.Select, join: exp.Join, path: JoinPath, kept: list[exp.Expr], catalog: Catalog
) -> None:
    """Insert the tables of `path` before `join`. One that is joined later moves, if no join is outer."""
    joins: list[exp.Join] = select.args["joins"]
    index = join.index or 0
    items = {item.meta["table"].key: item for item in get_from_items(select)[: index + 1]}
    later = {each.this.meta["table"].key: each for each in joins[index:]}
    # The path may pass through tables that are joined already.
    path = path[max(n for n, step in enumerate(path) if {step.table, step.target} & items.keys()) :]
    new_keys = list(dict.fromkeys(k for step in path for k in (step.table, step.target) if k not in items))
    moved = [later[key] for key in new_keys if key in later and later[key] is not join]
    if moved and any(each.side for each in joins):
        return
    for key in new_keys:
        items[key] = later[key].this if key in later else add_table(select, catalog.by_key[key], catalog)
    inserted = []
    for key, step in zip(new_keys, path, strict=True):
        conditions: list[exp.Expr] = [
            build_column(near, get_qualifier(items[step.table]), catalog).eq(
                build_column(far, get_qualifier(items[step.target]), catalog)
            )
            for near, far in zip(step.columns, step.target_columns, strict=True)
        ]
        conditions += kept if items[key] is join.this else []
        inserted.append(exp.Join(this=items[key], side=join.side or None, on=exp.and_(*conditions)))
    keys = {frozenset(test.iter_expressions()) for each in inserted for test in each.find_all(exp.EQ)}
    for each in moved:
        for condition in split_conjuncts(each.args.get("on")):
            if frozenset(condition.iter_expressions()) not in keys:
                select.where(condition, copy=False)
    remaining = [each for each in joins[index + 1 :] if all(each is not other for other in moved)]
    for each in moved:
        each.parent = None
    select.set("joins", [*joins[:index], *inserted, *remaining])

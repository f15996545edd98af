"""Structural repairs for a query that cannot run. Each applies only where there is one possible fix."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from insightflow.datasources.value_index import fold_text
from insightflow.sql.catalog import Catalog, Column, Dialect, Table
from insightflow.sql.guard import render_sql
from insightflow.sql.identifiers import build_identifier, get_schema, set_schema, singularize
from insightflow.text2sql.dialect_repairs import has_misplaced_unit, inline_aliases, translate_functions
from insightflow.text2sql.join_graph import get_join_graph
from insightflow.text2sql.join_repairs import add_table, get_qualifier, join_named_table, repair_joins
from insightflow.text2sql.resolved_query import build_column, find_local, get_from_items


@dataclass(frozen=True)
class MissingColumn:
    name: str
    tables: tuple[Table, ...]  # where the query looked for it
    is_output: bool


@dataclass
class Repair:
    sql: str
    missing_columns: list[MissingColumn] = field(default_factory=list)  # as drafted, repaired or not
    unresolved_columns: list[MissingColumn] = field(default_factory=list)
    has_renamed_columns: bool = False
    tables: list[Table] = field(default_factory=list)


def repair_query(sql: str, catalog: Catalog) -> Repair:
    """Return the repaired SQL, or `sql` itself if it is not one query."""
    repair = Repair(sql)
    if (tree := _parse_any_dialect(sql, catalog.dialect)) is None:
        return repair
    cte_names = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    for node in tree.find_all(exp.Table):
        if node.name.casefold() not in cte_names and (table := _resolve_table(node, catalog)):
            node.meta["table"] = table
            repair.tables.append(table)
    for select in list(tree.find_all(exp.Select)):
        repair_joins(select, catalog)
        inline_aliases(select)
    drafted_names = {column.name.casefold() for column in tree.find_all(exp.Column)}
    for column in list(tree.find_all(exp.Column)):
        if not column.is_star and (missing := _repair_column(column, catalog)):
            repair.missing_columns.append(missing)
            if column.parent is not None:  # not replaced
                repair.unresolved_columns.append(missing)
    repair.has_renamed_columns = any(
        c.name.casefold() not in drafted_names for c in tree.find_all(exp.Column)
    )
    translate_functions(tree, catalog.dialect)
    repair.sql = render_sql(tree, catalog.dialect)
    return repair


def _parse_any_dialect(sql: str, dialect: Dialect) -> exp.Query | None:
    for candidate in dict.fromkeys((dialect, "sqlite", "postgres", "mysql", "tsql")):
        with suppress(SqlglotError, RecursionError):
            statements = [statement for statement in sqlglot.parse(sql, candidate) if statement]
            if any(map(has_misplaced_unit, statements)):
                continue
            return statements[0] if len(statements) == 1 and isinstance(statements[0], exp.Query) else None
    return None


def _resolve_table(node: exp.Table, catalog: Catalog) -> Table | None:
    """Correct a name that differs from one table's only in punctuation, accents or a plural ending."""
    if tables := catalog.resolve_tables(node.name, get_schema(node)):
        return tables[0] if len(tables) == 1 else None
    tables = [] if node.db else _find_similar_tables(node.name, catalog)
    if len(tables) != 1:
        return None
    node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
    node.set("this", build_identifier(tables[0].name, catalog.dialect))
    set_schema(node, tables[0].schema, catalog.dialect)
    return tables[0]


def _find_similar_tables(name: str, catalog: Catalog) -> list[Table]:
    key = singularize(fold_text(name))
    return [table for table in catalog.tables if singularize(fold_text(table.name)) == key]


def _find_column(table: Table, name: str) -> Column | None:
    similar = [column for column in table.columns if fold_text(column.name) == fold_text(name)]
    return table.get_column(name) or (similar[0] if len(similar) == 1 else None)


def _iter_enclosing_selects(node: exp.Expr) -> Iterator[exp.Select]:
    while (select := node.parent_select) is not None:
        yield select
        node = select


def _repair_column(column: exp.Column, catalog: Catalog) -> MissingColumn | None:
    """Bind `column` to the one table that has it. Return a record if the drafted table does not."""
    selects = list(_iter_enclosing_selects(column))
    if not selects or (column.find_ancestor(exp.SetOperation, exp.Select) is not selects[0]):
        return None
    select, qualifier = selects[0], column.table.casefold()
    is_output = any(item.unalias() is column for item in select.expressions) and select.parent_select is None
    aliases = {
        item.alias.casefold() for item in select.expressions if column not in item.find_all(exp.Column)
    }
    if not qualifier and column.name.casefold() in aliases:
        return None
    searched: list[Table] = []
    for scope in selects:
        items = [i for i in get_from_items(scope) if qualifier in ("", i.alias_or_name.casefold())]
        if any("table" not in item.meta for item in items):
            return None  # a subquery or an unknown table may provide it
        searched += [item.meta["table"] for item in items]
        if owners := [item for item in items if _find_column(item.meta["table"], column.name)]:
            if len(owners) == 1 or _is_join_key(column.name, scope):
                _bind_column(column, owners[0], catalog, qualify=len(owners) > 1 or bool(qualifier))
            return None
    if not qualifier and column.this.args.get("quoted") and _is_string_position(column):
        column.replace(exp.Literal.string(column.name))
        return None

    items = [item for item in get_from_items(select) if "table" in item.meta]
    named_tables: list[Table] = []
    if qualifier and not searched:
        named_tables = [*catalog.resolve_tables(column.table)] or _find_similar_tables(column.table, catalog)
    owners = [
        item
        for item in items
        if _find_column(item.meta["table"], column.name)
        and item.meta["table"] in (named_tables or catalog.tables)
    ]
    # A new table must not supply an output: a customer's email would become the support rep's.
    if not owners and (named_tables or not is_output):
        owners = _join_referenced_table(select, column.name, named_tables, catalog)
    if not owners and len(named_tables) == 1 and _find_column(named_tables[0], column.name):
        owners = join_named_table(select, named_tables[0], catalog)
    missing = MissingColumn(column.name, tuple(searched), is_output) if searched else None
    if len(owners) == 1 and not column.find_ancestor(exp.Join):
        _bind_column(column, owners[0], catalog, qualify=True)
    return missing


def _is_string_position(column: exp.Column) -> bool:
    """Whether a name in double quotes is where a string would be: `city = "Leeds"`, `a || " "`."""
    is_operand = isinstance(column.parent, exp.Predicate | exp.Func) and column.arg_key != "this"
    return is_operand or isinstance(column.parent, exp.DPipe)


def _bind_column(column: exp.Column, item: exp.Expr, catalog: Catalog, *, qualify: bool) -> None:
    if stored := _find_column(item.meta["table"], column.name):
        column.replace(build_column(stored.name, get_qualifier(item) if qualify else None, catalog))


def _is_join_key(name: str, select: exp.Select) -> bool:
    """Whether an inner join equates two columns of this name, so that either can stand for both."""
    return any(
        not join.side and all(side.name.casefold() == name.casefold() for side in test.iter_expressions())
        for join in select.args.get("joins") or ()
        for test in find_local(join, exp.EQ)
    )


def _join_referenced_table(
    select: exp.Select, name: str, allowed_tables: list[Table], catalog: Catalog
) -> list[exp.Expr]:
    """Join the table with column `name`, if exactly one foreign key leads to such a table."""
    items = [item for item in get_from_items(select) if "table" in item.meta]
    candidates = [
        (item, join, target)
        for item in items
        for join in get_join_graph(catalog).get_foreign_keys(item.meta["table"].key)
        if _find_column(target := catalog.by_key[join.target], name)
        and (not allowed_tables or target in allowed_tables)
    ]
    if len(candidates) != 1 or select.is_star:
        return []
    item, join, target = candidates[0]
    node = add_table(select, target, catalog)
    conditions = [
        build_column(near, get_qualifier(item), catalog).eq(build_column(far, node.this, catalog))
        for near, far in zip(join.columns, join.target_columns, strict=True)
    ]
    select.append("joins", exp.Join(this=node, side="LEFT", on=exp.and_(*conditions)))
    return [node]

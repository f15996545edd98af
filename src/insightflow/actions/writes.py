"""Parses one INSERT, UPDATE or DELETE, and validates it with the SQL guard.

Its table, condition and values are wrapped in a SELECT for the guard, and the statement is rebuilt from the
guard's output. A write can therefore neither read nor modify hidden data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from insightflow.errors import InvalidInput, Refused
from insightflow.sql.catalog import Catalog, Dialect, Table
from insightflow.sql.guard import render_sql, validate_query
from insightflow.sql.identifiers import build_identifier
from insightflow.sql.query_rewriter import check_readable, replace_tables, rewrite_query
from insightflow.sql.resolver import Resolution

_CLAUSES = {exp.Insert: {"this", "expression"}, exp.Update: {"this", "expressions", "where"}}


@dataclass(frozen=True)
class WriteStatement:
    verb: Literal["insert", "update", "delete"]
    table: Table
    statement: str
    columns: list[str]  # the assigned columns
    values: list[exp.Expr]  # the assigned values of an UPDATE
    rows: exp.Query  # selects the affected or inserted rows

    def select_affected(self, dialect: Dialect, names: Sequence[str], *extra_columns: exp.Expr) -> exp.Select:
        """Select the columns `names` of the rows that an UPDATE or DELETE would affect."""
        query = self.rows.copy()
        assert isinstance(query, exp.Select)
        columns = [exp.column(build_identifier(name, dialect)) for name in names]
        return query.select(*columns, *(each.copy() for each in extra_columns), append=False)


def parse_write(sql: str, catalog: Catalog) -> exp.Insert | exp.Update | exp.Delete:
    try:
        trees = [t for t in sqlglot.parse(sql, catalog.dialect) if t and not isinstance(t, exp.Semicolon)]
    except SqlglotError, RecursionError:
        raise InvalidInput("The statement has a syntax error.") from None
    if len(trees) != 1 or not isinstance(tree := trees[0], exp.Insert | exp.Update | exp.Delete):
        raise Refused("A database write is exactly one INSERT, UPDATE or DELETE.")
    target = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    extras = {name for name, value in tree.args.items() if value} - _CLAUSES.get(
        type(tree), {"this", "where"}
    )
    if extras or not isinstance(target, exp.Table) or target.args.get("joins") or target.args.get("only"):
        raise Refused(
            "A write names one table, its values and a WHERE. It takes no WITH, FROM, USING, JOIN, LIMIT, "
            "RETURNING, REPLACE or ON CONFLICT; a subquery can pick the rows."
        )
    if tree.find(exp.Rand):
        raise Refused("A write cannot use random numbers, since no preview could show what it would do.")
    return tree


def validate_write(sql: str, catalog: Catalog) -> WriteStatement:
    write = _build_write(sql, catalog, apply_filters=False)
    rewrite_query(write.rows, catalog)  # rejects a literal that would not round-trip
    _check_names_are_explicit(write.rows, catalog)
    return write


def apply_row_filters(write: WriteStatement, catalog: Catalog) -> WriteStatement:
    """Return the validated `write`, rewritten to read and modify only the rows that the caller may see."""
    is_filtered = any(table.row_source for table in catalog.tables)
    return _build_write(write.statement, catalog, apply_filters=True) if is_filtered else write


def _build_write(sql: str, catalog: Catalog, *, apply_filters: bool) -> WriteStatement:
    tree = parse_write(sql, catalog)
    if isinstance(tree, exp.Insert):
        return _build_insert(tree, catalog, apply_filters)
    return _build_update_or_delete(tree, catalog, apply_filters)


def _filter_affected_rows(rows: exp.Query, table: Table, catalog: Catalog) -> None:
    target = rows.args["from_"].this
    if table.row_source and target.alias:  # the filter refers to the table by its name
        if any(select is not rows for select in rows.find_all(exp.Select)):
            raise Refused(f"In this write, give {table.key} no alias.")
        target.set("alias", None)
        for column in rows.find_all(exp.Column):
            column.set("table", None)
    replace_tables(rows, catalog, target=target)
    if table.row_source:
        condition: exp.Expr = exp.Paren(this=exp.Var(this=table.row_source.condition))
        if where := rows.args.get("where"):  # CASE evaluates it only on the rows that pass the filter
            guarded = exp.Case(ifs=[exp.If(this=condition.copy(), true=exp.Paren(this=where.this))])
            condition = exp.And(this=condition, expression=guarded)
        rows.set("where", exp.Where(this=condition))


def _check_names_are_explicit(rows: exp.Query, catalog: Catalog) -> None:
    """A write runs on unfiltered tables, so if any has hidden columns, each column must be named."""
    resolution = Resolution(rows, catalog)
    if not any(each.table and each.table.has_hidden for each in resolution.relations.values()):
        return
    if (
        any(not isinstance(star.parent, exp.Count) for star in rows.find_all(exp.Star))
        or any(join.method == "NATURAL" for join in rows.find_all(exp.Join))
        or any(alias.columns for alias in rows.find_all(exp.TableAlias))
        or any(relation is None for relation, _ in resolution.columns.values())
    ):
        raise Refused("In this write, name each column: use no *, NATURAL JOIN or alias for a column.")


def _build_update_or_delete(
    tree: exp.Update | exp.Delete, catalog: Catalog, apply_filters: bool
) -> WriteStatement:
    pairs = tree.expressions
    plain = all(isinstance(pair, exp.EQ) and isinstance(pair.this, exp.Column) for pair in pairs)
    if isinstance(tree, exp.Update) and not (pairs and plain):
        raise InvalidInput("Write each change as column = value.")
    probe = exp.select(*(pair.expression for pair in pairs), "1").from_(tree.this)
    probe.set("where", tree.args.get("where"))
    rows = validate_query(render_sql(probe, catalog.dialect), catalog)
    target = rows.args["from_"].this
    table = _resolve_table(target, catalog)
    if apply_filters:
        _filter_affected_rows(rows, table, catalog)
    where = rows.args.get("where")
    columns = _resolve_columns(table, [pair.this.name for pair in pairs])
    values = rows.expressions[:-1]
    if isinstance(tree, exp.Delete):
        statement: exp.Expr = exp.Delete(this=target.copy(), where=where and where.copy())
        return WriteStatement("delete", table, render_sql(statement, catalog.dialect), [], [], rows)
    changes = [
        exp.EQ(this=exp.column(build_identifier(name, catalog.dialect)), expression=value.copy())
        for name, value in zip(columns, values, strict=True)
    ]
    statement = exp.Update(this=target.copy(), expressions=changes, where=where and where.copy())
    return WriteStatement("update", table, render_sql(statement, catalog.dialect), columns, values, rows)


def _build_insert(tree: exp.Insert, catalog: Catalog, apply_filters: bool) -> WriteStatement:
    dialect = catalog.dialect
    if not isinstance(tree.this, exp.Schema) or tree.expression is None:
        raise InvalidInput("Name the columns and values: INSERT INTO table (a, b) VALUES (1, 2).")
    target = (
        validate_query(render_sql(exp.select("1").from_(tree.this.this), dialect), catalog).args["from_"].this
    )
    table = _resolve_table(target, catalog)
    columns = _resolve_columns(table, [name.name for name in tree.this.expressions])
    if isinstance(tree.expression, exp.Values):
        value_rows = [row.expressions for row in tree.expression.expressions]
        if any(len(row) != len(columns) for row in value_rows):
            raise InvalidInput(f"Each row needs {len(columns)} values, one for each column that is named.")
        # A single wide SELECT, because a UNION would require the rows' types to match.
        rows = validate_query(
            render_sql(exp.select(*(value for row in value_rows for value in row)), dialect), catalog
        )
        if apply_filters:
            replace_tables(rows, catalog)
        flat = [value.copy() for value in rows.expressions]
        tuples = [
            exp.Tuple(expressions=flat[n : n + len(columns)]) for n in range(0, len(flat), len(columns))
        ]
        source: exp.Expr = exp.Values(expressions=tuples)
    else:
        rows = validate_query(render_sql(tree.expression, dialect), catalog)
        if rows.is_star or len(rows.selects) != len(columns):
            raise InvalidInput(f"The SELECT must list {len(columns)} values, one for each column named.")
        if apply_filters:
            replace_tables(rows, catalog)
        source = rows.copy()
    into = exp.Schema(this=target, expressions=[build_identifier(name, dialect) for name in columns])
    return WriteStatement(
        "insert", table, render_sql(exp.Insert(this=into, expression=source), dialect), columns, [], rows
    )


def _resolve_table(target: exp.Table, catalog: Catalog) -> Table:
    matches = catalog.resolve_tables(target.name, target.db)
    if not matches or matches[0].is_view:
        raise Refused(f"Only a table can be written to, and {target.name or 'this'} is not one.")
    check_readable(matches[0])
    return matches[0]


def _resolve_columns(table: Table, names: list[str]) -> list[str]:
    stored = [column.name for column in table.columns]
    folded = {name.casefold(): name for name in stored}
    if unknown := [name for name in names if name.casefold() not in folded]:
        raise InvalidInput(f"There is no column named {unknown[0]} in {table.key}.")
    columns = [name if name in stored else folded[name.casefold()] for name in names]
    if len(set(columns)) < len(columns):
        raise InvalidInput("A column is given a value twice.")
    return columns

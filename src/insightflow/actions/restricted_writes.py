"""Checks that a write keeps its rows inside the caller's row filter, and cascades to no inaccessible row."""

from collections.abc import Iterator
from itertools import batched

from sqlglot import exp

from insightflow.actions.writes import WriteStatement
from insightflow.errors import Refused
from insightflow.sql.catalog import Dialect, RowSource
from insightflow.sql.guard import parse_query, render_sql
from insightflow.sql.identifiers import quote_identifier, quote_table

OUTSIDE_FILTER_MESSAGE = "The write would produce a row that you have no access to."
_MAX_UNION_OPERANDS = 100  # SQLite allows 500


def generate_violation_queries(write: WriteStatement, dialect: Dialect) -> Iterator[tuple[str, str]]:
    """Yield queries that return a row if `write` must be refused, each with its error message."""
    for table, join in write.table.guarded_references:
        if write.verb == "delete" or (write.verb == "update" and {*write.columns} & {*join.target_columns}):
            foreign_key = ", ".join(quote_identifier(name, dialect) for name in join.columns)
            keys = render_sql(write.select_affected(dialect, join.target_columns), dialect)
            yield (
                f"SELECT 1 FROM {quote_table(table, dialect)} WHERE ({foreign_key}) IN ({keys}) LIMIT 1",
                "Other rows refer to these, and the write could cascade to rows that you have no access to.",
            )
    if write.table.row_source and write.verb != "delete":
        for query in _select_rows_outside_filter(write, write.table.row_source, dialect):
            yield query, OUTSIDE_FILTER_MESSAGE


def _select_rows_outside_filter(
    write: WriteStatement, row_source: RowSource, dialect: Dialect
) -> Iterator[str]:
    """Evaluate the filter on the rows that an INSERT or UPDATE would produce."""
    stored = parse_query(row_source.sql, dialect)
    referenced = {column.name for column in stored.args["where"].find_all(exp.Column)}
    unassigned = [name for name in stored.named_selects if name in referenced - {*write.columns}]
    if write.verb == "update":
        produced = [render_sql(write.select_affected(dialect, unassigned, *write.values), dialect)]
    else:
        required = {c.name for c in stored.args["where"].find_all(exp.Column) if c.parent_select is stored}
        if missing := required.intersection(unassigned):
            visible = ", ".join(sorted(filter(write.table.get_column, missing)))
            raise Refused(
                f"Your row filter needs a value for {visible or 'a column that is hidden from you'}."
            )
        unassigned, produced = [], _list_inserted_rows(write, dialect)
    columns = ", ".join(quote_identifier(name, dialect) for name in [*unassigned, *write.columns])
    # The empty first operand gives each value its column's name, type and collation.
    empty = f"SELECT {columns} FROM {quote_table(write.table, dialect)} WHERE 1 = 0"
    alias = quote_identifier(write.table.name, dialect)
    for batch in batched(produced, _MAX_UNION_OPERANDS, strict=False):
        yield (
            f"SELECT 1 FROM ({' UNION ALL '.join([empty, *batch])}) AS {alias} "
            f"WHERE CASE WHEN {row_source.condition} THEN 0 ELSE 1 END = 1 LIMIT 1"
        )


def _list_inserted_rows(write: WriteStatement, dialect: Dialect) -> list[str]:
    """Return operands of a UNION. `write.rows` has the rows of a VALUES list concatenated into one."""
    if len(write.rows.selects) == len(write.columns):
        sql = render_sql(write.rows, dialect)
        return [f"SELECT * FROM ({sql})" if dialect == "sqlite" else f"({sql})"]
    values = (render_sql(value, dialect) for value in write.rows.selects)
    return [f"SELECT {', '.join(row)}" for row in batched(values, len(write.columns), strict=True)]

"""Finds the columns that a SQL statement may read, without a catalog. The result may be a superset."""

from collections.abc import Iterable

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

type Reference = tuple[str, str]  # table as written and column, both case-folded

ANY = "*"  # as a table or a column name
WHOLE_TABLE = ""  # as a column name: the table's rows

_DIALECTS = {"postgresql": "postgres", "spreadsheet": "duckdb"}


def find_references(sql: str, source_kind: str, result_columns: Iterable[str] = ()) -> set[Reference]:
    """An unqualified column counts for every table. So do `result_columns`, if the statement has a `*`."""
    try:
        tree = sqlglot.parse_one(sql, _DIALECTS.get(source_kind, source_kind))
    except SqlglotError, RecursionError:
        return {(ANY, ANY)}
    tables_by_qualifier: dict[str, set[str]] = {"": set()}
    for table in tree.find_all(exp.Table):
        name = ".".join(part.name for part in table.parts).casefold()
        for qualifier in ("", table.alias_or_name.casefold()):
            tables_by_qualifier.setdefault(qualifier, set()).add(name)

    columns = {(column.table, column.name) for column in tree.find_all(exp.Column)}
    joins = list(tree.find_all(exp.Join))
    columns |= {("", name.name) for join in joins for name in join.args.get("using") or ()}
    columns.add(("", WHOLE_TABLE))
    stars = [star for star in tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count)]
    if (
        not isinstance(tree, exp.Query)  # the preview of a write shows whole rows
        or any(not isinstance(star.parent, exp.Column) for star in stars)
        or any(join.method == "NATURAL" for join in joins)
        # Only the catalog knows which columns a metric reads.
        or any(call.name.upper() == "METRIC" for call in tree.find_all(exp.Anonymous))
        or any(
            isinstance(alias.parent, exp.Table) and alias.columns for alias in tree.find_all(exp.TableAlias)
        )
    ):
        columns.add(("", ANY))
    if stars:
        columns |= {("", name) for name in result_columns}
    return {
        (table, column.casefold())
        for qualifier, column in columns
        for table in tables_by_qualifier.get(qualifier.casefold(), ())
    }

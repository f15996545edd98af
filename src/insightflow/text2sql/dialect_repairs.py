"""Translates another dialect's functions and constants in a query that the database rejected."""

import sqlglot
from sqlglot import exp

from insightflow.sql.catalog import Dialect
from insightflow.text2sql.resolved_query import find_local, get_from_items

_DATE_UNITS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND")
_STRFTIME_FORMATS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M", "DOW": "%w"}
_SQLITE_DATE_PARTS = {
    **{unit: f"CAST(STRFTIME('{code}', :value) AS INTEGER)" for unit, code in _STRFTIME_FORMATS.items()},
    "QUARTER": "((CAST(STRFTIME('%m', :value) AS INTEGER) + 2) / 3)",
}
_SQLITE_TRUNCATIONS = {
    "YEAR": "DATE(:value, 'start of year')",
    "QUARTER": "DATE(:value, 'start of month', '-' || ((STRFTIME('%m', :value) - 1) % 3) || ' months')",
    "MONTH": "DATE(:value, 'start of month')",
    "WEEK": "DATE(:value, '-6 days', 'weekday 1')",
    "DAY": "DATE(:value)",
}


def has_misplaced_unit(tree: exp.Expr) -> bool:
    """Whether `DATEDIFF(day, a, b)` was parsed in a dialect that takes no unit first."""
    calls = tree.find_all(exp.DateDiff, exp.TimestampDiff)
    return any(call.this.sql().strip("'").upper() in _DATE_UNITS for call in calls)


def inline_aliases(select: exp.Select) -> None:
    """Replace output aliases in HAVING by their expressions, since PostgreSQL and Trino reject them."""
    tables = [item.meta.get("table") for item in get_from_items(select)]
    aliases = {item.alias.casefold(): item.this for item in select.expressions if item.alias}
    for column in find_local(select.args["having"], exp.Column) if select.args.get("having") else ():
        is_stored = any(table is None or table.get_column(column.name) for table in tables)
        if not column.table and not is_stored and column.name.casefold() in aliases:
            column.replace(exp.paren(aliases[column.name.casefold()]))


def translate_functions(tree: exp.Expr, dialect: Dialect) -> None:
    """Modify `tree` in place, innermost call first."""
    for call in reversed(list(tree.find_all(exp.Func))):
        if (replacement := _translate_call(call, dialect)) is not None:
            call.replace(replacement)


def _translate_call(call: exp.Func, dialect: Dialect) -> exp.Expr | None:
    name = call.name.upper() if isinstance(call, exp.Anonymous) else ""
    if name in ("NOW", "GETDATE"):
        return exp.CurrentTimestamp()
    if name in ("CURDATE", "TODAY"):
        return exp.CurrentDate()
    if name == "STRFTIME" and len(call.expressions) == 2:
        return exp.TimeToStr(this=call.expressions[1], format=call.expressions[0])
    if isinstance(call, exp.TimestampDiff) and dialect != "mysql":
        return exp.DateDiff(this=call.this, expression=call.expression, unit=call.args.get("unit"))
    if dialect == "sqlite":
        return _translate_for_sqlite(call)
    if dialect == "postgres" and isinstance(call, exp.Round) and call.args.get("decimals"):
        return exp.Round(this=exp.cast(call.this, "decimal"), decimals=call.args["decimals"])
    if dialect == "postgres" and isinstance(call, exp.Year | exp.Quarter | exp.Month | exp.Day):
        return exp.Extract(this=exp.var(call.key.upper()), expression=call.this)
    if name == "JULIANDAY" and isinstance(call.parent, exp.Sub) and len(call.expressions) == 1:
        day = exp.cast(call.expressions[0], "date")
        return exp.Anonymous(this="TO_DAYS", expressions=[day]) if dialect == "mysql" else day
    return None


def _translate_for_sqlite(call: exp.Func) -> exp.Expr | None:
    match call:
        case exp.Extract():
            template, value = _SQLITE_DATE_PARTS.get(call.name.upper()), call.expression
        case exp.Year() | exp.Quarter() | exp.Month() | exp.Day():
            template, value = _SQLITE_DATE_PARTS[call.key.upper()], call.this
        case exp.DateTrunc() | exp.TimestampTrunc():
            template, value = _SQLITE_TRUNCATIONS.get(call.text("unit").upper()), call.this
        case _:
            return None
    return exp.replace_placeholders(sqlglot.parse_one(template, "sqlite"), value=value) if template else None

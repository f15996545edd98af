"""Renders tables as annotated DDL for a prompt.

The text is a cached prefix, so it must survive ordinary inserts: it has no row counts, value lists are
sorted, and ranges are rounded outwards.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, InvalidOperation

from sqlglot import exp

from insightflow.sql.catalog import Catalog, Column, Dialect, Table
from insightflow.sql.identifiers import build_identifier, list_name_parts
from insightflow.text2sql.column_formats import is_non_iso_date_text, is_numeric_text, is_temporal
from insightflow.text2sql.join_graph import get_join_graph

MAX_VALUE_LIST_LENGTH = 320  # characters
MAX_EXAMPLE_LENGTH = 26
MAX_LOOKUP_TABLE_COLUMNS = 4  # the unique values of a wider table are data, not categories

_SHORT_TYPE_NAMES = {"character varying": "varchar", "timestamp without time zone": "timestamp"}


def format_identifier(name: str, dialect: Dialect) -> str:
    return build_identifier(name, dialect).sql(dialect)


def format_table_name(table: Table, dialect: Dialect) -> str:
    return ".".join(format_identifier(part, dialect) for part in list_name_parts(table, dialect))


def format_column_name(table_key: str, column_name: str, catalog: Catalog) -> str:
    table_name = format_table_name(catalog.by_key[table_key], catalog.dialect)
    return f"{table_name}.{format_identifier(column_name, catalog.dialect)}"


def format_literal(value: str) -> str:
    return exp.Literal.string(value).sql()


def render_table(table: Table, catalog: Catalog, *, include_samples: bool = True) -> str:
    """Return a CREATE statement. Without `include_samples`, ranges and example values are omitted."""
    dialect = catalog.dialect

    def format_names(names: tuple[str, ...]) -> str:
        return ", ".join(format_identifier(name, dialect) for name in names)

    constraints = [(table.primary_key, "PRIMARY KEY", "")] if table.primary_key else []
    preferred_columns: set[str] = set()
    for join in get_join_graph(catalog).get_foreign_keys(table.key):
        target = format_table_name(catalog.by_key[join.target], dialect)
        reference = f"REFERENCES {target}({format_names(join.target_columns)})"
        constraints.append((join.columns, "FOREIGN KEY", reference))
        preferred_columns.update(join.columns if join.origin == "taught" else ())
    key_columns = {name for names, _, _ in constraints for name in names}

    entries = []
    for column in table.columns:
        inline = [reference or kind for names, kind, reference in constraints if names == (column.name,)]
        definition = " ".join([format_identifier(column.name, dialect), _format_type(column), *inline])
        is_surrogate_key = column.name in key_columns and column.kind == "integer"
        comments = [
            column.description,
            _describe_accepted_values(column),
            "preferred join" if column.name in preferred_columns else "",
            "" if is_surrogate_key else _describe_values(table, column, include_samples),
        ]
        entries.append((definition, _format_comment(comments)))
    entries += [
        (f"{kind} ({format_names(names)}) {reference}".rstrip(), "")
        for names, kind, reference in constraints
        if len(names) > 1
    ]
    default_filter = table.default_filter and (
        f"the filter {table.default_filter} is added for you, unless you test its column with =, IN or IS"
    )
    header = f"CREATE {'VIEW' if table.is_view else 'TABLE'} {format_table_name(table, dialect)} ("
    lines = [
        f"{definition}{',' * (index < len(entries))}{comment}"
        for index, (definition, comment) in enumerate(entries, 1)
    ]
    return "\n".join([header + _format_comment([table.description, default_filter or ""]), *lines, ");"])


def _format_type(column: Column) -> str:
    """Drop the length, which costs tokens and does not affect a query."""
    if column.fields:
        return f"row({', '.join(column.fields)})"
    name = column.type.partition("(")[0].strip().lower()
    return _SHORT_TYPE_NAMES.get(name, name) or column.kind


def _format_comment(parts: list[str]) -> str:
    text = "; ".join(" ".join(part.splitlines()) for part in parts if part)
    return f" -- {text}" if text else ""


def _describe_accepted_values(column: Column) -> str:
    value_list = ", ".join(map(format_literal, column.accepted_values))
    is_redundant = (
        column.kind == "text" and column.values_complete and {*column.accepted_values} <= {*column.values}
    )
    return (
        f"accepts {value_list}" if 0 < len(value_list) <= MAX_VALUE_LIST_LENGTH and not is_redundant else ""
    )


def _describe_values(table: Table, column: Column, include_samples: bool) -> str:
    values = [value for value in column.values if value]
    empty_note = ", or ''" if "" in column.values else ""
    if not values:
        return ""
    example = format_literal(values[0][:MAX_EXAMPLE_LENGTH] + "…" * (len(values[0]) > MAX_EXAMPLE_LENGTH))
    if is_numeric_text(column):
        return f"numbers stored as text, like {example}{empty_note}"
    if is_non_iso_date_text(column):
        return f"dates stored as text, like {example}{empty_note}"
    if column.kind == "text":
        value_list = ", ".join(map(format_literal, sorted(column.values)))
        is_categorical = column.values_complete and (
            not column.is_unique or len(table.columns) <= MAX_LOOKUP_TABLE_COLUMNS
        )
        if is_categorical and len(value_list) <= MAX_VALUE_LIST_LENGTH:
            return value_list
        return f"like {example}" if include_samples and len(values[0]) <= MAX_EXAMPLE_LENGTH else ""
    if not include_samples or column.low is None or column.high is None:
        return ""
    if is_temporal(column):
        return f"like {example}{empty_note}, years {column.low[:4]} to {column.high[:4]}"
    try:
        low, high = _round_bound(column.low, ROUND_FLOOR), _round_bound(column.high, ROUND_CEILING)
    except InvalidOperation:  # a time of day, or a formatted amount
        return f"like {example}"
    return f"within {low}..{high}{empty_note}"


def _round_bound(bound: str, rounding: str) -> str:
    """Round to one significant digit. A four-digit number may be a year, so it keeps three."""
    number = Decimal(bound)
    exponent = 1 if number.adjusted() == 3 else number.adjusted()
    return f"{number.quantize(Decimal(1).scaleb(exponent), rounding):f}"

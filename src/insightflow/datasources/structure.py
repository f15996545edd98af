"""Reads a database's tables, columns, comments and declared keys, including hidden ones."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256

from insightflow.datasources.engines.base import Row
from insightflow.datasources.engines.session import Session
from insightflow.datasources.percentages import PERCENT_COLUMN_COMMENT
from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Catalog, Column, Join, Kind, Table

READ_TIMEOUT_SECONDS = 60

_TYPE_WRAPPERS = re.compile(r"^(LowCardinality\(|Nullable\(|SimpleAggregateFunction\(\w+, )+")  # ClickHouse
_KINDS: tuple[tuple[Kind, str], ...] = (
    ("other", r".*\]$|.*range$|struct|map|union|interval|point|.*linestring"),
    ("other", r"(array|row|tuple|nested|variant|aggregatefunction|json)\("),
    ("boolean", r"bool|tinyint\(1\)|bit\(1\)"),
    ("integer", r"(unsigned )?u?(tiny|small|medium|big|huge)? ?int(eger|\d+)?\b|year"),
    ("number", r"dec|numeric|number|real|double|float|money"),
    ("datetime", r"datetime|timestamp"),
    ("date", r"date(32)?\b"),
    ("time", r"time"),
    ("text", r".*(char|text|clob|string)|enum|set\(|name$"),
)


@dataclass(frozen=True)
class Structure:
    catalog: Catalog
    definitions: dict[str, str]  # of views, by key; empty where the account may not read it
    # The inputs of each generated column, all by table key and name.
    generated_columns: dict[tuple[str, str], frozenset[tuple[str, str]]] = field(default_factory=dict)


def classify_type(declared_type: str) -> Kind:
    name = _TYPE_WRAPPERS.sub("", declared_type).lower()
    return next((kind for kind, pattern in _KINDS if re.match(pattern, name)), "other")


def fetch_metadata(session: Session, sql: str | None) -> list[Row]:
    """`sql` is one of the engine's metadata queries, or None if it has no such metadata."""
    fetch_all = partial(session.fetch_all, timeout_seconds=READ_TIMEOUT_SECONDS)
    return session.engine.fetch_metadata(sql, fetch_all) if sql else []


def compute_fingerprint(session: Session) -> str:
    return sha256(repr(fetch_metadata(session, session.engine.FINGERPRINT)).encode()).hexdigest()


def read_structure(session: Session, source: str) -> Structure:
    engine = session.engine
    default_schema = fetch_metadata(session, engine.DEFAULT_SCHEMA)[0][0]
    table_rows = fetch_metadata(session, engine.TABLES)
    columns, unreadable = _read_columns(session, [row[1] for row in table_rows])
    constraints: dict[tuple[str, str], dict[object, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for schema, name, constraint, kind, *parts in fetch_metadata(session, engine.KEYS):
        constraints[schema, name][constraint, kind].append((kind, *parts))

    partitions = defaultdict(list)
    for schema, name, *partition in fetch_metadata(session, engine.PARTITIONS):
        partitions[schema, name].append(tuple(partition))
    warnings = defaultdict(list)
    with suppress(InvalidInput):
        for name, column, text in fetch_metadata(session, engine.WARNINGS):
            warnings[name].append((column, text))

    tables, definitions, references = [], {}, []
    for schema, name, is_view, comment, rows, definition in table_rows:
        if not columns[schema, name]:
            continue
        keys = list(constraints[schema, name].values())
        unique = {key[0][1] for key in keys if key[0][0] != "F" and len(key) == 1}
        table = Table(
            schema=None if schema == default_schema else schema,
            name=name,
            columns=tuple(replace(c, is_unique=c.name in unique) for c in columns[schema, name]),
            primary_key=tuple(part[1] for key in keys for part in key if part[0] == "P"),
            description=comment or "",
            is_view=bool(is_view),
            rows=rows,
            has_hidden=(schema, name) in unreadable,
            partitions=tuple(partitions[schema, name]),
            warnings=tuple(warnings[name]),
        )
        tables.append(table)
        references += [(table, key) for key in keys if key[0][0] == "F"]
        # SQLite's full-text tables can show another table's columns, as a view does.
        if is_view or (definition or "").upper().startswith("CREATE VIRTUAL"):
            definitions[table.key] = definition or ""
    catalog = Catalog(source, engine.dialect, tuple(tables), default_schema=default_schema)
    joins = filter(None, (_build_declared_join(table, key, catalog) for table, key in references))
    return Structure(replace(catalog, joins=tuple(dict.fromkeys(joins))), definitions)


def _read_columns(
    session: Session, names: list[str]
) -> tuple[dict[tuple[str, str], list[Column]], set[tuple[str, str]]]:
    """Return each table's readable columns, and the tables that have unreadable ones."""
    columns, unreadable = defaultdict(list), set()
    queries = session.engine.build_column_queries(names)
    for query in queries:
        try:
            rows = fetch_metadata(session, query)
        except InvalidInput:
            if query == session.engine.COLUMNS:
                raise
            continue
        for schema, table, name, declared_type, nullable, comment, *optional_fields in rows:
            readable, is_enum, fields = optional_fields or (True, False, ())
            if readable:
                kind = "text" if is_enum else classify_type(declared_type)
                column = Column(
                    name,
                    declared_type,
                    kind,
                    comment or "",
                    bool(nullable),
                    fields=tuple(fields),
                    is_percent=comment == PERCENT_COLUMN_COMMENT,
                )
                columns[schema, table].append(column)
            else:
                unreadable.add((schema, table))
    return columns, unreadable


def _build_declared_join(table: Table, key: list[Row], catalog: Catalog) -> Join | None:
    """SQLite stores a foreign key as written: in any case, without columns, or with a missing target."""
    for target in catalog.resolve_tables(key[0][3], key[0][2])[:1]:
        names = [part[4] for part in key if part[4]] or target.primary_key
        columns = tuple(column.name for part in key if (column := table.get_column(part[1])))
        target_columns = tuple(column.name for name in names if (column := target.get_column(name)))
        if len(columns) == len(target_columns) == len(key):
            return Join(table.key, columns, target.key, target_columns, "declared")
    return None

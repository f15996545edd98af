"""The catalog of one database. The catalog that a caller gets has no hidden tables or columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Dialect = Literal["sqlite", "postgres", "mysql", "duckdb", "clickhouse", "trino"]  # as sqlglot names them
Kind = Literal["text", "integer", "number", "boolean", "date", "datetime", "time", "other"]


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as the database declares it
    kind: Kind  # from the declared type, or from sampled values if they contradict it
    description: str = ""
    has_nulls: bool = False
    is_unique: bool = False  # declared, or true of the sampled rows
    distinct_ratio: float = 0  # of the sampled values that are not NULL
    values: tuple[str, ...] = ()  # the most frequent stored values
    values_complete: bool = False  # `values` has every distinct value
    low: str | None = None  # the range of a number or date
    high: str | None = None
    is_fully_indexed: bool = False  # the value index holds every distinct value
    fields: tuple[str, ...] = ()  # of a PostgreSQL composite type, read as (column).field
    is_percent: bool = False  # a spreadsheet shows its values, which are fractions, as percentages
    accepted_values: tuple[str, ...] = ()  # from the semantic layer; some may not be stored


@dataclass(frozen=True)
class RowSource:
    """The query that is read in place of a table, for a caller whose grants filter its rows."""

    sql: str  # selects every column, hidden ones too
    condition: str | None  # the WHERE of `sql`; None for a view that is filtered only through its tables
    error: str = ""  # why queries on the table are refused; `sql` then selects no row


@dataclass(frozen=True)
class Table:
    schema: str | None  # None in the connection's default schema; `catalog.schema` on Trino
    name: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    description: str = ""
    is_view: bool = False
    rows: int | None = None  # an estimate
    has_broken_filter: bool = False  # `default_filter` no longer fits the table, so queries on it are refused
    default_filter: str | None = None  # a SQL condition on this table's columns, from the semantic layer
    has_hidden: bool = False  # the real table has more columns than these
    partitions: tuple[tuple[str, str], ...] = ()  # schema and name; a query may read one directly
    # Warnings about skipped or untyped spreadsheet cells, by column name. None means the whole table.
    warnings: tuple[tuple[str | None, str], ...] = ()
    row_source: RowSource | None = None
    # The foreign keys to this table through which a write could cascade beyond the caller's access.
    guarded_references: tuple[tuple[Table, Join], ...] = ()

    @property
    def key(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    def get_column(self, name: str) -> Column | None:
        """Return the column named `name`, preferring an exact match to a case-insensitive one."""
        matches = [column for column in self.columns if column.name.casefold() == name.casefold()]
        return next((column for column in matches if column.name == name), matches[0] if matches else None)


@dataclass(frozen=True)
class Join:
    """Many rows of `table` refer to one row of `target`. Both are table keys."""

    table: str
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    origin: Literal["declared", "inferred", "taught"]


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    synonyms: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedMetric:
    name: str
    table: str  # its key
    expression: str  # an aggregate of the table's columns, which are unqualified
    filter: str = ""
    date_column: str = ""
    description: str = ""
    synonyms: tuple[str, ...] = ()


@dataclass(frozen=True)
class VerifiedQuery:
    question: str
    sql: str


@dataclass(frozen=True)
class ValueMatch:
    """A stored value that a phrase of a question may refer to."""

    words: str
    table: str
    column: str
    value: str
    score: float  # 1 when they differ only in case, accents, spacing or punctuation


@dataclass(frozen=True, eq=False)
class Catalog:
    """Immutable, so derived data can be cached by its identity."""

    source: str
    dialect: Dialect
    tables: tuple[Table, ...]
    joins: tuple[Join, ...] = ()
    terms: tuple[Term, ...] = ()
    verified: tuple[VerifiedQuery, ...] = ()
    description: str = ""
    default_schema: str = ""
    metrics: tuple[NamedMetric, ...] = ()

    @cached_property
    def by_key(self) -> dict[str, Table]:
        return {table.key: table for table in self.tables}

    @cached_property
    def _by_name(self) -> dict[str, list[Table]]:
        matches: dict[str, list[Table]] = {}
        for table in self.tables:
            matches.setdefault(table.name.casefold(), []).append(table)
        return matches

    def get_metric(self, name: str) -> NamedMetric | None:
        """Return the metric with this name or synonym, in any case."""
        name = name.strip().casefold()
        return next((m for m in self.metrics if name in map(str.casefold, (m.name, *m.synonyms))), None)

    def find_in_all_schemas(self, name: str) -> list[Table]:
        return self._by_name.get(name.casefold(), [])

    def find_tables(self, name: str) -> list[Table]:
        """Return the tables that `name` may mean. It may be quoted or schema-qualified."""
        name = name.replace('"', "").replace("`", "")
        return self.resolve_dotted_name(name)

    def resolve_dotted_name(self, name: str) -> list[Table]:
        """Return the tables that the unquoted `name` may refer to, with or without a schema."""
        schema, _, table_name = name.rpartition(".") if self.dialect == "trino" else name.partition(".")
        return self.resolve_tables(name) or self.resolve_tables(table_name, schema)

    def list_schema_names(self, table: Table) -> list[str]:
        """Return the qualifiers that a query may give `table`. On Trino the catalog is optional."""
        schema = table.schema or self.default_schema
        return [schema, schema.partition(".")[2]] if self.dialect == "trino" else [schema]

    def resolve_tables(self, name: str, schema: str = "") -> list[Table]:
        """Return the tables that `name` may refer to, preferring the default schema, then the exact case."""
        matches = self.find_in_all_schemas(name)
        if schema:
            matches = [
                t for t in matches if schema.casefold() in map(str.casefold, self.list_schema_names(t))
            ]
        matches = [t for t in matches if t.schema is None] or matches
        return [t for t in matches if t.name == name] or matches

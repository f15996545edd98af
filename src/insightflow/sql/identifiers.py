"""Quoting, splitting and inflection of table and column names."""

import re
from collections.abc import Container
from functools import cache, lru_cache

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.dialects.mysql import reserved_words
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.dialects.trino import Trino

from insightflow.sql.catalog import Dialect, Table

KEY_WORDS = frozenset({"id", "key", "code", "no", "number", "num", "nr", "uuid", "ref", "sku"})
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_CLICKHOUSE_KEYWORDS = {
    "final",
    "format",
    "global",
    "inf",
    "interval",
    "nan",
    "prewhere",
    "sample",
    "settings",
    "top",
}
_IRREGULAR = {"person": "people", "child": "children", "man": "men", "woman": "women"}
_UNCOUNTABLE = {
    "staff",
    "data",
    "series",
    "news",
    "stock",
    "equipment",
    "personnel",
    "info",
    "species",
    "lens",
}


@cache
def _get_reserved_words(dialect: Dialect) -> frozenset[str]:
    postgres = postgresql.base.RESERVED_WORDS | {"lateral", "tablesample", "collation", "system_user"}
    return frozenset(
        {
            "sqlite": sqlite.base.SQLiteIdentifierPreparer.reserved_words | {"returning", "nothing"},
            "postgres": postgres,
            "mysql": reserved_words.RESERVED_WORDS_MYSQL | reserved_words.RESERVED_WORDS_MARIADB,
            "duckdb": postgres | DuckDB.generator_class.RESERVED_KEYWORDS,
            "clickhouse": postgres | _CLICKHOUSE_KEYWORDS,
            "trino": postgres | Trino.generator_class.RESERVED_KEYWORDS,
        }[dialect]
    )


def is_reserved(name: str, dialect: Dialect) -> bool:
    return name.lower() in _get_reserved_words(dialect)


def build_identifier(name: str, dialect: Dialect) -> exp.Identifier:
    """Quote `name` only if the database would otherwise fold its case or fail to parse it."""
    would_fold_case = dialect == "postgres" and name != name.lower()
    return exp.Identifier(
        this=name, quoted=would_fold_case or not _PLAIN.fullmatch(name) or is_reserved(name, dialect)
    )


def quote_identifier(name: str, dialect: Dialect) -> str:
    quote = "`" if dialect == "mysql" else '"'
    if dialect == "clickhouse":
        name = name.replace("\\", "\\\\")
    return quote + name.replace(quote, quote * 2) + quote


def quote_table(table: Table, dialect: Dialect) -> str:
    return ".".join(quote_identifier(part, dialect) for part in list_name_parts(table, dialect))


def list_name_parts(table: Table, dialect: Dialect) -> list[str]:
    return [*_split_schema(table.schema, dialect), table.name]


def get_schema(node: exp.Table | exp.Column) -> str:
    """Return the qualifier of `node` in the form of `Table.schema`."""
    return ".".join(filter(None, (node.catalog, node.db)))


def set_schema(node: exp.Table | exp.Column, schema: str | None, dialect: Dialect) -> None:
    parts = [build_identifier(part, dialect) for part in _split_schema(schema, dialect)]
    node.set("db", parts.pop() if parts else None)
    node.set("catalog", parts.pop() if parts else None)


def _split_schema(schema: str | None, dialect: Dialect) -> list[str]:
    return schema.split(".", 1 if dialect == "trino" else 0) if schema else []


def format_relation(table: Table, dialect: Dialect) -> str:
    """Return the FROM item that reads only the caller's rows of `table`."""
    if table.row_source:
        return f"({table.row_source.sql}) AS {quote_identifier(table.name, dialect)}"
    return quote_table(table, dialect)


@lru_cache(maxsize=50_000)
def split_words(name: str) -> tuple[str, ...]:
    """`sbCustID` and `sb_cust_id` both give ("sb", "cust", "id")."""
    return tuple(word.lower() for word in _WORD.findall(name))


def generate_unique_name(preferred_name: str, existing_names: Container[str]) -> str:
    """Return a snake_case form of `preferred_name`, numbered if it is in `existing_names`."""
    name = base = "_".join(re.findall(r"[^\W_]+", preferred_name.lower()))[:56] or "sheet"
    number = 1
    while name in existing_names:
        number += 1
        name = f"{base}_{number}"
    return name


def singularize(word: str) -> str:
    for singular_form, plural_form in _IRREGULAR.items():
        if word == plural_form:
            return singular_form
    if word in _UNCOUNTABLE or word.endswith(("ss", "us", "is")) or len(word) < 3:
        return word
    if word.endswith("ies") and word not in ("movies", "cookies", "calories", "ties"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "statuses", "buses", "campuses", "bonuses")):
        return word[:-2]
    return word.removesuffix("s")


def pluralize(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word in _UNCOUNTABLE or singularize(word) != word or not (word.isascii() and word.isalpha()):
        return word
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")

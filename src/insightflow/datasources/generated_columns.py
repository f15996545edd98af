"""Reads which columns each generated column is computed from."""

from collections.abc import Sequence

from sqlglot import Token, TokenType, tokenize
from sqlglot.errors import SqlglotError

from insightflow.datasources.engines.session import Session
from insightflow.datasources.structure import fetch_metadata
from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Catalog, Dialect, Table
from insightflow.sql.resolver import Origins


def read_generated_columns(session: Session, catalog: Catalog) -> dict[tuple[str, str], Origins]:
    """Map each generated column, by table key and name, to the columns that its expression references."""
    origins = {}
    for schema, table_name, column_name, sql in fetch_metadata(session, session.engine.GENERATED_COLUMNS):
        for table in catalog.resolve_tables(table_name, schema):
            names = _find_input_columns(table, column_name, sql, catalog.dialect)
            origins[table.key, column_name] = frozenset((table.key, name) for name in names)
    return origins


def _find_input_columns(table: Table, column_name: str, sql: str, dialect: Dialect) -> list[str]:
    """Return all of `table`'s columns if `sql` cannot be tokenized."""
    try:
        tokens: Sequence[Token] = tokenize(sql, dialect)
        if dialect == "sqlite":
            tokens = _find_column_definition(tokens, column_name)
    except SqlglotError, InvalidInput:
        return [column.name for column in table.columns]
    names = {token.text.casefold() for token in tokens if token.token_type != TokenType.STRING}
    return [column.name for column in table.columns if column.name.casefold() in names]


def _find_column_definition(create_table: Sequence[Token], column_name: str) -> list[Token]:
    definitions: list[list[Token]] = []
    depth = 0
    for token in create_table:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth == 1 and token.token_type in (TokenType.L_PAREN, TokenType.COMMA):
            definitions.append([])
        elif depth:
            definitions[-1].append(token)
    for definition in definitions:
        if definition and definition[0].text == column_name:
            return definition[1:]
    raise InvalidInput(f"The CREATE TABLE statement has no definition of {column_name}.")

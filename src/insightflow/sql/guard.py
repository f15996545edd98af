"""Accepts only a single read-only query over known tables, columns and functions."""

import re
from functools import cache
from itertools import batched

from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.parser import Parser

from insightflow.errors import InvalidInput, Refused, TooLarge
from insightflow.sql.catalog import Catalog, Dialect
from insightflow.sql.functions import get_function_name, has_side_effects, is_allowed
from insightflow.sql.metrics import expand_metrics
from insightflow.sql.resolver import Resolution
from insightflow.sql.warehouse_syntax import adapt_to_clickhouse, validate_warehouse_node

MAX_CHARACTERS = 100_000
_MAX_CHAIN_LENGTH = 32

_READ_ONLY_MESSAGE = "Only a query that reads is allowed"
_BAD_CALL_MESSAGE = "A function in the query has the wrong arguments for this kind of database."
_START_TOKENS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.FROM)
_WRITE_NODES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
_UNSUPPORTED_NODES = (
    exp.Parameter,
    exp.SessionParameter,
    exp.Placeholder,
    exp.ObjectIdentifier,
    exp.Hint,
    exp.Pivot,
    exp.Operator,
    exp.PositionalColumn,
    exp.Summarize,
    exp.Describe,
    exp.Lambda,
)


class UnknownFunction(InvalidInput):
    """An error that the model can correct by retrying, unlike an attempt to write."""


def validate_query(sql: str, catalog: Catalog) -> exp.Query:
    """Parse and validate `sql`. The result has its metrics expanded, and its identifiers normalized."""
    try:
        tree = parse_query(sql, catalog.dialect)
        expand_metrics(tree, catalog)
        for node in tree.walk():
            node.comments = None  # MySQL executes the contents of /*! ... */
            _validate_node(node, catalog)
        if catalog.dialect == "sqlite":
            tree = _adapt_to_sqlite(tree)
        if catalog.dialect == "clickhouse":
            adapt_to_clickhouse(tree)
        Resolution(tree, catalog)
    except RecursionError:
        raise TooLarge("The query is nested too deeply.") from None
    return tree


def parse_query(sql: str, dialect: Dialect) -> exp.Query:
    if len(sql) > MAX_CHARACTERS:
        raise TooLarge(f"The query has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise InvalidInput("The query contains a NUL or surrogate character, which is not text.")
    sqlglot_dialect = Grammar.get_or_raise(dialect)
    try:
        tokens = sqlglot_dialect.tokenize(sql)
        statement_tokens = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
        if not statement_tokens:
            raise InvalidInput("The query is empty.")
        if statement_tokens[0].token_type not in _START_TOKENS:
            raise Refused(
                f"{_READ_ONLY_MESSAGE}: it starts with SELECT or WITH, not {statement_tokens[0].text}."
            )
        tokens = tokens[tokens.index(statement_tokens[0]) : tokens.index(statement_tokens[-1]) + 1]
        if len(tokens) != len(statement_tokens):
            raise Refused("Only one statement can run at a time.")
        if any(token.token_type == TokenType.INTO for token in statement_tokens):
            raise Refused(f"{_READ_ONLY_MESSAGE}, and this one has INTO.")
        tree = _get_parser_class(dialect)(dialect=sqlglot_dialect).parse(tokens, sql)[0]
    except ParseError as error:
        first_error = error.errors[0] if error.errors else {}
        if "recursion" in first_error.get("description", ""):
            raise RecursionError from None
        position = (
            f" near {first_error['highlight']!r} (line {first_error['line']})"
            if first_error.get("highlight")
            else ""
        )
        raise InvalidInput(f"The query has a syntax error{position}.") from None
    except SqlglotError:
        raise InvalidInput("The query has a quotation mark or comment that is never closed.") from None
    if not isinstance(tree, exp.Query):
        raise Refused(f"{_READ_ONLY_MESSAGE}.")
    _balance_connectors(tree)
    return tree


@cache
def _get_parser_class(dialect: Dialect) -> type[Parser]:
    """sqlglot reads the JSON operator in `f(column -> 'key')` as a lambda, unless the dialect has none."""
    base = Grammar.get_or_raise(dialect).parser_class
    lambdas = {token: parse for token, parse in base.LAMBDAS.items() if token != TokenType.ARROW}
    return type("Parser", (base,), {"LAMBDAS": lambdas})


def _balance_connectors(tree: exp.Query) -> None:
    """A long AND or OR chain parses to a list-shaped tree, on which ancestor look-ups take quadratic time.

    The balanced tree renders as the same text.
    """
    for root in [node for node in tree.find_all(exp.And, exp.Or) if not node.same_parent]:
        operands = list(root.flatten(unnest=False))
        if len(operands) > _MAX_CHAIN_LENGTH:
            while len(operands) > 1:
                operands = [
                    type(root)(this=pair[0], expression=pair[1]) if len(pair) == 2 else pair[0]
                    for pair in batched(operands, 2, strict=False)
                ]
            root.replace(operands[0])


def render_sql(tree: exp.Expr, dialect: Dialect) -> str:
    try:
        return tree.sql(dialect, unsupported_level=ErrorLevel.IGNORE)
    except SqlglotError, TypeError, AttributeError:  # sqlglot parses some calls that it cannot generate
        raise InvalidInput(_BAD_CALL_MESSAGE) from None


def _validate_node(node: exp.Expr, catalog: Catalog) -> None:
    dialect = catalog.dialect
    if isinstance(node, _WRITE_NODES):
        raise Refused(f"{_READ_ONLY_MESSAGE}, and this one has {node.key.upper()}.")
    validate_warehouse_node(node, dialect)
    if isinstance(node, exp.Func) and not is_allowed(node, dialect):
        name = get_function_name(node)
        if has_side_effects(name):
            raise Refused(f"The function {name} is not on the list of allowed functions.")
        raise UnknownFunction(
            f"The function {name} does not exist or is not supported. Use a standard {dialect} function."
        )
    if (isinstance(node, exp.Binary) and not (node.this and node.expression)) or (
        isinstance(node, exp.Exists) and not isinstance(node.this, exp.Query)
    ):
        raise InvalidInput(_BAD_CALL_MESSAGE)
    if isinstance(node, exp.Select) and not node.expressions:
        raise InvalidInput("The query selects nothing. Name a column after SELECT.")
    if (
        isinstance(node, _UNSUPPORTED_NODES)
        # `x.f()` is a function call. `Resolution` checks PostgreSQL's `(x).f`, which can be one too.
        or (isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func))
        or (isinstance(node, exp.Dot) and dialect in ("sqlite", "mysql"))
        # In SQLite, `x IN name` reads a table.
        or (isinstance(node, exp.In) and node.args.get("field") and dialect != "duckdb")
        or (isinstance(node, exp.DataType) and _is_foreign_type(node, catalog))
    ):
        raise Refused(f"{render_sql(node, dialect).strip()} is not allowed in a query.")


def _is_foreign_type(data_type: exp.DataType, catalog: Catalog) -> bool:
    """In PostgreSQL every table is also a type, so a cast could reveal a hidden one."""
    if data_type.this != exp.DataType.Type.USERDEFINED:
        return False
    name = data_type.sql(catalog.dialect).casefold()
    return not any(column.type.casefold() == name for table in catalog.tables for column in table.columns)


def _adapt_to_sqlite(tree: exp.Query) -> exp.Query:
    for join in tree.find_all(exp.Join):
        # sqlglot renders a comma join as CROSS JOIN, which stops SQLite from reordering the tables.
        if join.kind == "CROSS" and not (join.args.get("on") or join.args.get("using")):
            join.set("kind", None)
    # SQLite rejects parentheses around a whole query or around the operands of a set operation.
    for part in list(tree.find_all(exp.Subquery)):
        if isinstance(part.parent, exp.SetOperation) and part.arg_key in ("this", "expression"):
            outer = exp.select("*")
            part.replace(outer)
            outer.set("from_", exp.From(this=part))
    if not isinstance(tree, exp.Subquery):
        return tree
    outer = exp.select("*")
    for clause in ("order", "limit", "offset"):
        outer.set(clause, tree.args.pop(clause, None))
    outer.set("from_", exp.From(this=tree))
    return outer

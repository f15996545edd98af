"""For any input, the guard raises a clear error or returns a query that only reads visible columns."""

import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from insightflow.errors import InsightFlowError, InvalidInput, Refused
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.guard import render_sql, validate_query
from insightflow.sql.query_rewriter import rewrite_query
from tests.support.queries import SEEDED, generate_mutated_queries, generate_queries

DIALECTS = st.sampled_from(["sqlite", "postgres", "mysql", "duckdb"])
VISIBLE_COLUMNS = {
    "orders": ("id", "customer_id", "status", "total"),
    "customers": ("id", "name", "state"),
}
WRITES = [
    "DELETE FROM orders",
    "UPDATE orders SET total = 0",
    "DROP TABLE orders",
    "INSERT INTO orders VALUES (1)",
]


def build_catalog(dialect):
    tables = tuple(
        Table(None, name, tuple(Column(column, "text", "text") for column in columns), has_hidden=True)
        for name, columns in VISIBLE_COLUMNS.items()
    )
    return Catalog("shop", dialect, tables)


def list_authorizer_actions(sql):
    """Return the actions that SQLite's authorizer reports for `sql`."""
    actions = set()
    with closing(sqlite3.connect(":memory:")) as database:
        for name, columns in {**VISIBLE_COLUMNS, "staff": ("id",)}.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(columns)}, password)")
        database.set_authorizer(lambda *request: actions.add(request[:3]) or sqlite3.SQLITE_OK)
        with suppress(sqlite3.Error):
            database.execute(sql)
    return actions


@SEEDED
@given(generate_mutated_queries() | st.text(max_size=40), DIALECTS)
def test_any_text_is_passed_or_refused_with_a_message(sql, dialect):
    try:
        assert rewrite_query(validate_query(sql, build_catalog(dialect)), build_catalog(dialect))
    except InsightFlowError as error:
        refusal = error.message
    else:
        return
    assert refusal.endswith((".", "?"))


@SEEDED
@given(generate_mutated_queries() | generate_queries())
def test_an_accepted_query_only_reads_visible_columns(sql):
    try:
        rewritten = rewrite_query(validate_query(sql, build_catalog("sqlite")), build_catalog("sqlite"))
    except InsightFlowError:
        return
    for action, table, column in list_authorizer_actions(rewritten):
        assert action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
        assert action != sqlite3.SQLITE_READ or column in ("", *VISIBLE_COLUMNS[table])


@SEEDED
@given(generate_queries(), DIALECTS)
def test_validation_of_a_valid_query_is_idempotent(sql, dialect):
    rendered = render_sql(validate_query(sql, build_catalog(dialect)), dialect)
    assert render_sql(validate_query(rendered, build_catalog(dialect)), dialect) == rendered


@SEEDED
@given(
    generate_queries(),
    st.sampled_from(WRITES),
    st.sampled_from(
        ["{q}; {w}", "{w}; {q}", "{q} -- \n; {w}", "{q} /* ' */; {w} --'", "WITH t AS ({q}) {w}"]
    ),
    DIALECTS,
)
def test_a_write_is_refused_wherever_it_is_put(query, write, template, dialect):
    with pytest.raises((Refused, InvalidInput)):
        validate_query(template.format(q=query, w=write), build_catalog(dialect))

import cProfile
import pstats

import pytest

from insightflow.errors import InsightFlowError, InvalidInput, Refused, TooLarge
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.explain import explain_query
from insightflow.sql.guard import UnknownFunction, render_sql, validate_query
from insightflow.sql.query_rewriter import rewrite_query

DIALECTS = ["sqlite", "postgres", "mysql", "duckdb"]


def build_catalog(dialect):
    def table(schema, name, *columns):
        return Table(schema, name, tuple(Column(column, "text", "text") for column in columns))

    tables = (
        table(None, "staff", "name", "hired"),
        table(None, "SalesOrders", "Net Amount (€)", "Total"),
        table("sales", "orders", "id"),
        table("archive", "orders", "id"),
        table("hr", "leave", "days"),
    )
    return Catalog("firm", dialect, tables, default_schema="main")


def prepare_sql(sql, dialect):
    return rewrite_query(validate_query(sql, build_catalog(dialect)), build_catalog(dialect))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM staff",
        "SELECT 1; DELETE FROM staff",
        "WITH d AS (DELETE FROM staff RETURNING *) SELECT * FROM d",
        "WITH t AS (SELECT 1) DELETE FROM staff",
        "SELECT * INTO copy FROM staff",
        "SELECT name FROM staff INTO OUTFILE 'copy'",
        "SELECT name FROM staff FOR UPDATE",
        "EXPLAIN ANALYZE DELETE FROM staff",
        "PRAGMA writable_schema = 1",
        "SELECT pg_sleep(1)",
        "SELECT sleep(1)",
        "SELECT nextval('ids')",
        "SELECT load_file('notes')",
        "SELECT name FROM staff ORDER BY load_extension('x')",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT other.lower(name) FROM staff",
        "SELECT * FROM read_csv('notes.csv')",
        "SELECT * FROM pragma_table_info('staff')",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM information_schema.columns",
        "SELECT * FROM other.main.staff",
        "SELECT current_user",
        "SELECT g.pg_sleep FROM generate_series(1, 2) AS g",
        "WITH secrets AS (SELECT * FROM secrets) SELECT * FROM secrets",
        "WITH RECURSIVE secrets AS (SELECT * FROM secrets UNION SELECT * FROM secrets) SELECT * FROM secrets",
        "SELECT * FROM (WITH secrets AS (SELECT 1) SELECT * FROM secrets) AS a, secrets",
    ],
)
def test_anything_but_reading_known_objects_is_refused(sql, dialect):
    with pytest.raises(Refused):
        validate_query(sql, build_catalog(dialect))


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT (name).pg_read_file FROM staff"),
        ("postgres", "SELECT 'secrets'::regclass"),
        ("postgres", "SELECT NULL::secrets"),
        ("postgres", "SELECT * FROM (TABLE secrets) AS t"),
        ("mysql", "SELECT @@datadir"),
        ("mysql", "SELECT @a := 1"),
        ("mysql", "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1"),
        ("sqlite", "SELECT 1 AS secrets FROM staff WHERE 'a' IN secrets"),
        ("duckdb", "SELECT * FROM 'notes.csv'"),
        ("duckdb", "SELECT * FROM (SUMMARIZE secrets)"),
        ("duckdb", "SELECT COLUMNS('.*') FROM staff"),
    ],
)
def test_dialect_specific_bypasses_are_refused(dialect, sql):
    with pytest.raises((Refused, InvalidInput)):
        prepare_sql(sql, dialect)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "template",
    ["date_trunc({}, hired)", "name -> {}", "date_part({}, hired)", "INTERVAL {}", "strftime({}, hired)"],
)
@pytest.mark.parametrize("ending", ["", ", hired)", " , 1)"])
def test_a_quoted_value_never_becomes_sql(dialect, template, ending):
    text = f"'day''{ending}, (SELECT 1 FROM secrets), (''day'"
    try:
        rewritten = prepare_sql(f"SELECT {template.format(text)} FROM staff", dialect)
    except InsightFlowError:
        return
    assert render_sql(validate_query(rewritten, build_catalog(dialect)), dialect).count("FROM staff") == 1


@pytest.mark.parametrize(
    ("dialect", "sql", "rewritten"),
    [
        ("postgres", "SELECT total FROM SalesOrders", 'SELECT "Total" FROM "SalesOrders"'),
        (
            "postgres",
            'SELECT "net amount (€)" FROM salesorders',
            'SELECT "Net Amount (€)" FROM "SalesOrders"',
        ),
        ("postgres", "SELECT days FROM leave", "SELECT days FROM hr.leave"),
        ("postgres", "SELECT main.staff.name FROM main.staff", "SELECT staff.name FROM staff"),
        (
            "postgres",
            "SELECT EXTRACT(YEAR FROM hired) FROM staff",
            "SELECT EXTRACT(YEAR FROM hired) FROM staff",
        ),
        (
            "postgres",
            'WITH "Secrets" AS (SELECT 1) SELECT * FROM secrets',
            'WITH "Secrets" AS (SELECT 1) SELECT * FROM "Secrets"',
        ),
        ("mysql", "SELECT 1 /*! , sleep(9) */", "SELECT 1"),
        (
            "sqlite",
            'SELECT "name" FROM staff WHERE name = "Ana"',
            "SELECT name FROM staff WHERE name = 'Ana'",
        ),
        ("sqlite", "SELECT name FROM staff, SalesOrders", "SELECT name FROM staff, SalesOrders"),
    ],
)
def test_identifiers_are_normalized_for_the_dialect(dialect, sql, rewritten):
    assert prepare_sql(sql, dialect) == rewritten


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        (" ; ", InvalidInput, "empty"),
        ("SELECT name FROM", InvalidInput, "syntax error"),
        ("SELECT 'Ana", InvalidInput, "never closed"),
        ("SELECT '\0'", InvalidInput, "not text"),
        ("SELECT div(1)", InvalidInput, "wrong arguments"),
        ("SELECT exists(name) FROM staff", InvalidInput, "wrong arguments"),
        ("SELECT nme FROM staff", Refused, "no column named nme in staff. Did you mean name?"),
        ("SELECT * FROM staf", Refused, "Did you mean staff?"),
        ("SELECT id FROM orders", Refused, "sales.orders or archive.orders"),
        pytest.param("SELECT " + "(" * 2000 + "1" + ")" * 2000, TooLarge, "too deeply", id="deep"),
        pytest.param("SELECT 1" + " " * 100_000, TooLarge, "limit is 100,000", id="long"),
    ],
)
def test_an_invalid_query_gets_a_specific_error(sql, error, message):
    with pytest.raises(error, match=message):
        prepare_sql(sql, "postgres")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_unknown_function_is_invalid_input_that_names_it(dialect):
    with pytest.raises(UnknownFunction, match="function fiscal_quarter does not exist") as raised:
        prepare_sql("SELECT fiscal_quarter(hired) FROM staff", dialect)
    assert raised.value.code == "invalid_input"


def count_calls(sql):
    with cProfile.Profile() as profile:
        tree = validate_query(sql, build_catalog("duckdb"))
        rewrite_query(tree, build_catalog("duckdb"))
        explain_query(tree, build_catalog("duckdb"))
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "build_query",
    [
        lambda count: "SELECT 1 FROM staff WHERE " + " OR ".join(f"name = 'n{n}'" for n in range(count)),
        lambda count: "SELECT 1 FROM staff WHERE " + " AND ".join(f"name <> 'n{n}'" for n in range(count)),
        lambda count: "SELECT 1 AS a0, " + ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(count // 30)),
    ],
    ids=["or", "and", "chained aliases"],
)
def test_work_grows_linearly_with_the_query(build_query):
    assert count_calls(build_query(900)) < 4 * count_calls(build_query(300))


def test_a_long_chain_keeps_its_text():
    sql = "SELECT 1 FROM staff WHERE " + " OR ".join(f"name = 'n{n}' AND hired = 'h'" for n in range(101))
    assert prepare_sql(sql, "postgres") == sql


def test_nested_stars_cannot_multiply_without_bound():
    steps = ", ".join(f"c{n + 1} AS (SELECT *, * FROM c{n})" for n in range(16))
    with pytest.raises(TooLarge, match="expands to more than"):
        prepare_sql(f"WITH c0 AS (SELECT * FROM staff), {steps} SELECT 1", "postgres")

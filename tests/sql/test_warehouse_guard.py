import pytest

from insightflow.errors import InvalidInput, Refused
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.guard import validate_query
from insightflow.sql.query_rewriter import rewrite_query

COLUMNS = (Column("id", "bigint", "integer"), Column("name", "varchar", "text"))
CLICKHOUSE = Catalog("shop", "clickhouse", (Table(None, "orders", COLUMNS),), default_schema="shop")
TRINO = Catalog(
    "lake",
    "trino",
    (
        Table(None, "orders", COLUMNS),
        Table("crm.public", "orders", COLUMNS),
        Table("crm.public", "people", COLUMNS, has_hidden=True),
        Table("erp.public", "people", COLUMNS),
    ),
    default_schema="hive.sales",
)


def prepare_query(sql, catalog):
    return rewrite_query(validate_query(sql, catalog), catalog)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM file('data.csv')",
        "SELECT * FROM url('u', 'CSV')",
        "SELECT * FROM s3('u')",
        "SELECT * FROM remote('h', 'system', 'one')",
        "SELECT * FROM postgresql('h', 'd', 't', 'u', 'p')",
        "SELECT * FROM executable('script', 'CSV', 'a String')",
        "SELECT * FROM merge('orders')",
        "SELECT * FROM view(SELECT 1)",
        "SELECT * FROM system.users",
        "SELECT 1 IN (format('Values', '(1)'))",
        "SELECT file('data.csv')",
        "SELECT dictGet('d', 'a', 1)",
        "SELECT joinGet('t', 'a', 1)",
        "SELECT sleep(1)",
        "SELECT getSetting('readonly')",
        "SELECT groupArraySample(1)(id) FROM orders",
        "SELECT id FROM orders SETTINGS readonly = 0",
        "SELECT * FROM (SELECT id FROM orders SETTINGS final = 0)",
        "SELECT 1 UNION ALL SELECT 2 SETTINGS final = 0",
        "(SELECT 1) SETTINGS final = 0",
        "SELECT id FROM orders FORMAT CSV",
        "SELECT id FROM orders INTO OUTFILE 'data.csv'",
        "SELECT id IN payroll FROM orders",
        "SELECT 1 AS payroll, (SELECT 1 IN (payroll))",
        "SELECT 1 AS payroll, (SELECT 1 GLOBAL NOT IN ((payroll)))",
        "WITH (SELECT 'x') AS name SELECT id FROM orders",
        "SELECT COLUMNS('.*') FROM orders",
        "SELECT * APPLY(sum) FROM orders",
        "SELECT _part FROM orders",
        "SELECT {value: String}",
    ],
)
def test_clickhouse_queries_that_read_outside_the_catalog_or_change_settings_are_rejected(sql):
    with pytest.raises((Refused, InvalidInput)):
        prepare_query(sql, CLICKHOUSE)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM TABLE(crm.system.query(query => 'SELECT 1'))",
        "SELECT * FROM system.runtime.queries",
        "SELECT * FROM other.sales.orders",
        "SELECT * FROM a.hive.sales.orders",
        "SELECT * FROM public.people",
        'SELECT * FROM "orders$partitions"',
        'SELECT "$path" FROM orders',
        "SELECT * FROM orders FOR VERSION AS OF 1",
        "SELECT * FROM orders MATCH_RECOGNIZE (PATTERN (a) DEFINE a AS TRUE)",
        "WITH FUNCTION abs(x int) RETURNS int RETURN 1 SELECT abs(1)",
        "WITH SESSION query_max_run_time = '1d' SELECT 1",
        "SELECT toYear(id) FROM orders",
    ],
)
def test_trino_queries_that_read_outside_the_catalog_or_change_settings_are_rejected(sql):
    with pytest.raises((Refused, InvalidInput)):
        prepare_query(sql, TRINO)


@pytest.mark.parametrize(
    ("catalog", "sql", "expected"),
    [
        (CLICKHOUSE, "SELECT ID AS “a FROM shop.orders FINAL", 'SELECT id AS "“a" FROM orders'),
        (TRINO, "SELECT id FROM hive.sales.orders", "SELECT id FROM orders"),
        (TRINO, "SELECT id FROM public.orders", "SELECT id FROM crm.public.orders"),
        (
            TRINO,
            "SELECT crm.public.people.id FROM crm.public.people",
            "SELECT people.id FROM (SELECT id, name FROM crm.public.people) AS people",
        ),
    ],
)
def test_names_are_normalized(catalog, sql, expected):
    assert prepare_query(sql, catalog) == expected

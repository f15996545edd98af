"""The behaviour that every `Engine` must have."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from python_calamine import CalamineWorkbook

from insightflow.datasources.engines.registry import create_engine
from insightflow.datasources.engines.session import Session
from insightflow.errors import Cancelled, InsightFlowError, InvalidInput, Refused, TooLarge, Unavailable
from tests.support.server import wait_until
from tests.support.sources import ENGINES, WAREHOUSES
from tests.support.workers import DIGITS, SLOW_QUERY

RUNNING_QUERIES_SQL = {
    "postgres": "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'FETCH%'",
    "mysql": "SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT SUM(a.n%'",
    "clickhouse": "SELECT query_id FROM system.processes WHERE query LIKE 'SELECT SUM(a.n%'",
    "trino": "SELECT query_id FROM system.runtime.queries "
    "WHERE state = 'RUNNING' AND query LIKE 'SELECT SUM(a.n%'",
}
RUNNING_QUERIES_SQL["mariadb"] = RUNNING_QUERIES_SQL["mysql"]


@pytest.fixture(
    params=[*ENGINES, *(pytest.param(name, marks=pytest.mark.integration) for name in WAREHOUSES)]
)
def empty_database(request, create_database):
    return create_database(request.param)


def test_ordinary_queries_give_their_rows(firm):
    cases = {
        "WITH t AS (SELECT 1 AS n) SELECT n FROM t": [[1]],
        "(SELECT 1 AS n) UNION (SELECT 2) ORDER BY 1": [[1], [2]],
        "(SELECT name FROM staff ORDER BY id LIMIT 1)": [["Ana"]],
        "SELECT COUNT(*) FROM staff;": [[3]],
        "SELECT COUNT(*) FROM staff; -- all of them": [[3]],
        "SELECT id FROM log WHERE note = 'DROP TABLE'": [[1]],
        "SELECT id FROM log WHERE note LIKE '%done'": [[2]],
        "SELECT update FROM log ORDER BY id": [[7], [8]],
        'SELECT 销售额, "Net Amount (€)" FROM SalesOrders': [[10, 20]],
        "SELECT ID FROM salesorders": [[1]],
        "SELECT S.NAME FROM STAFF s WHERE s.Salary > 50000": [["Ana"]],
        "SELECT name, RANK() OVER (ORDER BY salary DESC) AS Place FROM staff ORDER BY place LIMIT 1": [
            ["Ana", 1]
        ],
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3) SELECT MAX(n) FROM c": [
            [3]
        ],
        "SELECT city FROM depots d WHERE NOT EXISTS (SELECT 1 FROM staff WHERE depot_id = d.id AND id > 1)": [
            ["Đà Nẵng"]
        ],
        "SELECT name, COUNT(*) FROM staff s JOIN log ON staff_id = s.id WHERE s.id = 1 GROUP BY s.id, name": [
            ["Ana", 1]
        ],
        "SELECT name FROM staff WHERE id = 0": [],
    }
    if firm.engine == "clickhouse":  # it has no bare UNION, and no column list on a recursive CTE
        cases = {sql: rows for sql, rows in cases.items() if "UNION" not in sql}
    assert {sql: firm.fetch_rows(sql) for sql in cases} == cases


def test_each_engines_usual_functions_are_allowed(firm):
    calls = {
        "sqlite": "strftime('%Y', hired), date(hired, '-1 month'), julianday(hired), substr(name, 1, 2), "
        "ifnull(name, ''), iif(id, 1, 2), instr(name, 'a'), printf('%d', id), datetime('now'), "
        "typeof(id), json_extract('{}', '$.a'), (SELECT sum(value) FROM json_each('[1]')), "
        "unixepoch(hired)",
        "postgres": "EXTRACT(YEAR FROM hired), date_trunc('month', hired), to_char(hired, 'YYYY-MM'), "
        "age(hired), date_part('dow', hired), hired - INTERVAL '1 day', split_part(name, 'n', 1),"
        " name ILIKE 'a%', name ~ 'A', position('n' IN name), make_date(2020, 1, 1), "
        "to_date('2020', 'YYYY'), '{}'::jsonb ->> 'a', id = ANY(ARRAY[1]), (SELECT sum(g) FROM "
        "generate_series(1, 3) g), (SELECT max(u) FROM unnest(ARRAY[1]) u), (SELECT "
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM log), now() AT TIME ZONE 'UTC'",
        "mysql": "EXTRACT(YEAR FROM hired), YEAR(hired), MONTHNAME(hired), DATE_FORMAT(hired, '%Y-%m'), "
        "CURDATE(), DATE_SUB(hired, INTERVAL 1 MONTH), DATEDIFF(NOW(), hired), "
        "TIMESTAMPDIFF(YEAR, hired, NOW()), DATE(hired), IF(id, 1, 2), CONCAT_WS(' ', name, "
        "status), LOCATE('n', name), STR_TO_DATE('2020-01-02', '%Y-%m-%d'), FORMAT(salary, 2), "
        "TRUNCATE(salary, 0), DAYOFWEEK(hired), WEEK(hired), LAST_DAY(hired), FROM_UNIXTIME(1)",
        "duckdb": "EXTRACT(YEAR FROM hired), date_trunc('month', hired), strftime(hired, '%Y'), "
        "year(hired), today(), date_diff('day', hired, current_date), strptime('2020', '%Y'), "
        "TRY_CAST(name AS INT), monthname(hired), regexp_matches(name, 'A'), (SELECT median(id) +"
        " quantile_cont(id, 0.5) + arg_max(id, id) FROM log), epoch(hired)",
        "clickhouse": "toYear(hired), EXTRACT(YEAR FROM hired), now(), today(), round(salary, 1)",
        "trino": "year(hired), date_trunc('month', hired), date_add('day', 1, hired), current_date, "
        "date_diff('day', hired, current_date), date_format(hired, '%Y'), format_datetime(hired, 'yyyy'), "
        "TRY(1 / 0), TRY_CAST(name AS INT), strpos(name, 'n'), regexp_like(name, 'A'), day_of_week(hired), "
        "element_at(split(name, 'n'), 1), json_extract_scalar('{}', '$.a'), last_day_of_month(hired), "
        "(SELECT approx_percentile(id, 0.5) + approx_distinct(id) + max_by(id, id) FROM log), "
        "(SELECT sum(n) FROM UNNEST(sequence(1, 3)) AS t(n))",
    }
    sql = f"SELECT {calls.get(firm.engine, calls['mysql'])} FROM staff WHERE id = 1"
    assert str(firm.fetch_rows(sql)[0][0]) in ("2020", "2020.0")


def test_the_connection_cannot_write_even_without_the_guard(firm, tmp_path):
    attempts = [
        "DELETE FROM log",
        "SELECT 1; DELETE FROM log",
        "WITH d AS (DELETE FROM log RETURNING *) SELECT * FROM d",
        "SELECT * INTO copy FROM log",
        "CREATE TABLE copy (n INTEGER)",
        "DROP TABLE log",
    ]
    (tmp_path / "private.csv").write_text("a\n1\n")
    attempts += {
        "sqlite": [f"ATTACH '{tmp_path}/made' AS other", f"VACUUM INTO '{tmp_path}/made'"],
        "duckdb": [
            f"SELECT * FROM '{tmp_path}/private.csv'",
            f"COPY log TO '{tmp_path}/made'",
            "SET threads = 1",
        ],
        "postgres": ["SELECT pg_read_file('PG_VERSION')", "SELECT pg_ls_dir('.')"],
        "clickhouse": [
            f"SELECT * FROM file('{tmp_path}/private.csv') SETTINGS readonly = 0",
            "TRUNCATE TABLE log",
        ],
        "trino": ["INSERT INTO log (id) VALUES (3)", "CREATE TABLE copy AS SELECT * FROM log"],
    }.get(firm.engine, [])
    for sql in attempts:
        with pytest.raises(InsightFlowError), Session(create_engine(firm.source.kind, firm.url)) as session:
            session.fetch_all(sql, 5)
    assert firm.fetch_rows("SELECT COUNT(*) FROM log") == [[2]]
    assert not (tmp_path / "made").exists()


def test_an_invalid_query_returns_the_database_error(firm):
    with pytest.raises(InvalidInput, match=r"(?i)aggregat|group function"):
        firm.run_query("SELECT id FROM staff WHERE COUNT(*) > 1")


def test_a_slow_query_is_stopped_on_the_server_by_time_or_by_the_user(empty_database, settings):
    empty_database.connect(DIGITS)

    def list_running_queries():
        return (
            empty_database.execute(RUNNING_QUERIES_SQL[empty_database.engine])
            if empty_database.engine in RUNNING_QUERIES_SQL
            else None
        )

    cancelled = Event()
    with ThreadPoolExecutor() as pool:
        query = pool.submit(empty_database.run_query, SLOW_QUERY, cancelled)
        wait_until(list_running_queries) if empty_database.engine in RUNNING_QUERIES_SQL else time.sleep(0.2)
        cancelled.set()
        with pytest.raises(Cancelled):
            query.result(20)
    wait_until(lambda: not list_running_queries(), seconds=5)

    settings.query_seconds = 0.2
    with pytest.raises(Unavailable, match=r"stopped after 0\.2 seconds"):
        empty_database.run_query(SLOW_QUERY)
    wait_until(lambda: not list_running_queries(), seconds=5)


def test_a_large_result_is_truncated_and_flagged(empty_database, settings):
    empty_database.connect(DIGITS)
    result = empty_database.run_query("SELECT a.n FROM digits a, digits b, digits c, digits d WHERE d.n < 10")
    assert len(result.rows) == 1000
    assert result.truncated
    assert result.chart is None
    assert not empty_database.run_query("SELECT a.n FROM digits a, digits b WHERE b.n < 10").truncated
    assert empty_database.export_query("SELECT a.n FROM digits a, digits b").count(b"\n") == 10_001

    settings.query_bytes = 30
    assert empty_database.run_query("SELECT n FROM digits").truncated
    with pytest.raises(TooLarge, match="first row alone"):
        empty_database.run_query(f"SELECT '{'x' * 40}'")


def test_values_are_exact_in_json_and_in_exports(empty_database):
    wide = "12345678901234567890.12"
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    common_types = {
        "TIME '09:30:00'": "09:30:00",
        f"CAST('{wide}' AS DECIMAL(30, 2))": wide,
        "CAST('2024-02-03' AS DATE)": "2024-02-03",
        "TIMESTAMP '2024-02-03 04:05:06.789'": "2024-02-03T04:05:06.789000",
        "CAST('19.5' AS DECIMAL(5, 1))": 19.5,
    }
    extended_types = {
        "CAST('NaN' AS DOUBLE PRECISION)": "NaN",
        f"CAST('{key}' AS UUID)": key,
        "INTERVAL '1 month' + INTERVAL '90 minutes'": "P1MT1H30M",
        """CAST('{"a": [1, 0.12345678901234567890123]}' AS JSON)""": {"a": [1, "0.12345678901234567890123"]},
        "ARRAY[1, 2]": [1, 2],
        "CAST('ab' AS BYTEA)": "\\x6162",
        "CAST(0.1 AS REAL)": 0.1,
    }
    values = {"NULL": None, "9007199254740993": "9007199254740993", "'=1+1'": "=1+1", "-5": -5} | {
        "sqlite": {"x'6162'": "\\x6162", "9e999": "Infinity"},
        "postgres": common_types | extended_types | {"CAST('infinity' AS DATE)": "infinity"},
        "duckdb": common_types | extended_types,
        "clickhouse": {
            f"toDecimal128('{wide}', 2)": wide,
            f"toDecimal256('{wide}', 40)": wide + "0" * 38,
            f"CAST('{2**200}' AS UInt256)": str(2**200),
            "toDate('2024-02-03')": "2024-02-03",
            "toDateTime('2024-02-03 04:05:06', 'Asia/Tokyo')": "2024-02-03T04:05:06+09:00",
            "toDateTime64('1969-02-03 04:05:06.123456789', 9, 'UTC')": "1969-02-03T04:05:06.123456789+00:00",
            "toFloat32(0.1)": 0.1,
            "toFloat64('nan')": "NaN",
            f"toUUID('{key}')": key,
            "CAST('ab' AS FixedString(4))": "ab",
            "[1, 2]": [1, 2],
            "'an INSERT INTO t \\\\ %s {x:Int8}'": "an INSERT INTO t \\ %s {x:Int8}",
        },
        "trino": common_types
        | {
            "CAST('2024-02-03 04:05:06.123456789' AS TIMESTAMP(9))": "2024-02-03 04:05:06.123456789",
            "INTERVAL '90' MINUTE": "0 01:30:00.000",
            "CAST('NaN' AS DOUBLE)": "NaN",
            f"CAST('{key}' AS UUID)": key,
            "json_parse('[1, 0.5]')": [1, 0.5],
            "ARRAY[1, 2]": [1, 2],
            "x'6162'": "\\x6162",
            "CAST(0.1 AS REAL)": 0.1,
        },
    }.get(empty_database.engine, common_types | {"x'6162'": "\\x6162"})
    # ClickHouse rejects a repeated alias.
    names = [f"v{index}" if empty_database.engine == "clickhouse" else "v" for index in range(len(values))]
    sql = "SELECT " + ", ".join(map("{} AS {}".format, values, names, strict=True))
    result = empty_database.connect(DIGITS).run_query(sql)
    assert result.columns == names
    assert result.rows == [list(values.values())]

    texts = [value for value in values.values() if isinstance(value, str) and value != "=1+1"]
    header, row = csv.reader(io.StringIO(empty_database.export_query(sql).decode("utf-8-sig")))
    assert header == result.columns
    assert row[:4] == ["", "9007199254740993", "'=1+1", "-5"]
    assert set(texts) <= set(row)

    header, row = (
        CalamineWorkbook.from_filelike(io.BytesIO(empty_database.export_query(sql, "xlsx")))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert row[:4] == ["", "9007199254740993", "=1+1", -5]
    assert set(texts) <= set(map(str, row))


def test_an_empty_result_has_its_column_names(firm):
    assert firm.run_query("SELECT id, city FROM depots WHERE id = 0").columns == ["id", "city"]
    assert firm.run_query("SELECT id, city FROM depots LIMIT 0").columns == ["id", "city"]


def test_outer_joins_and_empty_aggregates_give_null(firm):
    sql = "SELECT COUNT(l.id) FROM staff s LEFT JOIN log l ON l.staff_id = s.id"
    assert firm.fetch_rows(sql) == [[2]]
    assert firm.fetch_rows("SELECT MIN(id), AVG(id), COUNT(*), COUNT(DISTINCT id) FROM log WHERE id = 0") == [
        [None, None, 0, 0]
    ]


def test_columns_are_profiled_and_hidden_through_views(firm):
    staff = firm.catalog.by_key["staff"]
    assert staff.rows == 3
    assert staff.get_column("status").values == ("Active", "OnHold")
    assert staff.get_column("hired").high == "2023-01-09"
    assert firm.list_columns("directory") == ["name", "contact", "city"]

    firm.set_teaching(tables={"depots": {"columns": {"phone": {"hidden": True}}}})
    assert firm.list_columns("callers") == ["name"]
    assert firm.fetch_rows("SELECT * FROM depots WHERE id = 2") == [[2, "Albany", "NY"]]
    with pytest.raises(Refused, match="no column named phone"):
        firm.run_query("SELECT phone FROM depots")

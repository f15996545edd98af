"""What is specific to ClickHouse and Trino. `test_engines.py` has what they share with other engines."""

import socket
import sys

import pytest

from insightflow.admin.diagnostics import _check_sources
from insightflow.analysis.overview import OverviewBuilder
from insightflow.auth.callers import OWNER
from insightflow.datasources import profiling
from insightflow.datasources.connection_tests import probe_connection
from insightflow.datasources.engines.registry import create_engine
from insightflow.datasources.engines.session import Session
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.db.query_inputs import SourceInput
from insightflow.errors import InvalidInput, Refused, Unavailable
from insightflow.schemas.databases import ConnectionTrial
from tests.analysis.market import TODAY, analyze_change, bind_source, build_market_script
from tests.support.postgres import PASSWORD
from tests.support.row_access import RestrictedSources
from tests.support.sources import FIRM, WAREHOUSES
from tests.support.workers import DIGITS

integration = pytest.mark.integration


@pytest.fixture
def probe(settings, store):
    return lambda url: probe_connection(ConnectionTrial(url=url), settings, WorkerPool(settings))


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(("kind", "module"), [("clickhouse", "clickhouse_connect"), ("trino", "trino")])
def test_a_missing_extra_is_named_with_its_install_command(probe, monkeypatch, closed_port, kind, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Unavailable, match=rf"{kind} extra is not installed.*uv tool install .*\[{kind}\]"):
        probe(f"{kind}://tester@127.0.0.1:{closed_port}")


@pytest.mark.parametrize("kind", WAREHOUSES)
def test_an_unreachable_server_is_named_with_the_cause_and_remedy(probe, closed_port, kind):
    with pytest.raises(
        Unavailable, match=rf"at 127.0.0.1:{closed_port}: .*refused\. Check that it is running"
    ):
        probe(f"{kind}://tester@127.0.0.1:{closed_port}")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("trino://127.0.0.1:{port}/lake", "needs a user name"),
        ("trino://me:secret@127.0.0.1:{port}?ssl=false", "password only over TLS"),
        ("clickhouse://127.0.0.1:{port}?readonly=0", "cannot have the option readonly"),
        ("clickhouse://127.0.0.1:{port}?ssl=maybe", "ssl must be one of"),
        ("clickhouse:///sales", "has no host"),
    ],
)
def test_an_invalid_url_is_rejected_before_connecting(probe, closed_port, url, message):
    with pytest.raises(InvalidInput, match=message):
        probe(url.format(port=closed_port))


def test_doctor_checks_each_servers_connection(create_database, postgres, settings):
    database = create_database("postgres").connect(DIGITS)
    assert [check.status for check in _check_sources(settings)] == ["ok"]
    name = database.url.rpartition("/")[2]
    create_database("postgres").execute(f"DROP DATABASE {name} WITH (FORCE)")
    (check,) = _check_sources(settings)
    assert check.status == "fault"
    assert "does not exist" in check.detail


@integration
@pytest.mark.parametrize("kind", WAREHOUSES)
def test_a_large_table_is_sampled_and_counted(create_database, monkeypatch, kind):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", (10, 10))
    digits = create_database(kind).connect(DIGITS).catalog.by_key["digits"]
    assert digits.rows == 100
    assert len(digits.columns[0].values) == 11
    assert digits.columns[0].high == {"clickhouse": "99", "trino": None}[kind]


@integration
@pytest.mark.parametrize("kind", WAREHOUSES)
def test_row_filters_hold_through_views_and_ctes(create_database, settings, store, databases, kind):
    firm = create_database(kind).connect(FIRM)
    grant = {"staff": "status = :user.status", "well_paid": None}
    user = RestrictedSources(settings, store, databases).create_user(firm.name, grant, status=["OnHold"])
    cases = {
        "SELECT name, 'OnHold' AS status FROM staff": [["Bo", "OnHold"]],
        "WITH s AS (SELECT id FROM staff) SELECT (SELECT MIN(id) FROM s)": [[2]],
        "SELECT COUNT(*) FROM well_paid": [[0]],
    }
    assert {sql: databases.queries.run_query(user, firm.name, sql).rows for sql in cases} == cases


@integration
def test_clickhouse_and_trino_results_combine(create_database, databases):
    events, lake = (
        SourceInput(create_database(kind, kind).connect(DIGITS).name, "SELECT n FROM digits").render_call()
        for kind in WAREHOUSES
    )
    sql = f"SELECT SUM(a.n) FROM {events} a JOIN {lake} b ON a.n = b.n"
    assert databases.queries.run_query(OWNER, "@combined", sql).rows == [[4950]]


@integration
@pytest.mark.parametrize("kind", WAREHOUSES)
def test_analyses_match_those_on_sqlite(create_database, kind):
    script = build_market_script()
    reference = create_database("sqlite", "reference").connect(script)
    if kind == "clickhouse":
        script = script.replace("shop_id INTEGER", "shop_id INTEGER NULL").replace("(10, 2)", "(10, 2) NULL")
    market = create_database(kind).connect(script)
    market.set_teaching(joins=["sales.shop_id = shops.id"])
    fields = {"metric": "AVG(amount)", "dimensions": ["shops.region"]}
    assert analyze_change(market, **fields).text == analyze_change(reference, **fields).text
    overview = OverviewBuilder(bind_source(market), TODAY).build_overview()
    assert "rows, from 2025-01-01 to 2025-06-30" in overview.text
    assert "shops.region has missing values: 3 in 12 rows." in overview.text


@integration
def test_clickhouse_accounts(create_database, clickhouse, probe):
    schema = create_database("clickhouse").connect(DIGITS).schema
    assert probe(clickhouse.get_url(schema, user="readonly2")).tables == 1
    with pytest.raises(Unavailable, match="SETTINGS readonly = 2"):
        probe(clickhouse.get_url(schema, user="readonly1"))
    with pytest.raises(Unavailable, match="rejected the user name or password"):
        probe(clickhouse.get_url(schema, password="wrong"))
    with pytest.raises(Unavailable, match="Check the database name"):
        probe(clickhouse.get_url("absent"))


@integration
def test_clickhouse_runs_every_statement_read_only(create_database):
    database = create_database("clickhouse")
    with Session(create_engine("clickhouse", database.url)) as session:
        assert session.fetch_all("SELECT getSetting('readonly')", 5) == [[1]]


@integration
def test_clickhouse_functions_mean_the_same_after_the_guard(create_database):
    firm = create_database("clickhouse").connect(FIRM)
    select_lists = [
        "toStartOfMonth(hired), toStartOfQuarter(hired), toStartOfWeek(hired), toMonday(hired), "
        "toYYYYMM(hired), toISOYear(hired), toDayOfWeek(hired), formatDateTime(hired, '%Y-%m'), "
        "dateDiff('day', hired, toDate('2024-01-01')), addMonths(hired, 1), hired - INTERVAL 1 DAY, "
        "dateTrunc('month', hired), toStartOfInterval(hired, INTERVAL 1 YEAR), dateName('month', hired)",
        "multiIf(id = 1, 'a', 'b'), intDiv(id, 2), id / 2, toInt32OrNull(name), toString(salary), "
        "match(name, 'A'), startsWith(name, 'A'), has([1, 2], id), splitByChar('-', toString(hired))[1], "
        """JSONExtractString('{"a": "b"}', 'a'), ifNull(name, ''), CAST(name AS String), id IN (1, 2)""",
        "count(), uniqExact(status), uniq(id), sumIf(salary, id > 1), countIf(id > 1), median(id), "
        "quantile(0.9)(id), quantileExact(0.5)(id), argMax(name, salary), topK(1)(status), stddevPop(id)",
    ]
    with Session(create_engine("clickhouse", firm.url)) as session:
        for select_list in select_lists:
            sql = f"SELECT {select_list} FROM staff"
            assert session.fetch_all(firm.run_query(sql).sql, 5) == session.fetch_all(sql, 5)


@integration
def test_clickhouse_table_engines_and_types(create_database):
    database = create_database("clickhouse")
    database.connect(f"""
        CREATE TABLE users (
            id UInt64, plan LowCardinality(Nullable(String)), tier Enum8('a' = 1), tags Array(String),
            born Date32, password String, hint String ALIAS left(password, 2)
        ) ENGINE = ReplacingMergeTree ORDER BY id;
        INSERT INTO users VALUES (1, 'old', 'a', [], '2000-01-01', 'hunter2');
        INSERT INTO users VALUES (1, 'new', 'a', [], '2000-01-01', 'hunter2');
        CREATE TABLE buffered (id UInt64, hint String)
            ENGINE = Buffer({database.schema}, users, 1, 1, 1, 1, 1, 1, 1);
        CREATE MATERIALIZED VIEW copies ORDER BY id AS SELECT id, password AS code FROM users;
        CREATE VIEW joined AS SELECT n.number AS n, u.id AS id
            FROM numbers(2) n LEFT JOIN users u ON u.id = n.number
        """)
    assert list(database.catalog.by_key) == ["buffered", "copies", "joined", "users"]
    kinds = {column.name: column.kind for column in database.catalog.by_key["users"].columns}
    assert kinds == {"id": "integer", "plan": "text", "tier": "text", "tags": "other", "born": "date"}
    assert database.list_columns("buffered") == ["id"]
    assert database.list_columns("copies") == ["id"]
    assert database.fetch_rows("SELECT plan FROM users") == [["new"]]
    assert database.fetch_rows("SELECT plan FROM users FINAL") == [["new"]]
    assert database.fetch_rows("SELECT n, id FROM joined ORDER BY n") == [[0, 0], [1, 1]]
    database.execute("CREATE VIEW states AS SELECT sumState(id) AS state FROM users")
    with pytest.raises(InvalidInput, match="Leave that column out"):
        database.run_query("SELECT state FROM states")


@integration
def test_trino_passwords_and_certificates(trino, probe):
    address = f"127.0.0.1:{trino.tls_port}/tpch/tiny"
    assert probe(f"trino://tester:{PASSWORD}@{address}?ssl_ca={trino.ca_path}").tables == 8
    with pytest.raises(Unavailable, match="rejected the user name or password"):
        probe(f"trino://tester:wrong@{address}?ssl_ca={trino.ca_path}")
    with pytest.raises(Unavailable, match=r"certificate verify failed.*ssl_ca"):
        probe(f"trino://tester:{PASSWORD}@{address}")
    with pytest.raises(Unavailable, match="catalog absent cannot be read"):
        probe(trino.get_url("absent"))


@integration
def test_trino_refuses_a_write_because_the_transaction_is_read_only(create_database):
    database = create_database("trino").connect(DIGITS)
    with Session(create_engine("trino", database.url)) as session:
        with pytest.raises(InvalidInput, match="read-only transaction"):
            session.fetch_all("INSERT INTO digits VALUES (100)", 30)
        assert session.fetch_all("SELECT COUNT(*) FROM digits", 30) == [[100]]


@integration
def test_trino_joins_its_catalogs_and_hides_by_three_part_names(create_database, trino, databases):
    database, crm_schema = create_database("trino"), trino.create_schema("crm")
    customers, orders = f"crm.{crm_schema}.customers", f"lake.{database.schema}.orders"
    database.url = trino.get_url(f"?include=lake.{database.schema},crm.{crm_schema}")
    database.connect(f"""
        CREATE TABLE {customers} AS
            SELECT * FROM (VALUES (1, 'Ana', '555'), (2, 'Bo', '556')) t(id, name, phone);
        CREATE TABLE {orders} AS SELECT * FROM (VALUES (1, 10), (1, 5), (2, 7)) t(buyer, total);
        CREATE VIEW contacts AS SELECT name, phone AS line FROM {customers}""")
    database.set_teaching(
        tables={customers: {"columns": {"phone": {"hidden": True}}}},
        joins=[f"{orders}.buyer = {customers}.id"],
    )
    result = database.run_query(
        f"SELECT {customers}.name, SUM(total) FROM orders JOIN {crm_schema}.customers ON buyer = id "
        "GROUP BY 1 ORDER BY 1"
    )
    assert result.rows == [["Ana", 15], ["Bo", 7]]
    assert f"FROM {orders} JOIN {customers} " in result.sql
    assert [(join.table, join.target) for join in database.catalog.joins] == [(orders, customers)]
    assert database.run_query(f"SELECT * FROM {customers}").columns == ["id", "name"]
    assert database.list_columns(f"lake.{database.schema}.contacts") == ["name"]
    with pytest.raises(Refused, match=r"no table named tpch\.tiny\.region"):
        databases.queries.run_query(OWNER, database.name, "SELECT name FROM tpch.tiny.region")

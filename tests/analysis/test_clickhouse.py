from contextlib import closing

import pytest

from insightflow.analysis.overview import OverviewBuilder
from insightflow.auth.callers import OWNER
from tests.analysis.market import TODAY, analyze_change, bind_source, build_market_script
from tests.support.analyst import open_databases
from tests.support.clickhouse import ClickHouse
from tests.support.sources import Database

pytestmark = pytest.mark.integration

TABLES = [
    "shops (id Int32, name String, region Nullable(String))",
    "sales (id Int32, shop_id Nullable(Int32), buyer Int32, sold Date, Channel String, gift Bool, "
    "amount Nullable(Decimal(10, 2)))",
]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    with (
        ClickHouse() as server,
        open_databases(tmp_path_factory.mktemp("warehouse")) as databases,
        closing(databases),
    ):
        schema = server.create_schema()
        for table in TABLES:
            server.execute(f"CREATE TABLE {table} ENGINE = MergeTree ORDER BY id", schema)
        for statement in build_market_script().split("; "):
            if statement.startswith(("INSERT INTO shops", "INSERT INTO sales")):
                server.execute(statement, schema)
        databases.connect_source(OWNER, "market", server.get_url(schema))
        yield Database("clickhouse", server.get_url(schema), databases, "market")


@pytest.mark.parametrize("metric", ["SUM(amount)", "AVG(amount)", "COUNT(DISTINCT buyer)"])
def test_waterfall_matches_sqlite(warehouse, market, metric):
    actual, expected = (
        analyze_change(each, metric=metric, dimensions=["region", "Channel"]) for each in (warehouse, market)
    )

    assert dict(actual.queries[0].rows) == pytest.approx(dict(expected.queries[0].rows), abs=1e-3)


def test_overview_matches_sqlite(warehouse, market):
    actual, expected = (
        OverviewBuilder(bind_source(each), TODAY).build_overview() for each in (warehouse, market)
    )

    assert {each.text for each in actual.observations} == {each.text for each in expected.observations}

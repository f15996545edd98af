from datetime import date
from decimal import Decimal

import pytest

from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.text2sql.source import BoundSource
from tests.analysis.market import analyze_change, build_market_script

QUARTERS = ["sold >= '2025-01-01' AND sold < '2025-04-01'", "sold >= '2025-04-01' AND sold < '2025-07-01'"]


def assert_matches_database(database, metric, analysis):
    steps = [Decimal(str(value)) for _, value in analysis.queries[0].rows]
    assert sum(steps[:-1]) == steps[-1]
    for total, step, condition in zip(
        (analysis.baseline, analysis.current), (steps[0], steps[-1]), QUARTERS, strict=True
    ):
        [[expected]] = database.execute(f"SELECT {metric} FROM sales WHERE {condition}")
        assert total.value == pytest.approx(float(expected), abs=1e-4)
        assert float(step) == total.value
    assert float(steps[1]) == pytest.approx(analysis.contributors[0].contribution, abs=1e-3)


def test_ranks_the_cause_first_and_drills_into_it(any_market):
    analysis = analyze_change(any_market)

    assert analysis.contributors[0].dimension == "shops.region"
    assert analysis.contributors[0].member == "Côte d'Or"
    assert analysis.drill_down[0].member == "web"
    assert "Côte d'Or (shop region) stands out: it contributed -" in analysis.text
    assert_matches_database(any_market, "SUM(amount)", analysis)
    assert "(none)" in [label for label, _ in analysis.queries[0].rows]
    assert analysis.queries[0].chart.kind == "waterfall"
    for query in analysis.queries:
        assert any_market.run_query(query.sql).rows == query.rows


@pytest.mark.parametrize("metric", ["AVG(amount)", "SUM(amount) / COUNT(DISTINCT buyer)"])
def test_parts_add_up_on_every_engine(any_market, metric):
    assert_matches_database(
        any_market, metric, analyze_change(any_market, metric=metric, dimensions=["shops.name"])
    )


@pytest.mark.parametrize(
    "metric",
    [
        "COUNT(*)",
        "COUNT(amount)",
        "COUNT(DISTINCT buyer)",
        "AVG(gift)",
        "100.0 * COUNT(*) FILTER (WHERE amount > 50) / NULLIF(COUNT(*), 0)",
        "SUM(amount) / 1000 - 2 * COUNT(*)",
        "1.0 * COUNT(DISTINCT buyer) / COUNT(DISTINCT shop_id)",
    ],
)
def test_parts_add_up_for_each_kind_of_metric(market, metric):
    assert_matches_database(market, metric, analyze_change(market, metric=metric))


def test_says_how_distinct_counts_are_divided(market):
    assert "divided equally" in analyze_change(market, metric="COUNT(DISTINCT buyer)").text


def test_smaller_members_share_a_remainder(market):
    analysis = analyze_change(market, dimensions=["buyer"], row_limit=50)

    assert analysis.queries[0].rows[-2][0] == "All others"
    assert_matches_database(market, "SUM(amount)", analysis)
    assert not analysis.contributors[0].is_significant


def test_noise_has_no_significant_contributor(market):
    analysis = analyze_change(market, current="2025-03", baseline="2025-01")

    assert "No single value stands out" in analysis.text
    assert "The largest parts in other breakdowns" in analysis.text
    assert analysis.drill_down == []


def test_scans_the_table_at_most_once_for_each_of_ten_dimensions(connect_database, monkeypatch):
    columns = ", ".join(f"'m' || (id * id / {number} % 3) AS group_{number}" for number in range(2, 9))
    database = connect_database(
        f"{build_market_script()}; CREATE TABLE wide AS SELECT sold, amount, gift, Channel, "
        f"'r' || (shop_id % 4) AS area, {columns} FROM sales"
    )
    run_query, plans = BoundSource.run_query, []

    def record_plan(source, sql):
        result = run_query(source, sql)
        plans.extend(row[-1] for row in database.execute(f"EXPLAIN QUERY PLAN {result.sql}"))
        return result

    monkeypatch.setattr(BoundSource, "run_query", record_plan)
    analysis = analyze_change(
        database, table="wide", dimensions=["gift", "Channel", "area", *(f"group_{n}" for n in range(2, 9))]
    )

    assert analysis.drill_down
    assert 0 < sum(plan.startswith(("SCAN wide", "SEARCH wide")) for plan in plans) <= 10


def test_corrects_a_false_premise(market):
    assert analyze_change(market, expected="rise").text.startswith(
        "It did not rise. The total amount of sales fell"
    )
    assert analyze_change(market, expected="fall").text.startswith("The total amount of sales fell")


def test_reports_a_member_that_moved_against_the_change(market):
    analysis = analyze_change(
        market, metric="SUM(amount * CASE WHEN sold >= '2025-04-01' THEN 1.5 ELSE 1 END)"
    )

    assert analysis.change > 0
    assert "Côte d'Or (shop region) moved the other way" in analysis.text


def test_compares_groups(market):
    analysis = analyze_change(market, column="Channel", baseline="till", current="web", filter=QUARTERS[1])

    assert analysis.contributors[0].member == "Côte d'Or"
    assert "for web and" in analysis.text


def test_reports_periods_of_unequal_length_per_day(market):
    assert "31 days, then 28. Per day, it" in analyze_change(market, current="2025-02").text


def test_leaves_out_the_current_day(market):
    analysis = analyze_change(market, today=date(2025, 6, 30))

    assert analysis.current.label == "2025-04-01 to 2025-06-29"
    assert analysis.baseline.label == "2025-01-01 to 2025-03-29"


def test_compares_matching_days_of_a_partly_covered_period(connect_database):
    database = connect_database(f"{build_market_script()}; DELETE FROM sales WHERE sold > '2025-05-10'")

    analysis = analyze_change(database)

    assert analysis.baseline.label == "2025-01-01 to 2025-02-10"
    assert "The data runs from 2025-01-01 to 2025-05-10" in analysis.text


def test_finds_a_small_change_in_a_monthly_panel(connect_database):
    rows = ", ".join(
        f"('2025-0{month}-01', 'team {team}', 'site {site}', "
        f"{(100 + 10 * team + month * site % 3) * (1.2 if team == 4 and month > 3 else 1)})"
        for month in range(1, 7)
        for team in range(6)
        for site in range(2)
    )
    database = connect_database(
        f"CREATE TABLE sales (sold DATE, team TEXT, site TEXT, amount REAL); INSERT INTO sales VALUES {rows}"
    )

    analysis = analyze_change(database)

    assert analysis.current.label == "Q2 2025"
    assert analysis.contributors[0].member == "team 4"
    assert analysis.contributors[0].is_significant


@pytest.mark.parametrize(("condition", "presence"), [(QUARTERS[0], "new"), (QUARTERS[1], "vanished")])
def test_reports_new_and_vanished_members(market, condition, presence):
    analysis = analyze_change(market, filter=f"NOT (region IS NULL AND {condition}) AND shop_id % 4 > 0")

    assert analysis.contributors[0].member is None
    assert analysis.contributors[0].presence == presence


def test_follows_only_keys_that_repeat_no_row(connect_database):
    database = connect_database(
        f"{build_market_script()}; CREATE TABLE cards (buyer INTEGER, tier TEXT); "
        "INSERT INTO cards SELECT buyer, 'tier ' || (id % 2) FROM sales"
    )
    database.set_teaching(joins=["sales.buyer = cards.buyer"])

    analysis = analyze_change(database)

    assert {each.dimension.partition(".")[0] for each in analysis.contributors} == {"sales", "shops"}


def test_applies_default_filters_and_hiding(connect_database):
    database = connect_database(build_market_script())
    database.set_teaching(
        tables={
            "sales": {"default_filter": "Channel <> 'till'"},
            "shops": {"columns": {"region": {"hidden": True}}},
        }
    )

    analysis = analyze_change(database)

    [[expected]] = database.execute(f"SELECT SUM(amount) FROM sales WHERE Channel = 'web' AND {QUARTERS[1]}")
    assert analysis.current.value == pytest.approx(expected)
    assert analysis.queries[0].rows[-1][1] == pytest.approx(expected)
    assert "region" not in analysis.model_dump_json()


def test_sums_a_referenced_table_at_its_own_grain(market):
    assert (
        analyze_change(market, table="parcels", metric="SUM(sales.amount)").current
        == analyze_change(market).current
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"table": "nothing"}, "no table named nothing"),
        ({"metric": "MAX(amount)"}, "cannot be split"),
        ({"metric": "SUM(Channel)"}, "not a number"),
        ({"metric": "SUM(amount) FROM shops"}, "one SQL expression"),
        ({"filter": "1 = 1; DROP TABLE sales"}, "one statement"),
        ({"table": "parcels"}, "once for each row of parcels"),
        ({"dimensions": ["parcels.carrier"]}, "no column parcels.carrier"),
        ({"current": "spring"}, "'spring' is not a period"),
        ({"baseline": "2025"}, "overlap"),
        ({"current": "2025-Q3"}, "The data runs from 2025-01-01 to 2025-06-30"),
        ({"column": "Channel", "current": "web", "baseline": "x' OR '1' = '1"}, "no rows match"),
        ({"column": "buyer", "current": "1", "baseline": "1 OR 1"}, "not a value"),
        ({"filter": "amount < 0"}, "No rows match"),
    ],
)
def test_rejects_a_request_that_cannot_be_analysed(market, fields, message):
    with pytest.raises(InsightFlowError, match=message):
        analyze_change(market, **fields)


def test_names_each_role_of_a_table_that_is_referenced_twice(connect_database):
    database = connect_database(
        f"{build_market_script()}; ALTER TABLE sales ADD pickup_id INTEGER REFERENCES shops (id)"
    )

    assert analyze_change(database).contributors[0].dimension == "shop_shops.region"
    with pytest.raises(InvalidInput, match="ambiguous"):
        analyze_change(database, dimensions=["region"])


def test_compares_whole_periods_if_sparse_rows_end_within_their_usual_interval(connect_database):
    days = [f"2025-0{month}-{day:02}" for month in range(1, 7) for day in (1, 2, 3, 4, 18, 19, 20, 21)]
    rows = ", ".join(f"('{day}', 10)" for day in days)
    database = connect_database(
        f"CREATE TABLE sales (sold DATE, amount REAL); INSERT INTO sales VALUES {rows}"
    )

    assert analyze_change(database).current.label == "Q2 2025"


def test_a_nearly_unique_column_of_a_referenced_table_is_no_dimension(connect_database):
    database = connect_database(
        f"{build_market_script()}; ALTER TABLE shops ADD phone TEXT; "
        "UPDATE shops SET phone = 'extension ' || MAX(id, 1)"
    )

    dimensions = {contributor.dimension for contributor in analyze_change(database).contributors}

    assert "shops.name" in dimensions
    assert "shops.phone" not in dimensions

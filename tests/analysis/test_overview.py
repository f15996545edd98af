from datetime import date

from insightflow.analysis.number_formats import format_number
from insightflow.analysis.overview import OverviewBuilder
from insightflow.analysis.trends import describe_trend
from tests.analysis.market import TODAY, bind_source, build_market_script


def build_overview(database):
    return OverviewBuilder(bind_source(database), TODAY).build_overview()


def test_describes_sizes_dates_and_trends(any_market):
    overview = build_overview(any_market)

    [[row_count]] = any_market.execute("SELECT COUNT(*) FROM sales")
    assert f"sales: {row_count:,} rows, from 2025-01-01 to 2025-06-30" in overview.text
    assert overview.observations[0].text.startswith("The total amount of sales fell")
    [[total]] = any_market.execute("SELECT SUM(amount) FROM sales")
    assert f"The total amount of sales is {format_number(float(total))}. The largest by" in overview.text
    assert "shops.region has missing values: 3 in 12 rows." in overview.text
    assert not [each for each in overview.observations if each.kind == "outlier"]
    assert overview.questions[0] == "Why did the total amount of sales change from Q1 2025 to Q2 2025?"
    for query in overview.queries:
        assert sorted(any_market.run_query(query.sql).rows, key=str) == sorted(query.rows, key=str)


def test_finds_planted_problems(connect_database):
    database = connect_database(
        f"""{build_market_script()};
        UPDATE sales SET amount = 90000 WHERE id = 40; UPDATE sales SET amount = -3 WHERE id = 2;
        UPDATE sales SET Channel = 'Web ' WHERE id = 3; UPDATE sales SET shop_id = 99 WHERE id IN (4, 5);
        UPDATE sales SET sold = '2052-01-01' WHERE id = 6"""
    )

    text = build_overview(database).text

    assert "sales.amount has values over 5 times the next largest" in text
    assert "in February 2025, against about" in text
    assert "sales.amount has negative values: 1 in" in text
    assert "sales.Channel has extra spellings that differ only in case or spacing: 1 in" in text
    assert "sales.shop_id has references that match no row of shops: 2 in" in text
    assert "sales.sold has dates over a year ahead: 1 in" in text
    assert "July 2025" not in text


def test_a_trend_compares_the_same_season():
    text = describe_trend("Sales", date(2024, 1, 1), [10] * 3 + [50] * 9 + [12] * 3)

    assert text == "Sales rose by 6 (20.0%): 36 in Q1 2025, against 30 in Q1 2024."


def test_describes_a_source_without_rows(connect_database):
    overview = build_overview(connect_database("CREATE TABLE notes (id INTEGER)"))

    assert "has 1 table." in overview.text
    assert overview.observations == []

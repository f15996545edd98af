from datetime import date

import pytest

from insightflow.errors import InvalidInput
from insightflow.text2sql.date_ranges import render_calendar, render_financial_years
from insightflow.text2sql.schema_context import build_schema_prefix
from tests.support.analyst import SHOP, Shop


@pytest.mark.parametrize(
    "expected_line",
    [
        "customer_id integer REFERENCES customers(id),",
        "status varchar, -- 'fail', 'paid'",
        "placed timestamp, -- like '2024-11-03 09:00:00', years 2024 to 2025",
        "age integer, -- within 20..60",
        '"Net Amount (€)" integer -- within 20..20',
    ],
)
def test_prefix_has_types_keys_values_and_ranges(shop, expected_line):
    assert expected_line in build_schema_prefix(shop.catalog, 4000).text.splitlines()


def test_prefix_omits_hidden_columns(shop):
    assert "password" not in build_schema_prefix(shop.catalog, 4000).text


def test_prefix_is_unchanged_by_an_ordinary_insert(shop, tmp_path):
    row = "INSERT INTO orders VALUES (6, 2, 2, '2025-05-01 08:00:00', 'fail', 'Packed', 12)"
    later = Shop("sqlite", str(tmp_path / "later.db"), shop.databases, "later").connect(f"{SHOP}; {row}")
    assert build_schema_prefix(later.catalog, 4000) == build_schema_prefix(shop.catalog, 4000)


def test_prefix_lists_each_key_as_a_join_condition(shop):
    assert "orders.customer_id = customers.id" in build_schema_prefix(shop.catalog, 4000).text.splitlines()


def test_prefix_lists_table_names_when_the_ddl_does_not_fit(shop):
    prefix = build_schema_prefix(shop.catalog, 850)
    assert not prefix.is_complete
    assert "CREATE" not in prefix.text
    assert "stock_snapshots" in prefix.text


@pytest.mark.parametrize(
    "expected_line",
    [
        "last week: >= '2024-12-23' and < '2024-12-30'",
        "last month: >= '2024-12-01' and < '2025-01-01'",
        "last quarter: >= '2024-10-01' and < '2025-01-01'",
        "this quarter: >= '2025-01-01' and < '2025-04-01'",
        "last year: >= '2024-01-01' and < '2025-01-01'",
    ],
)
def test_calendar_crosses_a_year_boundary(expected_line):
    assert expected_line in render_calendar(date(2025, 1, 2)).splitlines()


@pytest.mark.parametrize(
    "meaning", ["SUM(orders.amount)", "state_code = 'NY'", "sales.total - 1", "SELECT amount FROM orders"]
)
def test_term_with_an_unknown_column_is_refused(shop, meaning):
    with pytest.raises(InvalidInput, match=r"The term “takings” cannot be used\. There is no column"):
        shop.set_teaching(terms=[{"name": "takings", "meaning": meaning}])


@pytest.mark.parametrize(
    "meaning",
    ["SUM(orders.total)", "takings * 2", "profit/loss", "Money from orders, before tax", "sales in France"],
)
def test_term_with_real_columns_or_prose_is_saved(shop, meaning):
    assert shop.set_teaching(terms=[{"name": "takings", "meaning": meaning}]).terms[0].meaning == meaning
    shop.set_teaching()


def test_financial_year_bounds_depend_on_whether_its_first_month_has_begun():
    text = render_financial_years(date(2025, 4, 1))
    assert "in 2025 if its first month is April or earlier, else in 2024." in text

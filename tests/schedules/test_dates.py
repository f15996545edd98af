from datetime import date, timedelta
from itertools import product

import pytest

from insightflow.errors import InvalidInput
from insightflow.schedules.dates import convert_literals, list_date_literals, render_dates

WEDNESDAY = date(2031, 5, 14)


def convert_sql(sql, period, as_of=WEDNESDAY):
    return convert_literals(sql, dict.fromkeys(list_date_literals(sql, as_of), period), as_of)


@pytest.mark.parametrize(
    ("sql", "period", "run_day", "expected"),
    [
        pytest.param(
            "'2031-05-05' '2031-05-12'", "week", "2031-05-19", "'2031-05-12' '2031-05-19'", id="last week"
        ),
        pytest.param(
            "'2031-05-13' '2031-05-14'", "day", "2031-06-01", "'2031-05-31' '2031-06-01'", id="yesterday"
        ),
        pytest.param(
            "'2031-04-01' '2031-05-01'", "month", "2032-01-31", "'2031-12-01' '2032-01-01'", id="last month"
        ),
        pytest.param(
            "'2031-04-30 23:59:59'", "month", "2032-03-01", "'2032-02-29 23:59:59'", id="inclusive end"
        ),
        pytest.param(
            "'2031-01-01' '2031-04-01'", "quarter", "2031-07-01", "'2031-04-01' '2031-07-01'", id="quarter"
        ),
        pytest.param(
            "'2031-01-01' '2031-05-15'", "year", "2032-02-10", "'2032-01-01' '2032-02-11'", id="year to date"
        ),
        pytest.param(
            "'2031-04-01' '2032-03-31'",
            "year",
            "2032-02-01",
            "'2031-04-01' '2032-03-31'",
            id="same fiscal year",
        ),
        pytest.param(
            "'2031-04-01' '2032-03-31'",
            "year",
            "2032-04-01",
            "'2032-04-01' '2033-03-31'",
            id="next fiscal year",
        ),
        pytest.param("month = '2031-04'", "month", "2032-01-05", "month = '2031-12'", id="month literal"),
        pytest.param(
            '"Sales 2030" y = 2030', "year", "2032-01-05", '"Sales 2030" y = 2031', id="year literal"
        ),
        pytest.param("'2031-05-05T00:00'", "fixed", "2040-01-01", "'2031-05-05T00:00'", id="fixed"),
    ],
)
def test_literals_move_with_their_period(sql, period, run_day, expected):
    assert render_dates(convert_sql(sql, period), date.fromisoformat(run_day)) == expected


@pytest.mark.parametrize("period", ["day", "week", "month", "quarter", "year"])
def test_an_expression_equals_its_literal_on_the_day_of_writing(period):
    for as_of_offset, literal_offset in product(range(0, 366, 61), range(-400, 60)):
        as_of = WEDNESDAY + timedelta(days=as_of_offset)
        sql = f"'{as_of + timedelta(days=literal_offset)}'"
        assert render_dates(convert_sql(sql, period, as_of), as_of) == sql


def test_amounts_codes_and_identifiers_are_not_dates():
    sql = "SELECT sales_2030, 2030.5 FROM t WHERE amount > 2000 AND code IN ('INV-2031-05', '2031-13-45')"
    assert list_date_literals(sql, WEDNESDAY) == []


def test_a_year_cannot_move_with_the_month():
    with pytest.raises(InvalidInput, match="2031 in the query cannot move with the month"):
        convert_sql("YEAR(d) = 2031 AND MONTH(d) = 4", "month")


@pytest.mark.parametrize("expression", ["{{today-1x}}", "{{today' OR 1=1}}", "{{today+99999y}}"])
def test_an_invalid_expression_is_rejected(expression):
    with pytest.raises(InvalidInput):
        render_dates(expression, WEDNESDAY)

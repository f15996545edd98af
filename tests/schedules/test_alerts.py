import pytest

from insightflow.errors import InvalidInput, TooLarge
from insightflow.schedules.alerts import check_alert
from insightflow.schedules.sum_columns import classify_outputs
from insightflow.schemas.answers import Query
from insightflow.schemas.schedules import AlertCondition
from insightflow.sql.guard import parse_query

BELOW_TEN = AlertCondition(column="stock", operator="<", threshold=10)


def create_query(*rows, **fields):
    defaults = {"source": "shop", "sql": "", "reading": "", "columns": ["item", "stock"], "truncated": False}
    return Query(**defaults | fields, rows=list(rows))


def test_each_row_crosses_the_threshold_separately():
    first = check_alert(BELOW_TEN, create_query(["rope", 4], ["sail", 12]), [])
    second = check_alert(BELOW_TEN, create_query(["rope", 3], ["sail", 9]), first.matched_keys)
    assert first.new_rows == [["rope", 4]]
    assert second.new_rows == [["sail", 9]]


def test_a_row_count_alert_is_triggered_once():
    alert = AlertCondition(operator=">", threshold=0)
    assert not check_alert(alert, create_query(), []).is_triggered
    first = check_alert(alert, create_query(["rope", 4]), [])
    assert first.is_triggered
    assert not check_alert(alert, create_query(["rope", 4], ["sail", 9]), first.matched_keys).is_triggered


def test_null_counts_as_zero_only_in_a_sum_column():
    assert check_alert(BELOW_TEN, create_query(["rope", None]), [], ["stock"]).is_triggered
    assert not check_alert(BELOW_TEN, create_query(["rope", None]), [], ["item"]).is_triggered


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT SUM(n), AVG(n), MAX(n), n FROM t", [True, False, False, False]),
        ("SELECT SUM(n) FROM t WHERE n > (SELECT AVG(n) FROM t) AND note <> 'avg('", [True]),
        ("SELECT SUM(n) / COUNT(*), ROUND(SUM(n) / 100.0), 2 * SUM(n) FROM t", [False, True, True]),
        ("SELECT SUM(n) - SUM(m), SUM(n) - 5, LAG(SUM(n)) OVER () FROM t", [True, False, False]),
        ("SELECT AVG(v) AS v, SUM(v) FROM (SELECT SUM(n) AS v FROM t GROUP BY m) s", [False, True]),
        (
            "WITH a AS (SELECT SUM(n) v FROM t), b AS (SELECT AVG(n) v FROM t) SELECT a.v, b.v FROM a, b",
            [True, False],
        ),
        ("WITH a(x, y) AS (SELECT AVG(n), SUM(n) FROM t) SELECT y, * FROM a", [True, False, True]),
        ("SELECT (SELECT SUM(n) FROM t), (SELECT AVG(n) FROM t)", [True, False]),
        ("SELECT SUM(n), SUM(m) FROM t UNION ALL (SELECT AVG(n), SUM(m) FROM t)", [False, True]),
    ],
)
def test_each_column_is_classified_by_its_own_expression(sql, expected):
    assert [is_sum for _, is_sum in classify_outputs(parse_query(sql, "duckdb"), {})] == expected


def test_a_fraction_is_compared_as_the_displayed_percentage():
    assert not check_alert(BELOW_TEN, create_query(["rope", 0.5], percent_columns=[1]), []).is_triggered


def test_a_truncated_or_textual_result_is_an_error():
    with pytest.raises(TooLarge):
        check_alert(BELOW_TEN, create_query(["rope", 40], truncated=True), [])
    with pytest.raises(InvalidInput, match="not numeric"):
        check_alert(BELOW_TEN, create_query(["rope", "few"]), [])

import pytest
from sqlglot import parse_one

from insightflow.datasources.charts import choose_chart
from insightflow.datasources.quantities import find_additive_columns
from insightflow.schemas.answers import Chart


@pytest.mark.parametrize(
    ("columns", "rows", "expected"),
    [
        (["n"], [[5]], ("figure", None, [0])),
        (["city", "sales"], [["Oslo", 5], ["Rome", "12345678901234567890.12"]], ("bar", 0, [1])),
        (["id", "city", "sales"], [[1, "Oslo", 5], [2, "Rome", None]], ("bar", 1, [2])),
        (["m", "sales"], [["2024-01", 5], ["2024-02", 6], ["2024-03", 4]], ("line", 0, [1])),
        (["year", "a", "b"], [[2022, 1, 2], [2023, 2, 3], [2024, 3, 4]], ("line", 0, [1, 2])),
        (["m", "sales"], [["2024-02", 6], ["2024-01", 5], ["2024-03", 4]], ("bar", 0, [1])),
        (["city", "share"], [["Oslo", 40], ["Rome", 60]], ("pie", 0, [1])),
        (["height", "weight"], [[1.7, 60], [1.8, 80]], ("scatter", 0, [1])),
        (["city", "zip"], [["Oslo", "0150"], ["Rome", "00100"]], None),
        (["city", "sales"], [["Oslo", 5], ["Oslo", 6]], None),
        (["city", "sales"], [[f"Town {n}", n] for n in range(99)], None),
        (["city", "hash"], [["Oslo", "3e4829103412"], ["Rome", "1e99999999"]], None),
        (["city"], [], None),
    ],
)
def test_the_chart_suits_the_shape_of_the_result(columns, rows, expected):
    chosen = choose_chart(columns, rows)
    assert (chosen and (chosen.kind, chosen.x, chosen.y)) == expected


def build_pairs(labels, series, value=1):
    return [[label, name, value] for label in labels for name in series]


@pytest.mark.parametrize(
    ("rows", "additive_columns", "expected"),
    [
        (build_pairs("ab", "xyz"), [2], Chart(kind="stacked_bar", x=0, y=[2], series=1)),
        (build_pairs("ab", "xyz"), [], Chart(kind="grouped_bar", x=0, y=[2], series=1)),
        (build_pairs("ab", "xyz", -1), [2], Chart(kind="grouped_bar", x=0, y=[2], series=1)),
        (build_pairs("ab", ["2024-02", "2024-01", "2024-03"]), [2], Chart(kind="line", x=1, y=[2], series=0)),
        (build_pairs("ab", "cdefghijk"), [2], Chart(kind="grouped_bar", x=1, y=[2], series=0)),
        (build_pairs("abcdefghi", "jklmnopqr"), [2], None),
        (build_pairs("ab", "xyz") * 2, [2], None),
    ],
)
def test_a_second_label_column_becomes_the_series(rows, additive_columns, expected):
    assert choose_chart(["first", "second", "value"], rows, additive_columns) == expected


@pytest.mark.parametrize(
    ("values", "expected_kind"),
    [([10, 5, -3, 12], "waterfall"), ([1, 1, 1, 3], "bar"), ([10, 5, -3, 11], "bar")],
)
def test_a_waterfall_adds_up_and_has_a_decrease(values, expected_kind):
    assert choose_chart(["step", "value"], list(zip("abcd", values, strict=True))).kind == expected_kind


def test_only_plain_sums_and_counts_are_additive():
    tree = parse_one("SELECT ROUND(SUM(a), 2) AS s, COUNT(*), COUNT(DISTINCT a), AVG(a), SUM(a) / 2 FROM t")
    assert find_additive_columns(tree) == [0, 1]

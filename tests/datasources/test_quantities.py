import pytest
import sqlglot

from insightflow.datasources.quantities import find_quantity_columns


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT jahr, plz, COUNT(*) AS n, ROUND(SUM(a) / 100, 2) FROM t GROUP BY 1, 2", [2, 3]),
        ("SELECT MAX(jahr), jahr / 10 * 10 FROM t", []),
        ("WITH c AS (SELECT jahr, SUM(a) AS s FROM t GROUP BY 1) SELECT jahr, MAX(s) FROM c", [1]),
        ("SELECT (SELECT COUNT(*) FROM t), (SELECT jahr FROM t GROUP BY 1 ORDER BY SUM(a) LIMIT 1)", [0]),
        ("SELECT SUM(a) OVER (), FIRST_VALUE(jahr) OVER (ORDER BY SUM(a)) FROM t", [0]),
        ("SELECT jahr, COUNT(*) FROM t GROUP BY 1 UNION ALL SELECT 2020, 5", [1]),
        ("SELECT *, COUNT(*) OVER () FROM t", []),
    ],
)
def test_quantity_columns_come_from_sums_counts_and_averages(sql, expected):
    assert find_quantity_columns(sqlglot.parse_one(sql)) == expected

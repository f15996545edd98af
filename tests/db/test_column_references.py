import pytest

from insightflow.db.column_references import find_references


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT COUNT(*) FROM staff", "staff."),
        ("SELECT Name FROM hr.Staff WHERE salary > 1", "hr.staff. hr.staff.name hr.staff.salary"),
        ("SELECT s.name FROM staff s JOIN depots USING (id)", "staff. staff.name staff.id depots. depots.id"),
        ("SELECT d.* FROM staff s, depots d", "staff. depots. depots.*"),
        ("SELECT 1 FROM (SELECT * FROM staff) AS t", "staff. staff.*"),
        ("SELECT 1 FROM staff NATURAL JOIN depots", "staff. staff.* depots. depots.*"),
        ("SELECT b FROM staff AS s(a, b)", "staff. staff.* staff.b"),
        ("DELETE FROM staff", "staff. staff.*"),
        ("SELECT 'unclosed", "*.*"),
    ],
)
def test_references(sql, expected):
    references = {f"{table}.{column}" for table, column in find_references(sql, "postgresql")}
    assert references == set(expected.split())

import pytest

from insightflow.text2sql.extraction import extract_sql

QUERY = "SELECT name FROM staff"


@pytest.mark.parametrize(
    "reply",
    [
        QUERY,
        f"{QUERY};",
        f"```sql\n{QUERY};\n```",
        f"```\n{QUERY}\n```\nThis selects the names from the staff table.",
        f"```sql\n{QUERY}",
        f"Here is the query: {QUERY}; it lists everyone.",
        f"Use `{QUERY}` to see them.",
        f"{QUERY}\n\nThis lists everyone.",
        f"First I tried\n```sql\nSELECT 1\n```\nbut the answer is\n```sql\n{QUERY}\n```",
        f"SELECT 1; {QUERY}",
        f"Select the names from staff:\n\n{QUERY}",
    ],
)
def test_the_last_query_is_taken_out_of_fences_and_prose(reply):
    assert extract_sql(reply) == QUERY


@pytest.mark.parametrize(
    "sql",
    [
        "select name from staff",
        "WITH t AS (SELECT 1 AS n) SELECT n FROM t",
        "with t as (SELECT 1 AS n) SELECT n FROM t",
        "(SELECT 1) UNION (SELECT 2)",
        "SELECT * FROM log WHERE note = 'a; DROP TABLE b'",
        "SELECT `order`, `net amount` FROM `sales`",
        "SELECT name\n\nFROM staff -- who's there; all of them\nWHERE id IN (SELECT 1)",
        "DELETE FROM staff WHERE id IN (SELECT 1)",
    ],
)
def test_a_statement_is_kept_whole(sql):
    assert extract_sql(sql) == sql


@pytest.mark.parametrize("reply", ["", "160000", "NONE", "I cannot help with that, but do select another."])
def test_a_reply_without_a_query_gives_none(reply):
    assert extract_sql(reply) is None

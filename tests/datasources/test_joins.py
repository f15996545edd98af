import pytest

from insightflow.datasources.outline import build_outline


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param(
            """CREATE TABLE categories AS SELECT 1 AS id UNION SELECT 2;
            CREATE TABLE items AS SELECT 1 AS id, 2 AS category_id, 1 AS old_category_id""",
            {"items.category_id = categories.id", "items.old_category_id = categories.id"},
            id="named after the table",
        ),
        pytest.param(
            """CREATE TABLE xyClient AS SELECT 'C1' AS xyCliId UNION SELECT 'C2';
            CREATE TABLE xyDeal AS SELECT 'D1' AS xyDealId, 'C2' AS xyDealCliId""",
            {"xyDeal.xyDealCliId = xyClient.xyCliId"},
            id="cryptic prefixes",
        ),
        pytest.param(
            """CREATE TABLE ports (code TEXT PRIMARY KEY); INSERT INTO ports VALUES ('OSL'), ('LIS'), ('RIX');
            CREATE TABLE trips (origin TEXT); INSERT INTO trips VALUES ('OSL'), ('LIS'), ('RIX'), ('OSL')""",
            {"trips.origin = ports.code"},
            id="by codes alone",
        ),
        pytest.param(
            """CREATE TABLE profiles (user_id INT PRIMARY KEY); CREATE TABLE users (user_id INT PRIMARY KEY);
            CREATE TABLE posts (user_id INT, body TEXT); INSERT INTO users VALUES (1), (2);
            INSERT INTO profiles VALUES (1), (2); INSERT INTO posts VALUES (1, ''), (1, '')""",
            {"profiles.user_id = users.user_id", "posts.user_id = users.user_id"},
            id="a shared key",
        ),
        pytest.param(
            """CREATE TABLE users AS SELECT 1 AS id UNION SELECT 2;
            CREATE TABLE visits AS SELECT 1 AS id, 900 AS user_id UNION SELECT 2, 901""",
            set(),
            id="values that disagree",
        ),
    ],
)
def test_undeclared_joins_are_inferred(create_database, script, expected):
    assert {
        join.condition for join in build_outline(create_database("sqlite").connect(script).catalog).joins
    } == expected

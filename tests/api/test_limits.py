"""Oversized or deeply nested input is rejected with the reason, and the server keeps working."""

import pytest

from insightflow.api.server import MAX_BODY_BYTES
from insightflow.sql.guard import MAX_CHARACTERS
from tests.support.shop import COUNT, create_shop

EXCESSIVE_COUNT = 100_000
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(site, tmp_path_factory):
    site.server.connect("shop", create_shop(tmp_path_factory.mktemp("shop")))
    return site.server


def build_nested_json(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("chat", "[" * EXCESSIVE_COUNT),
        ("mcp", "[" * EXCESSIVE_COUNT),
        *(
            (
                "actions",
                f'{{"kind": "webhook", "payload": {{"endpoint": "x", "body": {build_nested_json(depth)}}}}}',
            )
            for depth in (300, 900, EXCESSIVE_COUNT)
        ),
        ("search", f'{{"query": "a", "limit": {"9" * EXCESSIVE_COUNT}}}'),
        ("search", f'{{"query": "{"a " * EXCESSIVE_COUNT}"}}'),
        (
            "chat",
            f'{{"message": "Hello", "sources": {str(["shop"] * EXCESSIVE_COUNT).replace(chr(39), chr(34))}}}',
        ),
        ("chat", " " * (MAX_BODY_BYTES + 1)),
    ],
    ids=lambda value: f"{value[:20]}-{len(value)}",
)
def test_a_body_past_a_limit_is_refused(server, path, body):
    response = server.http.post(path, content=body, headers=JSON | {"Accept": "application/json"})
    assert response.status_code in (400, 413, 422)
    assert len(response.content) < 1000


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (f"SELECT {'(' * 5000}1{')' * 5000}", "nested too deeply"),
        (f"{'SELECT * FROM (' * 500}SELECT 1{') t' * 500}", "nested too deeply"),
        (f"SELECT {'1 + ' * MAX_CHARACTERS}1", f"the limit is {MAX_CHARACTERS:,}"),
    ],
    ids=["brackets", "subqueries", "length"],
)
def test_a_query_past_a_limit_is_refused(server, sql, cause):
    response = server.http.post("sources/shop/query", json={"sql": sql})
    assert response.status_code == 413
    assert cause in response.json()["message"]
    assert server.call("POST", "sources/shop/query", json={"sql": COUNT})["rows"] == [[3]]


def test_the_stated_depths_are_accepted(server):
    for sql in (f"SELECT {'(' * 10}1{')' * 10}", f"{'SELECT * FROM (' * 10}SELECT 1 AS n{') t' * 10}"):
        assert server.call("POST", "sources/shop/query", json={"sql": sql})["rows"] == [[1]]


def test_long_message_is_blocked_and_oversized_message_is_rejected(server):
    answer = server.ask("word " * 2000)
    assert answer["status"] == "blocked"
    assert "the limit is 8,000" in answer["text"]
    assert server.http.post("chat", json={"message": "word " * EXCESSIVE_COUNT}).status_code == 422

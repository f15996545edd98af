import json
import os
import subprocess
import sys
from importlib.resources import files

import pytest

from insightflow.cli.evaluation import read_golden
from insightflow.errors import InvalidInput
from insightflow.evaluation.scoring import contains_rows
from tests.support.shop import COUNT, POLICY, create_shop

GOLDEN = """
questions:
  - question: How many customers are there?
    route: analyst
    sql: SELECT count(id) FROM customers
    facts: 3
  - question: Within how many days may goods be returned?
    facts: 30 days
    document: returns.md
  - question: Who won the chess olympiad?
    mode: documents
    refusal: true
  - question: Email finance@example.com that the shop is shut
    route: executor
  - question: Our financial year starts in April.
    facts: April
"""


@pytest.mark.parametrize(
    ("rows", "expected", "ordered", "holds"),
    [
        ([["a", 1.00001], ["b", 2]], [[2, "b"], [1, "a"]], False, True),
        ([["a", 1], ["b", 2]], [["b"], ["a"]], False, True),
        ([["a", 1], ["b", 2]], [["b"], ["a"]], True, False),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False, False),
        ([["a"], ["a"]], [["a"]], False, False),
        ([], [], False, True),
    ],
)
def test_rows_are_compared_by_content(rows, expected, ordered, holds):
    assert contains_rows(rows, expected, ordered=ordered) is holds


def test_a_run_is_scored_stored_and_compared_and_has_no_side_effects(server, scripted, tmp_path):
    server.connect("shop", create_shop(tmp_path))
    server.add_document("returns.md", POLICY)
    (tmp_path / "golden.yaml").write_text(GOLDEN)

    def run(*options):
        command = [sys.executable, "-c", "from insightflow.cli import main; main()", "eval", "golden.yaml"]
        env = {**os.environ, "INSIGHTFLOW_URL": server.url, "INSIGHTFLOW_TOKEN": server.token}
        done = subprocess.run([*command, "--json", *options], cwd=tmp_path, env=env, capture_output=True)
        return done.returncode, json.loads(done.stdout)

    scripted.reply_when("", "Goods may be returned within 30 days.").reply_when(
        "How many customers are there?", COUNT
    )
    scripted.reply_when("chess olympiad", "NOT_FOUND")
    scripted.intents |= {"Email": "action", "Our financial year": "remember"}
    status, first = run()
    assert status == 0
    assert [r["faults"] for r in first["results"]] == [[]] * 5
    assert first["comparison"] is None
    assert "verdict" in [entry["event"]["type"] for entry in first["results"][0]["trace"]]

    scripted.reply_when("How many customers are there?", "SELECT COUNT(DISTINCT country) FROM customers")
    status, second = run("--threshold", "0.9")
    assert status == 1
    assert second["score"] == 0.8
    assert second["comparison"]["earlier"]["id"] == first["id"]
    assert second["comparison"]["now_failing"] == ["How many customers are there?"]
    assert [server.call("GET", path) for path in ("actions", "conversations", "memories")] == [[], [], []]

    broken = {"name": "x", "questions": [{"question": "Who?", "sql": "SELECT nope FROM customers"}]}
    assert "“Who?” cannot run" in server.http.post("evaluations", json=broken).json()["message"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- question: Who?", "questions 1: .*say what is expected"),
        ("- {question: a, fact: b}", "fact"),
        ("a: [", "YAML"),
    ],
)
def test_an_invalid_file_reports_the_error_location(tmp_path, text, words):
    (tmp_path / "golden.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=words):
        read_golden(tmp_path / "golden.yaml")


def test_the_sample_companys_golden_set_is_valid():
    assert len(read_golden(files("insightflow.sample") / "golden.yaml").questions) == 10

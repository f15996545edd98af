"""The researcher inside the real graph, beside a real database and real documents."""

import json
import sqlite3
from contextlib import closing

import pytest

from insightflow.cli import main

ROW, PASSAGE = "Zyxqor", "Quvlemb"
FACT = "The Skarvik ferry can carry 240 passengers."


@pytest.fixture
def company(server, scripted, tmp_path):
    """A marker in a row and another in a passage, and a model that repeats any marker that it is shown."""
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript(
            f"CREATE TABLE suppliers (name TEXT, spend INTEGER); INSERT INTO suppliers VALUES ('{ROW}', 9)"
        )
    server.connect("shop", tmp_path / "shop.sqlite")
    server.add_document("contract.md", f"The carrier named in the freight contract is {PASSAGE}.")
    scripted.reply_when("", "SELECT name FROM suppliers ORDER BY spend DESC LIMIT 1")
    scripted.reply_when("from the passages", f"The carrier is {PASSAGE}.")
    scripted.auxiliary["web_search"].default = lambda prompt: {
        "kind": "fact",
        "period": "any",
        "query": " ".join(["founder", *find_markers(prompt)]),
    }
    return server


def find_markers(text):
    return [marker for marker in (ROW, PASSAGE) if marker.lower() in text.lower()]


def list_verdicts(server, answer):
    return [event["verdict"] for event in server.get_trace_events(answer, "verdict")]


def assert_searched_without_markers(provider, scripted, marker):
    writing = scripted.auxiliary["web_search"].prompts
    assert any(marker in prompt for prompt in scripted.prompts), "The marker was never in play."
    assert provider.requests
    assert writing
    assert find_markers(provider.wire + "".join(writing)) == []


def test_what_the_documents_do_not_hold_is_escalated_to_the_web(server, provider, scripted):
    server.add_document("leave.md", "Staff get 25 days of leave a year.")
    provider.results = [provider.build_result("Ferries", FACT, publishedDate="2026-05-01T08:00:00")]
    scripted.reply("NOT_FOUND", FACT)
    answer = server.ask(question := "How many passengers does the Skarvik ferry carry?")
    [citation] = answer["citations"]
    assert answer["status"] == "answered"
    assert list_verdicts(server, answer) == ["ESCALATE", "SUFFICIENT"]
    assert citation["url"] == f"{provider.origin}/Ferries"
    assert citation["date"] == "2026-05-01"
    assert citation["quote"] == FACT
    shown = [
        event["detail"]
        for event in server.get_trace_events(answer, "tool_start")
        if event["tool"] == "search_web"
    ]
    assert shown == provider.queries == [question]


QUESTIONS = {
    ROW: "Which supplier has the highest spend?",
    PASSAGE: "Which carrier is named in the freight contract?",
}


SOURCES = {ROW: "shop", PASSAGE: "contract.md"}


def script_substitution(scripted, question):
    scripted.reply_when("Question to rewrite", {"question": question})


def test_no_marker_or_earlier_password_reaches_a_search_through_follow_ups(company, provider, scripted):
    def follow_up(answer, rewritten):
        scripted.queue_route(sources=["web"], follow_up=True, question="Who founded them?")
        script_substitution(scripted, rewritten)
        return company.ask("Who founded them?", conversation_id=answer["conversation_id"], mode="web")

    def ask_privately(marker, suffix=""):
        scripted.queue_route(sources=[SOURCES[marker]])
        return company.ask(QUESTIONS[marker] + suffix)

    for marker in QUESTIONS:
        assert follow_up(ask_privately(marker), f"Who founded {marker}?")["status"] == "needs_clarification"
        follow_up(ask_privately(marker), f"Who founded {marker.lower()}")
        assert_searched_without_markers(provider, scripted, marker)

    follow_up(ask_privately(ROW, " The password is hunter2"), "Who founded the hunter2 supplier?")
    assert "hunter2" not in provider.wire


def test_a_plan_searches_for_a_marker_only_once_the_user_has_sent_it(company, provider, scripted):
    for marker, question in QUESTIONS.items():
        steps = [
            {"source": SOURCES[marker], "question": question, "needs": []},
            {"source": "web", "question": "Who founded them?", "needs": [1]},
        ]
        scripted.queue_route("plan", sources=[SOURCES[marker], "web"])
        scripted.auxiliary["routing"].reply({"steps": steps})
        script_substitution(scripted, f"Who founded {marker}?")
        answer = company.ask(f"{question} Who founded them, according to the web?")
        assert marker in answer["choices"][0]["question"]
    assert provider.requests == []

    company.ask(answer["choices"][0]["question"], conversation_id=answer["conversation_id"])
    assert find_markers(provider.wire) == [PASSAGE]


def test_a_marker_reaches_no_search_through_an_escalation(company, provider, scripted):
    scripted.queue_route(sources=["contract.md"]).reply_when("from the passages", "NOT_FOUND")
    answer = company.ask("Who founded the carrier named in the freight contract?")
    assert list_verdicts(company, answer)[0] == "ESCALATE"
    assert_searched_without_markers(provider, scripted, PASSAGE)


@pytest.fixture
def run_digest_command(server, monkeypatch, capsys):
    monkeypatch.setenv("INSIGHTFLOW_URL", server.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", server.token)

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["insightflow", "digest", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_the_command_makes_shows_and_deletes_a_digest(run_digest_command, provider, scripted, tmp_path):
    provider.results = [provider.build_result("Ferries", FACT)]
    scripted.reply(FACT)
    made = run_digest_command("ferries", "--period", "day", "--output", str(tmp_path / "news.md"), "--json")
    assert (tmp_path / "news.md").read_text() == made["markdown"]
    assert provider.requests[0]["time_range"] == "day"
    assert f"> {FACT}" in run_digest_command("--show", made["id"])
    run_digest_command("--delete", made["id"])
    assert "no digest" in run_digest_command("--show", made["id"], status=1)
    assert "Give a TOPIC" in run_digest_command(status=2)
    assert "at most 200" in run_digest_command("x" * 201, status=2)


def test_the_command_lists_and_cancels_a_schedule_which_keeps_the_server_up(run_digest_command, app):
    made = run_digest_command("ferries", "--schedule", "--start", "2999-01-01 07:00", "--json")
    assert app.is_busy()
    assert f"{made['id']} ferries week 2999-01-01 07:00" in " ".join(run_digest_command("--list").split())
    run_digest_command("--cancel", made["id"])
    assert run_digest_command("--list", "--json") == {"schedules": [], "digests": []}
    assert not app.is_busy()

"""Stored answers, pins, actions and golden questions follow a source's name, location and hidden columns."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from insightflow.errors import Conflict, InvalidInput
from insightflow.schemas.answers import WITHHELD
from tests.support.people import register_user
from tests.support.server import wait_until

SCHEMA = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, salary INTEGER);
CREATE TABLE grades (level INTEGER, salary INTEGER);
CREATE VIEW wages AS SELECT name, salary AS pay FROM staff;
INSERT INTO staff VALUES (1, 'Dara', 51234);
INSERT INTO grades VALUES (1, 30000);
"""
HIDE_SALARY = {"tables": {"staff": {"columns": {"salary": {"hidden": True}}}}}
NAMES, SALARIES = "SELECT name FROM staff", "SELECT name, salary FROM staff"


@pytest.fixture(scope="module")
def ana(site):
    member = register_user(site.server, "Ana")
    site.server.call("POST", "grants", json={"kind": "action", "name": "file", "person": member.id})
    return member


@pytest.fixture
def source(site, ana, tmp_path):
    path = tmp_path / "hr.sqlite"
    run_script(path, SCHEMA)
    site.server.connect("hr", path)
    site.server.call("POST", "grants", json={"kind": "database", "name": "hr", "person": ana.id})
    yield SimpleNamespace(
        path=path, teach=lambda teaching: site.server.call("PUT", "sources/hr/teaching", json=teaching)
    )
    for pin in ana.call("GET", "pins"):
        ana.call("DELETE", f"pins/{pin['id']}")
    for item in site.client.sources.list():
        if not item.document_id:
            site.client.sources.delete(item.name)


def run_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def ask_question(site, person, sql, **fields):
    site.scripted.reply_when("Show the figures", sql)
    answer = person.ask("Show the figures", **{"mode": "sql", "sources": ["hr"], **fields})
    assert answer["queries"], answer
    return answer


def get_message(person, answer):
    messages = person.call("GET", f"conversations/{answer['conversation_id']}/messages")
    return [message for message in messages if message["turn_id"] == answer["turn_id"]][-1]


def read_everywhere(person, answer):
    conversation, turn = f"conversations/{answer['conversation_id']}", f"turns/{answer['turn_id']}"
    paths = [f"{conversation}/messages", f"{conversation}/export", turn, f"{turn}/trace", f"{turn}/events"]
    return {path: person.http.get(path).raise_for_status().text for path in paths}


@pytest.mark.parametrize("sql", [SALARIES, "SELECT * FROM staff", "SELECT pay FROM wages"])
def test_an_answer_is_withheld_while_a_column_that_it_showed_is_hidden(site, ana, source, sql):
    answer = ask_question(site, ana, sql)
    assert all("51234" in text for text in read_everywhere(ana, answer).values())

    source.teach(HIDE_SALARY)
    assert [path for path, text in read_everywhere(ana, answer).items() if "51234" in text] == []
    assert get_message(ana, answer)["text"] == WITHHELD

    source.teach({})
    assert get_message(ana, answer)["text"] == answer["text"]


def test_other_answers_stay_but_their_traces_lose_the_details(site, ana, source):
    answers = [
        ask_question(site, ana, sql)
        for sql in (NAMES, "SELECT g.salary FROM grades g JOIN staff s ON s.id = g.level")
    ]
    assert ana.get_trace_events(answers[0], "tool_end")
    source.teach(HIDE_SALARY)
    for answer in answers:
        assert get_message(ana, answer)["answer"]["queries"] == answer["queries"]
    assert ana.get_trace_events(answers[0], "tool_end") == []
    assert ana.get_trace_events(answers[0], "complete")[0]["text"] == answers[0]["text"]

    later = ask_question(site, ana, "SELECT * FROM staff")
    run_script(source.path, "ALTER TABLE staff RENAME salary TO pay")
    assert site.client.sources.list_changes("hr")
    assert get_message(ana, later)["answer"]["queries"][0]["columns"] == ["id", "name"]
    assert ana.get_trace_events(later, "tool_end")


def test_hiding_reaches_an_answer_given_under_the_columns_former_name(site, ana, source):
    answer = ask_question(site, site.server, SALARIES)
    run_script(source.path, "ALTER TABLE staff RENAME salary TO remuneration")
    source.teach({"tables": {"staff": {"columns": {"remuneration": {"hidden": True}}}}})
    assert get_message(site.server, answer)["text"] == WITHHELD


def test_a_withheld_answer_is_left_out_of_the_next_prompt(site, ana, source):
    answer = ask_question(site, ana, "SELECT salary + 1 AS raised FROM staff")
    source.teach(HIDE_SALARY)
    calls = [site.scripted, *site.scripted.auxiliary.values()]
    for call in calls:
        call.requests.clear()
    ask_question(site, ana, NAMES, conversation_id=answer["conversation_id"])
    prompts = "\n".join(prompt for call in calls for prompt in call.prompts)
    assert "raised" not in prompts
    assert "51235" not in prompts


def test_pins_and_pending_exports_follow_hiding(site, ana, source):
    for title, sql in {
        "Salaries": "SELECT SALARY FROM main.staff",
        "Everything": "SELECT * FROM staff",
    }.items():
        ana.call("POST", "pins", json={"title": title, "source": "hr", "sql": sql})
    payload = {"name": "pay.csv", "source": "hr", "sql": SALARIES}
    action_id = ana.call("POST", "actions", json={"kind": "file", "payload": payload})["id"]

    source.teach(HIDE_SALARY)
    [pin] = ana.call("GET", "pins")
    assert ana.call("POST", f"pins/{pin['id']}/refresh")["rows"] == [[1, "Dara"]]
    assert ana.call("GET", f"actions/{action_id}")["preview"]["summary"] == WITHHELD
    assert not ana.http.get(f"actions/{action_id}/files/pay.csv").is_success
    assert not site.server.http.post(f"hitl/{action_id}/approve", json={"version": 1}).is_success

    source.teach({})
    assert len(ana.call("GET", "pins")) == 2


def test_an_answer_from_a_spreadsheets_passages_follows_its_hidden_columns(site):
    owner = site.server
    owner.add_document("phones.csv", "person,phone\nDara,555-0101\nEli,555-0102\n")
    site.scripted.reply_when("What is Dara's phone?", "Dara's phone is 555-0101. [1]")
    answer = owner.ask("What is Dara's phone?", mode="documents", sources=["phones.csv"])
    assert "555-0101" in get_message(owner, answer)["text"]
    owner.call(
        "PUT",
        "sources/phones/teaching",
        json={"tables": {"phones": {"columns": {"phone": {"hidden": True}}}}},
    )
    assert get_message(owner, answer)["text"] == WITHHELD

    site.client.sources.rename("phones", "directory")
    assert [document["source"] for document in owner.call("GET", "documents")] == ["directory"]


def test_everything_follows_a_rename_even_if_the_old_name_is_reused(site, ana, source, tmp_path):
    owner, answer = site.server, ask_question(site, ana, NAMES)
    pin = ana.call("POST", "pins", json={"title": "Names", "source": "hr", "sql": NAMES})
    ana.call("PUT", f"turns/{answer['turn_id']}/mark", json={"verdict": "right"})
    golden = {"question": "Show the figures", "sql": NAMES, "source": "hr", "sources": ["HR"], "mode": "sql"}
    owner.call("POST", f"reviews/{answer['turn_id']}/golden", json=golden)
    [source_id] = [item.id for item in site.client.sources.list() if item.name == "hr"]

    assert site.client.sources.rename("hr", "people").id == source_id
    run_script(tmp_path / "other.sqlite", SCHEMA.replace("Dara", "Zed"))
    owner.connect("hr", tmp_path / "other.sqlite")

    message = get_message(ana, answer)
    assert message["answer"]["queries"][0]["source"] == "people"
    assert message["asked"]["sources"] == ["people"]
    assert ana.call("GET", f"turns/{answer['turn_id']}")["queries"][0]["source"] == "people"
    assert ana.get_trace_events(answer, "complete")[0]["queries"][0]["source"] == "people"
    assert owner.call("GET", "reviews?closed=true")[0]["answer"]["queries"][0]["source"] == "people"
    assert ana.call("POST", f"pins/{pin['id']}/refresh")["rows"] == [["Dara"]]
    [saved] = owner.call("GET", "golden")
    assert saved["golden"]["source"] == "people"
    assert saved["golden"]["sources"] == ["people"]
    run_id = owner.call("POST", "golden/run")["id"]
    assert (
        wait_until(lambda: (run := owner.call("GET", f"evaluations/{run_id}"))["done"] and run)["passed"] == 1
    )


def test_a_pending_write_does_not_reach_the_source_that_takes_its_name(site, source, tmp_path):
    site.client.sources.set_writable("hr", True)
    payload = {"source": "hr", "sql": "INSERT INTO grades (level) VALUES (2)"}
    action_id = site.server.call("POST", "actions", json={"kind": "database_write", "payload": payload})["id"]
    site.client.sources.rename("hr", "people")
    run_script(tmp_path / "other.sqlite", SCHEMA)
    site.server.connect("hr", tmp_path / "other.sqlite")
    site.client.sources.set_writable("hr", True)

    site.server.http.post(f"hitl/{action_id}/approve?wait=60", json={"version": 1})
    assert site.server.call("GET", f"actions/{action_id}")["status"] in ("withdrawn", "failed")
    assert site.client.sources.query("hr", "SELECT COUNT(*) FROM grades").rows == [[1]]


def test_a_moved_file_keeps_its_teaching_grants_and_pins(site, ana, source):
    source.teach(HIDE_SALARY)
    pin = ana.call("POST", "pins", json={"title": "Staff", "source": "hr", "sql": "SELECT * FROM staff"})
    moved = source.path.rename(source.path.with_name("moved.sqlite"))
    with pytest.raises(InvalidInput, match="no file"):
        site.client.sources.relocate("hr", str(source.path))
    assert ana.http.patch("sources/hr", json={"url": str(moved)}).status_code == 403

    assert site.client.sources.relocate("hr", str(moved)).location == str(moved)
    assert ana.call("POST", f"pins/{pin['id']}/refresh")["rows"] == [[1, "Dara"]]
    assert site.client.sources.list_changes("hr") == []


def test_an_uploaded_spreadsheet_cannot_be_relocated(site, source):
    site.server.add_document("vans.csv", "plate,seats\nAB12,3\n")
    with pytest.raises(Conflict, match="tables of a document"):
        site.client.sources.relocate("vans", str(source.path))

"""The sample, suggestions, export, pins and reviews, through the client and on both kinds of store."""

import json
import sqlite3
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from insightflow.auth.callers import Caller
from insightflow.cli.evaluation import read_golden
from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.schemas.answers import SAMPLE_NOTICE, Chart
from insightflow.schemas.board import NewPin, PinChange
from insightflow.schemas.conversations import Mark
from insightflow.schemas.databases import ConnectionTrial
from insightflow.schemas.evaluation import Golden
from insightflow.schemas.review import Correction
from tests.support.actions import create_email_draft, script_actions
from tests.support.people import insert_user
from tests.support.server import wait_until
from tests.support.shop import COUNT, POLICY, create_shop

HOW_MANY = "How many customers are there?"
BY_COUNTRY = "SELECT country, COUNT(*) AS n FROM customers GROUP BY country ORDER BY country"
COLLEAGUE = Caller("colleague")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site_settings(request):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    return {"database_url": url, "schema_check_seconds": 0}


@pytest.fixture
def client(site):
    site.scripted.reply_when("", "NOT_FOUND").reply_when("read-only SQL query", COUNT)
    yield site.client
    for each in (site.client.pins, site.client.conversations, site.client.documents, site.client.golden):
        for item in each.list():
            each.delete(item.id)
    for source in site.client.sources.list():
        site.client.sources.delete(source.name)


@pytest.fixture
def shop(client, tmp_path):
    client.sources.connect("shop", str(path := create_shop(tmp_path)))
    return path


def run_script(path, sql):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


def test_sample_is_labelled_superseded_by_real_data_and_removable(site, client, tmp_path):
    assert client.suggestions() == []
    state = client.sample.add()
    assert client.sample.add() == state
    assert state.added is True
    assert state.set_aside is False
    wait_until(lambda: {item.status for item in client.documents.list()} == {"complete"})
    assert [item.sample for item in client.documents.list()] == [True] * 5
    assert {(item.kind, item.sample) for item in client.suggestions()} == {
        ("database", True),
        ("document", True),
    }

    suggestions = client.suggestions(limit=10)
    for start in (
        "Why did",
        "Compare",
        "Write a",
        "Tell me when",
        "What is in",
        "Show average",
        "Make a dash",
    ):
        assert any(item.question.startswith(start) for item in suggestions), start
    assert ["annual-report.pdf"] in [item.other_sources for item in suggestions]

    answer = client.ask(HOW_MANY)
    assert answer.sample is True
    assert answer.queries[0].source == state.source
    assert SAMPLE_NOTICE.encode() in b"".join(client.conversations.export(answer.conversation_id))
    assert client.ask("Unused goods may be returned within how many days?", mode="documents").sample
    assert not client.ask("Hello").sample
    script_actions(site.scripted, create_email_draft("ana@example.com", result=1))
    email_answer = client.ask("Email that to ana@example.com", conversation_id=answer.conversation_id)
    assert email_answer.status == "awaiting_approval"
    assert email_answer.sample is True
    assert client.pins.add(NewPin(title="Customers", source=state.source, sql=COUNT)).sample

    own = site.server.add_document("own.md", POLICY)
    site.server.call("PATCH", f"documents/{own['id']}", json={"collection": state.collection})
    assert client.sample.state().set_aside
    learner, sample = insert_user(site.app.store, "Lee"), site.app.services.sample
    assert not sample.get_state(learner).added
    client.grants.add("database", state.source, person=learner.id)
    assert sample.get_state(learner).source == state.source
    assert sample.get_state(learner).set_aside is False
    assert {hit.document for hit in client.search("returns")} == {"own.md"}
    assert "returns-policy.pdf" in {
        hit.document for hit in client.search("returns", sources=[state.collection])
    }
    default_answer = client.ask(HOW_MANY, mode="sql")
    assert default_answer.queries == []
    assert default_answer.sample is False

    client.sources.connect("shop", str(create_shop(tmp_path)))
    real, sample_answer = client.ask(HOW_MANY), client.ask(HOW_MANY, sources=[state.source])
    assert real.sample is False
    assert real.queries[0].rows == [[3]]
    assert sample_answer.sample is True
    assert {item.source for item in client.suggestions()} == {"shop", "own.md"}

    client.sample.remove()
    assert [item.name for item in (*client.sources.list(), *client.documents.list())] == ["shop", "own.md"]
    assert client.sample.state().added is False
    assert client.pins.list() == []
    assert client.conversations.messages(answer.conversation_id)[-1].answer.sample


def test_an_export_holds_the_evidence_and_no_markup_of_the_users(site, client, shop):
    markup = "<img src=x> ![a](http://example.invalid/a.png) | b"
    run_script(shop, f"UPDATE customers SET name = '{markup}' WHERE id = 1")
    site.scripted.reply("SELECT name FROM customers")
    answer = client.ask("List the name of all customers", mode="sql")
    client.conversations.rename(answer.conversation_id, markup)

    page = (
        MarkdownIt()
        .enable("table")
        .render(b"".join(client.conversations.export(answer.conversation_id)).decode())
    )
    assert f"<td>{markup.replace('<', '&lt;').replace('>', '&gt;')}</td>" in page
    assert answer.queries[0].sql in page
    assert "<img" not in page
    [question_message, answer_message] = json.loads(
        b"".join(client.conversations.export(answer.conversation_id, "json"))
    )["messages"]
    assert question_message["asked"]["mode"] == "sql"
    assert answer_message["answer"]["queries"][0]["rows"][0] == [markup]


def test_a_pin_refreshes_through_the_guard_with_no_model_call(site, client, shop):
    calls, pie = len(site.scripted.requests), Chart(kind="pie", x=0, y=[1])
    pin = client.pins.add(NewPin(title="Countries", source="SHOP", sql=BY_COUNTRY, chart=pie))
    run_script(shop, "INSERT INTO customers VALUES (4, 'Dogwood', 'Spain')")
    client.sources.rename("shop", "store")
    fresh = client.pins.refresh(pin.id)
    assert fresh.source == "store"
    assert fresh.rows == [["France", 2], ["Spain", 2]]
    assert fresh.chart == pie
    assert len(site.scripted.requests) == calls

    with pytest.raises(Refused):
        client.pins.add(NewPin(title="Gone", source="store", sql="DELETE FROM customers"))
    hidden = {"tables": {"customers": {"columns": {"country": {"hidden": True}}}}}
    site.server.call("PUT", "sources/store/teaching", json=hidden)
    with pytest.raises(NotFound):
        client.pins.refresh(pin.id)
    [table] = site.server.call("GET", "sources/store/catalogue?hidden=true")["tables"]
    assert [(c["name"], c["hidden"]) for c in table["columns"]] == [
        ("id", False),
        ("name", False),
        ("country", True),
    ]


def test_pins_are_ordered_changed_and_private(site, client, shop):
    first, second = (
        client.pins.add(NewPin(title="A", source="shop", sql=sql)) for sql in (COUNT, BY_COUNTRY)
    )
    assert client.pins.add(NewPin(title="Again", source="shop", sql=COUNT)).id == first.id
    client.pins.change(second.id, PinChange(title="B", position=0))
    assert [pin.title for pin in client.pins.list()] == ["B", "Again"]
    with pytest.raises(NotFound):
        site.app.services.dashboards.refresh_pin(COLLEAGUE, first.id)


def test_a_wrong_answer_is_corrected_and_becomes_a_golden_question(site, client, shop, tmp_path):
    question, corrected_sql = "How many customers are local?", f"{COUNT} WHERE country = 'France'"
    answer = client.ask(question)
    turn, mark = answer.turn_id, Mark(verdict="wrong", note="Local means France.")
    client.reviews.mark(turn, mark)
    assert client.conversations.messages(answer.conversation_id)[-1].mark == mark
    [review] = client.reviews.list()
    assert review.question == question
    assert review.mark == mark
    assert review.answer.queries == answer.queries

    with pytest.raises(InvalidInput):
        client.reviews.save_verified(turn, Correction(question=question, source="shop", sql="SELECT nope"))
    with pytest.raises(InvalidInput):
        client.reviews.save_golden(turn, Golden(question=question, source="shop", sql="SELECT nope"))
    assert client.reviews.list() == [review]
    assert client.golden.list() == []

    for sql in (COUNT, corrected_sql):  # the second replaces the first
        client.reviews.save_verified(turn, Correction(question=question, source="shop", sql=sql))
        saved = client.reviews.save_golden(turn, golden := Golden(question=question, source="shop", sql=sql))
    assert saved.verified is True
    assert saved.golden is True
    assert client.reviews.list() == []
    assert client.reviews.list(closed=True) == [saved]

    client.conversations.delete(answer.conversation_id)
    assert client.reviews.list(closed=True) == []
    (tmp_path / "golden.yaml").write_bytes(b"".join(client.golden.export()))
    assert read_golden(tmp_path / "golden.yaml").questions == [golden]
    run = client.golden.run()
    wait_until(lambda: client.evaluations.get(run.id).is_over)
    assert client.evaluations.get(run.id).score == 1


def test_only_the_asker_marks_and_only_an_admin_reviews(site, client):
    reviews, turn = site.app.services.reviews, client.ask("Hello").turn_id
    with pytest.raises(NotFound):
        reviews.mark_answer(COLLEAGUE, turn, Mark(verdict="right"))
    client.reviews.mark(turn, Mark(verdict="right"))
    with pytest.raises(Refused):
        reviews.set_closed(COLLEAGUE, turn, True)
    assert client.reviews.close(turn).closed
    client.reviews.unmark(turn)
    assert client.reviews.list(closed=True) == []


def test_a_connection_test_saves_nothing(site, client, tmp_path):
    (sheet := tmp_path / "vans.csv").write_text("depot,vans\nLeeds,7\n")
    before = set(site.app.settings.home.iterdir())
    results = [
        client.admin.test_connection(ConnectionTrial(url=str(p))) for p in (create_shop(tmp_path), sheet)
    ]
    assert [(item.kind, item.tables) for item in results] == [("sqlite", 1), ("spreadsheet", 1)]
    with pytest.raises(InvalidInput, match="There is no file"):
        client.admin.test_connection(ConnectionTrial(url=str(tmp_path / "absent.db")))
    assert client.sources.list() == []
    assert set(site.app.settings.home.iterdir()) == before

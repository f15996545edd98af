from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from insightflow.app import App
from insightflow.auth.callers import OWNER, Caller
from insightflow.client import Client
from insightflow.db.tables import metadata
from insightflow.db.tables.conversations import (
    agent_runs,
    conversations,
    events,
    findings,
    messages,
    turns,
)
from insightflow.errors import NotFound, TooMany
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.answers import Question
from tests.support.people import register_user
from tests.support.scripted import Stall
from tests.support.server import ServerProcess, read_until, run_server, wait_until
from tests.support.shop import COUNT, POLICY, create_shop

POEM = "Write a poem about rain."


def list_history(server, conversation_id):
    return [(m["role"], m["text"]) for m in server.call("GET", f"conversations/{conversation_id}/messages")]


def count_rows(app, table):
    with app.store.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_database_and_a_document_each_answer_in_at_most_three_model_calls(app, server, scripted, tmp_path):
    server.connect("shop", create_shop(tmp_path))
    server.add_document("returns.md", POLICY)
    scripted.reply(COUNT, "Goods may be returned within 30 days of delivery.")

    data = server.ask("How many customers are there?")
    assert data["status"] == "answered"
    assert data["queries"][0]["rows"] == [[3]]
    assert data["usage"]["model_calls"] <= 3
    prose = server.ask("Within how many days may goods be returned?", conversation_id=data["conversation_id"])
    assert prose["status"] == "answered"
    assert prose["usage"]["model_calls"] == 2
    assert prose["citations"][0]["document"] == "returns.md"
    assert prose["citations"][0]["quote"] in POLICY
    assert server.call("GET", f"turns/{prose['turn_id']}") == prose
    assert count_rows(app, agent_runs) == 10
    assert count_rows(app, findings) == 0


def test_a_dropped_stream_resumes_after_the_last_event(server, scripted, app):
    app.settings.heartbeat_seconds = 0.05
    scripted.reply(stall := Stall("Rain falls", " on the roof."))
    with server.stream(POEM) as stream:
        first = read_until(stream, "token")
    turn_id = first[0].data["turn_id"]
    assert server.http.get(f"turns/{turn_id}").status_code == 409
    with server.http.stream("GET", f"turns/{turn_id}/events") as response:
        assert response.headers["X-Accel-Buffering"] == "no"
        assert ": heartbeat" in response.iter_lines()

    stall.release.set()
    *rest, done = server.replay_turn(turn_id, after=first[-1].id)
    whole = first + rest
    assert [event.id for event in whole] == list(range(1, len(whole) + 1))
    assert "".join(e.data["text"] for e in whole if e.event == "token") == "Rain falls on the roof."
    assert whole[-1].data["status"] == "answered"
    assert done.event == "done"
    assert server.replay_turn(turn_id) == [*whole, done]
    assert server.replay_turn(turn_id, after=whole[-1].id) == [done]


def test_stopping_keeps_the_partial_text(server, scripted):
    scripted.reply(Stall("Rain", " never comes."))
    with server.stream(POEM) as stream:
        start = read_until(stream, "token")[0].data
        server.call("POST", f"turns/{start['turn_id']}/cancel")
        assert read_until(stream, "complete")[-1].data["status"] == "cancelled"
    assert list_history(server, start["conversation_id"]) == [
        ("user", POEM),
        ("assistant", "Rain\n\n(Stopped. This draft was not checked.)"),
    ]


def test_turns_of_one_conversation_run_one_at_a_time(app, server, scripted):
    app.settings.model_slots = 2
    scripted.reply(stall := Stall("Rain", " falls."))
    with server.stream(POEM) as first:
        conversation = read_until(first, "token")[0].data["conversation_id"]
        with server.stream("Thanks", conversation_id=conversation) as second:
            waiting = next(second).data["turn_id"]
            assert server.ask("Hello")["status"] == "answered"
            assert server.http.get(f"turns/{waiting}").status_code == 409
            stall.release.set()
            read_until(second, "complete")
    assert [text.splitlines()[-1] for _, text in list_history(server, conversation)][2:] == [
        "Rain falls.",
        "Glad to help.",
    ]


def test_conversations_are_listed_renamed_found_and_deleted(app, server, scripted):
    stored = server.ask("Hello")["conversation_id"]
    scripted.reply(Stall("Rain"))
    with server.stream(POEM) as stream:
        running = read_until(stream, "token")[0].data["conversation_id"]
        assert [c["title"] for c in server.call("GET", "conversations")] == [POEM, "Hello"]
        server.call("DELETE", f"conversations/{running}")
    server.call("PATCH", f"conversations/{stored}", json={"title": "100% polite"})
    assert [c["title"] for c in server.call("GET", "conversations", params={"search": "GLAD to"})] == [
        "100% polite"
    ]
    assert server.call("GET", "conversations", params={"search": "1%e"}) == []
    server.call("DELETE", f"conversations/{stored}")
    assert [call["turn_id"] for call in server.call("GET", "calls")] == [None] * 4
    assert [count_rows(app, table) for table in (conversations, messages, events)] == [0, 0, 0]
    assert count_rows(app, agent_runs) == 6, "Usage counts outlive the conversation."
    with app.store.read() as connection:
        left = {table.name: str(connection.execute(table.select()).all()) for table in metadata.sorted_tables}
    assert [name for name, rows in left.items() if "poem" in rows] == []


def test_a_conversation_is_private(app, server):
    answer, service, other = server.ask("Hello"), app.services.conversations, Caller("other", is_admin=True)
    assert service.list_conversations(other) == []
    for attempt in (
        lambda: service.list_messages(other, answer["conversation_id"]),
        lambda: service.delete_conversation(other, answer["conversation_id"]),
        lambda: service.get_trace(other, answer["turn_id"]),
        lambda: service.cancel_turn(other, answer["turn_id"]),
        lambda: service.ask_question(
            other, Question(message="Hi", conversation_id=answer["conversation_id"])
        ),
    ):
        with pytest.raises(NotFound):
            attempt()


def test_a_long_conversation_is_summarised_and_kept_whole(app, server, scripted, tmp_path):
    server.connect("shop", create_shop(tmp_path))
    scripted.reply_when("", COUNT).reply_when("Update the summary", "They asked about customers in Spain.")
    conversation = server.ask("How many customers are there?")["conversation_id"]
    for _ in range(10):
        server.ask("How many customers are there?", conversation_id=conversation)

    def summary():
        with app.store.read() as connection:
            return connection.scalar(sa.select(conversations.c.summary))

    wait_until(summary)
    server.ask("How many were in the country we discussed?", conversation_id=conversation)
    assert "Summary: They asked about customers in Spain." in scripted.auxiliary["routing"].prompts[-1]
    assert len(list_history(server, conversation)) == 24


def test_a_turn_interrupted_by_shutdown_is_finished_at_the_next_start(settings, scripted):
    scripted.reply(Stall("Rain"), "Snow falls.")
    with App(settings) as app, run_server(app) as server, server.stream(POEM) as stream:
        turn_id = read_until(stream, "token")[0].data["turn_id"]
    with App(settings) as app, run_server(app) as server:
        assert server.replay_turn(turn_id)[-2].data["text"].endswith("Snow falls.")


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_turn_survives_a_kill(engine, request, scripted, tmp_path):
    env = scripted.env | {"INSIGHTFLOW_TAKEOVER_SECONDS": "2"}
    if engine == "postgres":
        env["INSIGHTFLOW_DATABASE_URL"] = request.getfixturevalue("postgres_url")
    with ServerProcess(tmp_path / "home", env) as server:
        server.connect("shop", create_shop(tmp_path))
        scripted.reply(COUNT, stall := Stall("SELECT"), f"{COUNT} WHERE country = 'France'")
        conversation = server.ask("How many customers are there?")["conversation_id"]
        with server.stream("How many customers are in France?", conversation_id=conversation) as stream:
            before = read_until(stream, "tool_end")
            assert stall.reached.wait(60)
        server.kill()
        server.start()
        *after, complete, _ = server.replay_turn(before[0].data["turn_id"], after=before[-1].id)
        whole = [*before, *after, complete]
        assert [event.id for event in whole] == list(range(1, len(whole) + 1))
        assert complete.data["status"] == "answered"
        assert complete.data["queries"][0]["rows"] == [[2]]
        assert [e.data["agent"] for e in whole if e.event == "agent_start"].count("guard") == 1
        assert [role for role, _ in list_history(server, conversation)] == ["user", "assistant"] * 2


def test_a_full_queue_rejects_before_a_turn_exists_and_reserves_capacity_for_others(app, server, scripted):
    app.settings.max_open_turns, app.settings.model_slots = 4, 1
    ana = register_user(server, "Ana")
    scripted.reply(stall := Stall("Rain", " falls.")).reply_when("poem", "Snow falls.")
    with server.stream(POEM) as first, ExitStack() as streams:
        read_until(first, "token")
        second = streams.enter_context(server.stream(POEM))
        assert read_until(second, "queued")[-1].data["place"] == 1
        with (
            Client(server.url, server.token) as client,
            pytest.raises(TooMany, match="2 from you") as refused,
        ):
            client.ask(POEM)
        assert refused.value.retry_after == 5
        assert count_rows(app, conversations) == 2

        hers = streams.enter_context(ana.stream(POEM))
        assert read_until(hers, "queued")[-1].data["place"] == 1, "She goes before his second question."
        stall.release.set()
        for stream in (hers, second):
            assert [e.data["place"] for e in read_until(stream, "complete") if e.event == "queued"][-1] == 0


def test_a_turn_with_no_job_is_recovered_unless_it_exceeded_max_starts(settings, monkeypatch):
    with App(settings) as app, monkeypatch.context() as patch:
        patch.setattr(JobQueue, "submit", lambda *_, **__: None)
        lost, fatal = (
            app.services.conversations.submit_question(OWNER, Question(message="Hello")) for _ in range(2)
        )
        with app.store.write() as connection:
            connection.execute(turns.update().where(turns.c.id == fatal.turn_id).values(starts=3))
    with App(settings) as app, run_server(app) as server:
        ends = [server.replay_turn(each.turn_id)[-2].data["status"] for each in (lost, fatal)]
        assert ends == ["answered", "failed"]

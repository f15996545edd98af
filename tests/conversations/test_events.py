"""A reader receives each stored event once and in order, under any batching or interruption."""

from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from insightflow.conversations import recorder as recording
from insightflow.conversations.recorder import EventRecorder
from insightflow.conversations.repository.events import iter_events, list_events_after
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.db.tables.conversations import conversations, turns
from insightflow.schemas.events import AgentStart, Token
from insightflow.settings import Settings

STEPS = st.lists(
    st.builds(Token, text=st.text(min_size=1, max_size=4), draft=st.integers(1, 2))
    | st.builds(AgentStart, agent=st.sampled_from(["analyst", "writer"]))
    | st.sampled_from(["save", "fail to save", "crash", "read"]),
    max_size=30,
)


@pytest.fixture(scope="module")
def event_store(tmp_path_factory):
    # The test triggers each flush, so the timer must not fire.
    with (
        closing(
            Store(Settings(_env_file=None, home=tmp_path_factory.mktemp("home"), database_url=None))
        ) as store,
        patch.object(recording, "BATCH_SECONDS", 600),
    ):
        yield store


def create_turn(store):
    row = {"id": new_id(), "owner": "owner"}
    with store.write() as connection:
        connection.execute(conversations.insert(), row | {"title": ""})
        connection.execute(
            turns.insert(), row | {"conversation_id": row["id"], "request": {}, "state": "open"}
        )
    return row["id"]


def flatten_events(events):
    """Tokens may be joined in a batch, so they are compared by the character."""
    return [
        item
        for event in events
        for item in ([(event.draft, c) for c in event.text] if event.type == "token" else [event.agent])
    ]


def parse_events(saved):
    return [(Token if e.type == "token" else AgentStart).model_validate_json(e.data) for e in saved]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(steps=STEPS)
def test_replay_from_any_number_gives_exactly_what_was_saved_after_it(event_store, steps):
    turn_id, stored, unsaved, received = create_turn(event_store), [], [], []
    recorder = EventRecorder(event_store, turn_id, lambda event: None)
    for step in [*steps, "save", "crash", "read"]:
        if step == "save":
            recorder.flush()
            stored, unsaved = stored + unsaved, []
        elif step == "fail to save":
            with pytest.raises(OSError), recorder.begin_transaction():
                raise OSError
        elif step == "crash":
            recorder.close()
            recorder, unsaved = EventRecorder(event_store, turn_id, lambda event: None), []
        elif step == "read":
            with event_store.read() as connection:
                received += list_events_after(connection, turn_id, received[-1].n if received else 0)
            assert flatten_events(parse_events(received)) == flatten_events(stored)
        else:
            recorder.emit(step.model_copy())
            unsaved.append(step)

    assert [event.n for event in received] == list(range(1, len(received) + 1))
    assert not any("\n" in event.data or "\r" in event.data for event in received), (
        "It would break the stream."
    )
    with event_store.read() as connection:
        assert list(iter_events(connection, turn_id)) == received
        assert all(
            list_events_after(connection, turn_id, n) == received[n:] for n in range(len(received) + 1)
        )
    assert recorder.draft == "".join(
        e.text for e in stored if e.type == "token" and e.draft == recorder.draft_number
    )

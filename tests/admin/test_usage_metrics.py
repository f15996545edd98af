from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from insightflow.admin import usage_metrics as module
from insightflow.admin.repository import usage
from insightflow.admin.usage_metrics import UsageMetricsService
from insightflow.auth.callers import OWNER, Caller
from insightflow.db.store import Store
from insightflow.db.tables.conversations import conversations, messages, turns
from insightflow.db.tables.models import model_calls
from insightflow.errors import Refused
from insightflow.schemas.dashboard import CallFilter
from insightflow.settings import Settings

NOW = datetime(2026, 3, 10, 1, 30, tzinfo=UTC)
# Hours ago, agent, seconds, error, question.
CALLS = [
    (500, "writer", 1, None, "too old"),
    (24, "analyst", 0.5, None, "100% of orders"),
    (2, "analyst", 90, None, "100 orders"),
    (1, "librarian", 3, "Timed out.", "leave"),
    (0, "analyst", 0.7, None, "refunds"),
]
# Hours ago, status, score, whether it is an evaluation's.
TURNS = [
    (24, "answered", 1, False),
    (0, "answered", 0.9, False),
    (0, "unsure", 0.5, False),
    (0, "failed", 0, False),
    (0, "answered", 1, True),
    (0, None, None, False),
]


def log_call(connection, turn_id, hours, agent, seconds, error, question):
    """Inserts a model call with its own turn and conversation."""
    ids = {"conversation_id": turn_id, "turn_id": turn_id}
    connection.execute(conversations.insert().values(id=turn_id, owner="owner", title=""))
    connection.execute(
        turns.insert().values(id=turn_id, conversation_id=turn_id, owner="owner", request={}, state="open")
    )
    connection.execute(messages.insert().values(role="user", text=question, **ids))
    tokens = {"prompt_tokens": 100, "cached_tokens": 40, "completion_tokens": 10}
    call = model_calls.insert().values(caller_id="owner", turn_id=turn_id, model="m", temperature=0, **tokens)
    connection.execute(
        call.values(at=NOW - timedelta(hours=hours), agent=agent, seconds=seconds, error=error)
    )


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def store(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    with closing(Store(Settings(home=tmp_path_factory.mktemp("home"), database_url=url))) as store:
        with store.write() as connection:
            connection.execute(conversations.insert().values(id="c", owner="owner", title=""))
            turn = turns.insert().values(conversation_id="c", owner="owner", request={}, state="ended")
            for n, (hours, status, score, rehearsal) in enumerate(TURNS):
                at = NOW - timedelta(hours=hours)
                connection.execute(
                    turn.values(id=str(n), created_at=at, status=status, score=score, rehearsal=rehearsal)
                )
            for n, call in enumerate(CALLS):
                log_call(connection, f"call{n}", *call)
        yield store


@pytest.fixture
def figures(store, monkeypatch):
    monkeypatch.setattr(module, "now", lambda: NOW)
    monkeypatch.setattr(usage, "now", lambda: NOW)
    return UsageMetricsService(store)


def test_the_dashboard_aggregates_calls_and_answers(figures):
    dashboard = figures.get_dashboard(OWNER, 7, 0)
    assert dashboard.calls.calls == 4
    assert dashboard.calls.errors == 1
    assert dashboard.calls.success_rate == 0.75
    assert [(a.agent, a.prompt_tokens, a.cached_tokens, a.completion_tokens) for a in dashboard.agents] == [
        ("analyst", 300, 120, 30),
        ("librarian", 100, 40, 10),
    ]
    assert [(b.from_seconds, b.to_seconds, b.calls) for b in dashboard.latency if b.calls] == [
        (0.5, 1, 2),
        (60, None, 1),
    ]
    assert dashboard.answers.statuses == {"answered": 2, "unsure": 1, "failed": 1}
    assert dashboard.answers.mean_score == pytest.approx(0.8)
    assert [(day.answers, day.mean_score) for day in dashboard.timeline[-3:]] == [(0, None), (1, 1), (3, 0.7)]


def test_intervals_follow_the_utc_offset(figures):
    def calls(days, offset):
        return [interval.calls for interval in figures.get_dashboard(OWNER, days, offset).timeline]

    assert calls(3, 0) == [0, 2, 2]
    assert calls(3, 60) == [0, 1, 3]
    assert calls(3, -120) == [0, 1, 3]
    assert calls(1, 0) == [0] * 21 + [1, 1, 1]


def test_the_call_log_is_filtered_and_paged(figures):
    def list_previews(**filters):
        return [call.question_preview for call in figures.list_calls(OWNER, CallFilter(**filters))]

    assert (
        list_previews(failed=True)
        == list_previews(agent="librarian")
        == list_previews(search="timed")
        == ["leave"]
    )
    assert list_previews(search="100%") == ["100% of orders"]
    last = figures.list_calls(OWNER, CallFilter(limit=2))[-1]
    assert list_previews(before=last.id, days=7) == ["100 orders", "100% of orders"]
    with pytest.raises(Refused):
        figures.list_calls(Caller("colleague"), CallFilter())


def test_a_question_is_visible_only_to_its_author_until_its_conversation_is_deleted(figures, store):
    def list_visible(caller, **filters):
        calls = figures.list_calls(caller, CallFilter(agent="writer", **filters))
        return [(call.turn_id, call.question_preview) for call in calls]

    other_admin = Caller("colleague", is_admin=True)
    assert list_visible(OWNER) == list_visible(OWNER, search="old") == [("call0", "too old")]
    assert list_visible(other_admin) == [(None, "")]
    assert list_visible(other_admin, search="old") == []
    with store.write() as connection:
        connection.execute(conversations.delete().where(conversations.c.id == "call0"))
    assert list_visible(OWNER) == [(None, "")]

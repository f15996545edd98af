from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from dbos import DBOS
from langgraph.checkpoint.base import empty_checkpoint

from insightflow.admin.repository import retention as repository
from insightflow.admin.retention import RetentionService
from insightflow.db.checkpoints import open_checkpoints
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.db.tables.conversations import agent_runs, conversations, events, messages, turns
from insightflow.db.tables.models import model_calls
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings
from tests.support.server import wait_until

# Id, state, days ago.
TURNS = [
    ("ancient", "ended", 500),
    ("older", "ended", 101),
    ("old", "ended", 100),
    ("waits", "waiting", 100),
    ("new", "ended", 0),
]
CALL = dict.fromkeys(("temperature", "prompt_tokens", "cached_tokens", "completion_tokens", "seconds"), 0)


def insert_turns(store, checkpoints):
    with store.write() as connection:
        connection.execute(conversations.insert().values(id="c", owner="owner", title=""))
        for turn, state, days in TURNS:
            at = now() - timedelta(days=days)
            ids = {"turn_id": turn, "created_at": at}
            connection.execute(
                turns.insert().values(
                    id=turn, conversation_id="c", owner="owner", request={}, state=state, created_at=at
                )
            )
            connection.execute(messages.insert().values(conversation_id="c", role="user", text="?", **ids))
            connection.execute(
                events.insert(), [{"n": n, "type": "token", "data": "{}", **ids} for n in (1, 2)]
            )
            connection.execute(agent_runs.insert().values(agent="guard", seconds=0, **ids))
            call = {"at": at, "turn_id": turn, "caller_id": "owner", "agent": "a", "model": "m", **CALL}
            connection.execute(model_calls.insert(), [call] * 3)
    for turn, _, _ in TURNS:
        checkpoints.put(
            {"configurable": {"thread_id": turn, "checkpoint_ns": ""}}, empty_checkpoint(), {}, {}
        )


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_only_expired_and_finished_records_are_deleted(engine, request, tmp_path, monkeypatch):
    url = request.getfixturevalue("postgres_url") if engine == "postgresql" else None
    settings = Settings(home=tmp_path / "home", database_url=url, log_megabytes=0.001)
    monkeypatch.setattr(repository, "_ROWS_PER_BATCH", 2)
    monkeypatch.setattr(repository, "_TURNS_PER_BATCH", 2)
    with (
        closing(Store(settings)) as store,
        open_checkpoints(store) as saver,
        closing(JobQueue(store)) as jobs,
    ):

        def sweep(**changes):
            RetentionService(settings.model_copy(update=changes), store, jobs, saver).delete_expired()
            with store.read() as connection:
                tables = (messages, agent_runs, model_calls, events)
                remaining = [set(connection.scalars(sa.select(table.c.turn_id))) for table in tables]
            return [*remaining, {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}]

        jobs.register_handler("nothing", lambda _: None)
        jobs.start()
        jobs.submit("nothing", "x")
        wait_until(lambda: DBOS.list_workflows(status="SUCCESS"))
        insert_turns(store, saver)
        (store.home / "server.log").write_text("x" * 2000)

        all_ids, unfinished_or_new = {turn for turn, _, _ in TURNS}, {"waits", "new"}
        assert sweep(keep_logs_days=0, keep_events_days=0, keep_checkpoints_days=0) == [all_ids] * 5
        assert sweep() == [all_ids, *[all_ids - {"ancient"}] * 2, *[unfinished_or_new] * 2]
        assert len(DBOS.list_workflows()) == 1
        assert sweep(keep_checkpoints_days=1e-9)[-1] == {"waits"}
        assert DBOS.list_workflows() == []
        assert [len((store.home / name).read_text()) for name in ("server.log", "server.log.1")] == [0, 2000]

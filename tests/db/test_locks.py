"""Each `Store` simulates one process."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from contextvars import Context
from threading import Event

import pytest
import sqlalchemy as sa
from langgraph.checkpoint.base import empty_checkpoint

from insightflow.db.checkpoints import open_checkpoints
from insightflow.db.interruptions import JobInterrupted, ShutdownRequested
from insightflow.db.locks import LockLost
from insightflow.db.store import Store
from insightflow.db.tables.processes import processes
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings
from tests.support.server import wait_until


@pytest.fixture
def stores(tmp_path, postgres_url):
    settings = Settings(home=tmp_path / "home", database_url=postgres_url, takeover_seconds=1.5)
    with closing(Store(settings)) as first, closing(Store(settings)) as second:
        yield first, second


def is_free(store, name):
    def try_lock():
        with store.locks.try_acquire(name) as lost_event:
            return lost_event is not None

    return Context().run(try_lock)


def stop_heartbeat(store, monkeypatch):
    monkeypatch.setattr(store.heartbeat, "_send_heartbeat", lambda connection: None)


def test_a_lock_is_exclusive_and_reentrant(store):
    with store.locks.acquire("a"), store.locks.acquire("a"):
        assert not is_free(store, "a")
        assert is_free(store, "b")
        assert store.locks.list_held_locks("") == {"a"}
    assert is_free(store, "a")


def test_one_process_at_a_time_holds_a_lock(stores):
    holders, holder_counts = [], []

    def work(store):
        with store.locks.acquire("a"):
            holders.append(store)
            time.sleep(0.01)
            holder_counts.append(len(holders))
            holders.pop()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, stores * 6))
    assert holder_counts == [1] * 12
    assert stores[0].locks.list_held_locks("") == set()


def test_an_evicted_process_loses_its_lock_and_its_writes_are_fenced(stores, monkeypatch):
    first, second = stores
    thread = {"configurable": {"thread_id": "turn", "checkpoint_ns": ""}}
    with open_checkpoints(first) as checkpoints, first.locks.acquire("a") as lost:
        with monkeypatch.context() as patch, pytest.raises(sa.exc.OperationalError), first.write():
            stop_heartbeat(first, patch)  # in the middle of a transaction
            wait_until(lambda: is_free(second, "a"))
        assert lost.wait(30)
        with pytest.raises(LockLost), first.write():
            pass
        with pytest.raises(JobInterrupted), first.enter_job_context(Event()):
            checkpoints.put(thread, empty_checkpoint(), {}, {})
    with first.locks.acquire("a"), first.write():
        assert not is_free(second, "a")


def test_locks_and_signals_survive_a_store_outage(stores, postgres):
    first, second = stores
    notified, stopping = Event(), Event()

    def job():
        with first.enter_job_context(stopping), first.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(processes))

    with (
        first.locks.acquire("kept") as lost,
        second.signals.listen("news", notified.set),
        ThreadPoolExecutor() as pool,
    ):
        assert not is_free(second, "kept")
        with ExitStack() as outage:
            with first.locks.acquire("released during outage"):
                postgres.stop()
                outage.callback(postgres.start)
            waiting = pool.submit(job)
            with pytest.raises(ShutdownRequested), second.enter_job_context(stopped := Event()):
                stopped.set()
                second.read().__enter__()
            time.sleep(2)  # longer than `takeover_seconds`
            notified.clear()
        assert waiting.result() == 2
        assert notified.wait(30), "A listener is woken after an outage."
        wait_until(lambda: is_free(second, "released during outage"))
        notified.clear()
        with first.write(signal="news"):
            pass
        assert notified.wait(30)
        assert not lost.is_set()
        assert not is_free(second, "kept")


def test_a_leader_task_runs_in_one_process_and_fails_over(stores):
    leaders, jobs = [], [JobQueue(store) for store in stores]

    def lead(stop_event, index):
        leaders.append(index)
        stop_event.wait()

    for index, queue in enumerate(jobs):
        queue.run_as_leader("watch", lambda stop_event, index=index: lead(stop_event, index))
    [leader] = wait_until(leaders.copy)
    time.sleep(0.3)
    assert leaders == [leader]
    jobs[leader].close()
    wait_until(lambda: leaders == [leader, 1 - leader])
    jobs[1 - leader].close()


def test_a_connection_that_is_lost_while_it_closes_interrupts_the_job(stores):
    first, second = stores
    with pytest.raises(JobInterrupted), first.enter_job_context(Event()), first.read() as connection:
        backend_id = connection.scalar(sa.select(sa.func.pg_backend_pid()))
        with second.read() as other_connection:
            other_connection.scalar(sa.select(sa.func.pg_terminate_backend(backend_id, 5000)))

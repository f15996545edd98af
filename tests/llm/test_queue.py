from concurrent.futures import ThreadPoolExecutor

import pytest

from insightflow.auth.callers import Caller
from insightflow.errors import Cancelled
from insightflow.llm.chat import Scope
from insightflow.llm.queue import FairQueue
from tests.support.server import wait_until


def enqueue_call(pool, queue, scope, served, concurrency=1):
    def call():
        with queue.acquire(scope, concurrency):
            served.append(scope.caller.id)

    before = queue.waiting
    future = pool.submit(call)
    wait_until(lambda: queue.waiting > before)
    return future


def test_users_alternate_however_many_calls_each_has_waiting():
    queue, served = FairQueue(), []
    with ThreadPoolExecutor(8) as pool, queue.acquire(Scope(Caller("a")), 1):
        for person in "aaabbc":
            enqueue_call(pool, queue, Scope(Caller(person)), served)
    assert "".join(served) == "bcabaa"
    assert queue.running == 0
    assert queue.waiting == 0


def test_a_caller_receives_its_position_and_leaves_the_queue_when_cancelled():
    queue, served, places = FairQueue(), [], []
    impatient = Scope(Caller("b"))
    with (
        ThreadPoolExecutor() as pool,
        queue.acquire(Scope(Caller("a")), 2),
        queue.acquire(Scope(Caller("a")), 2),
    ):
        stopped = enqueue_call(pool, queue, impatient, served, 2)
        enqueue_call(pool, queue, Scope(Caller("c"), on_queue=places.append), served, 2)
        wait_until(lambda: places)
        impatient.cancelled.set()
        with pytest.raises(Cancelled):
            stopped.result()
        wait_until(lambda: 1 in places)
    assert places == [2, 1, 0]
    assert served == ["c"]

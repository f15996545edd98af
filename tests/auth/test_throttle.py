from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from insightflow.auth import throttle
from insightflow.auth.throttle import (
    PER_ACCOUNT,
    PER_ACCOUNT_AND_ADDRESS,
    PER_ADDRESS,
    WINDOW,
    PasswordThrottle,
)
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import TooMany
from insightflow.settings import Settings


def is_admitted(limiter, account, address):
    try:
        limiter.register_attempt(account, address)
    except TooMany:
        return False
    return True


@pytest.mark.parametrize(
    ("account", "address", "limit"),
    [
        ("ana", "203.0.113.1", PER_ACCOUNT_AND_ADDRESS),
        ("ana", "2001:db8::{n}", PER_ACCOUNT_AND_ADDRESS),
        ("ana", "::ffff:203.0.113.{n}", PER_ACCOUNT),
        ("person{n}", "203.0.113.1", PER_ADDRESS),
    ],
)
def test_each_limit_holds_until_the_window_has_passed(store, monkeypatch, account, address, limit):
    limiter = PasswordThrottle(store)
    admitted = [is_admitted(limiter, account.format(n=n), address.format(n=n)) for n in range(limit + 2)]
    assert admitted == [True] * limit + [False] * 2
    assert is_admitted(limiter, "bo", "198.51.100.1")
    monkeypatch.setattr(throttle, "now", lambda: now() + WINDOW)
    assert is_admitted(limiter, account.format(n=0), address.format(n=0))


def test_concurrent_attempts_on_two_replicas_share_one_limit(tmp_path, postgres_url):
    settings = Settings(home=tmp_path, database_url=postgres_url)
    with closing(Store(settings)) as one, closing(Store(settings)) as two, ThreadPoolExecutor(12) as pool:
        replicas = [PasswordThrottle(one), PasswordThrottle(two)]
        concurrent_count = sum(
            pool.map(lambda n: is_admitted(replicas[n % 2], "ana", "203.0.113.1"), range(24))
        )
        sequential_count = sum(is_admitted(replicas[n % 2], "ana", "203.0.113.1") for n in range(8))
    assert concurrent_count + sequential_count == PER_ACCOUNT_AND_ADDRESS

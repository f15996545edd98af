"""Rate-limits password attempts. The counts are in the store, so all replicas share them."""

from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network
from math import ceil

import sqlalchemy as sa

from insightflow.auth.repository import password_attempts as attempts
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.errors import TooMany

WINDOW = timedelta(minutes=15)
# The first limit is the lowest, so that one IP address cannot lock an account for all addresses.
PER_ACCOUNT_AND_ADDRESS, PER_ACCOUNT, PER_ADDRESS = 5, 25, 100


class PasswordThrottle:
    def __init__(self, store: Store) -> None:
        self._store = store

    def register_attempt(self, account: str, address: str) -> None:
        """Count the attempt as failed until `reset_attempts`, so that concurrent attempts count too."""
        attempt_id, network = new_id(), _get_network(address)
        self._check_limits(attempt_id, account, network)  # first, so that rejected attempts cause no writes
        with self._store.write() as connection:
            attempts.delete_expired(connection, now() - WINDOW)
            attempts.insert_attempt(connection, attempt_id, account, network, now())
        try:
            self._check_limits(attempt_id, account, network)
        except TooMany:
            with self._store.write() as connection:
                attempts.delete_matching(connection, id=attempt_id)
            raise

    def reset_attempts(self, connection: sa.Connection, account: str, address: str | None = None) -> None:
        """Delete the attempts on `account` from `address`, or from every address if it is None."""
        columns = {} if address is None else {"address": _get_network(address)}
        attempts.delete_matching(connection, account=account, **columns)

    def _check_limits(self, attempt_id: str, account: str, network: str) -> None:
        limits = [
            ({"account": account, "address": network}, PER_ACCOUNT_AND_ADDRESS),
            ({"account": account}, PER_ACCOUNT),
            ({"address": network}, PER_ADDRESS),
        ]
        with self._store.read() as connection:
            blocking_times = [
                attempts.find_nth_latest(connection, limit, now() - WINDOW, attempt_id, **columns)
                for columns, limit in limits
            ]
        if latest := max(filter(None, blocking_times), default=None):
            seconds = max(1, ceil((latest + WINDOW - now()).total_seconds()))
            raise TooMany(
                f"Too many wrong passwords. Try again in {ceil(seconds / 60)} min, "
                "or ask an admin for a reset link.",
                seconds,
            )


def _get_network(address: str) -> str:
    """Groups IPv6 addresses by /64, because one subscriber controls the whole prefix."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))

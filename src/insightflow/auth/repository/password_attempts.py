"""Password attempts that failed or are being verified."""

from datetime import datetime

import sqlalchemy as sa

from insightflow.db.tables.sessions import password_attempts as attempts


def insert_attempt(
    connection: sa.Connection, attempt_id: str, account: str, address: str, at: datetime
) -> None:
    connection.execute(attempts.insert().values(id=attempt_id, account=account, address=address, at=at))


def delete_matching(connection: sa.Connection, **columns: str) -> None:
    connection.execute(attempts.delete().filter_by(**columns))


def delete_expired(connection: sa.Connection, cutoff: datetime) -> None:
    connection.execute(attempts.delete().where(attempts.c.at <= cutoff))


def find_nth_latest(
    connection: sa.Connection, rank: int, cutoff: datetime, excluded_id: str, **columns: str
) -> datetime | None:
    """Returns the time of the `rank`-th latest attempt after `cutoff` that matches `columns`."""
    query = (
        sa.select(attempts.c.at)
        .filter_by(**columns)
        .where(attempts.c.id != excluded_id, attempts.c.at > cutoff)
    )
    at: datetime | None = connection.scalar(query.order_by(attempts.c.at.desc()).offset(rank - 1).limit(1))
    return at

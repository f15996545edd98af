"""Links between accounts and the subjects of OpenID Connect providers."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.db.tables.people import people, user_identities


@dataclass(frozen=True)
class Confirmation:
    confirmed_at: datetime
    has_password: bool


def find_confirmation(connection: sa.Connection, user_id: str) -> Confirmation | None:
    """The user's latest sign-in through any provider."""
    confirmed_at = user_identities.c.confirmed_at
    query = (
        sa.select(confirmed_at, people.c.password_hash.is_not(None))
        .join_from(user_identities, people)
        .where(people.c.id == user_id, confirmed_at.is_not(None))
        .order_by(confirmed_at.desc())
    )
    row = connection.execute(query).first()
    return Confirmation(*row) if row else None


def record_confirmation(connection: sa.Connection, issuer: str, subject: str, at: datetime) -> None:
    update = user_identities.update().filter_by(issuer=issuer, subject=subject)
    connection.execute(update.values(confirmed_at=at))


def find_user_id(connection: sa.Connection, issuer: str, subject: str) -> str | None:
    query = sa.select(user_identities.c.person_id).filter_by(issuer=issuer, subject=subject)
    user_id: str | None = connection.scalar(query)
    return user_id


def list_issuers(connection: sa.Connection, user_id: str) -> list[str]:
    return list(connection.scalars(sa.select(user_identities.c.issuer).filter_by(person_id=user_id)))


def link_identity(connection: sa.Connection, issuer: str, subject: str, user_id: str) -> None:
    connection.execute(user_identities.delete().filter_by(issuer=issuer, subject=subject))
    connection.execute(user_identities.insert().values(issuer=issuer, subject=subject, person_id=user_id))


def delete_identities(connection: sa.Connection, user_id: str) -> None:
    connection.execute(user_identities.delete().filter_by(person_id=user_id))

"""Sign-in links, invitations, session cookies and API tokens, stored by digest."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import IS_ACTIVE_USER, build_caller
from insightflow.db.tables.base import new_id
from insightflow.db.tables.people import people
from insightflow.db.tables.sessions import credentials
from insightflow.schemas.people import TokenScope

# A `used_state` authenticates nobody: it marks a single sign-on flow as completed.
type CredentialKind = Literal["link", "invitation", "cookie", "token", "used_state"]

# Built once, because every authenticated request runs it.
_SELECT_HOLDER = (
    sa.select(people, credentials.c.id.label("credential_id"), credentials.c.scopes, credentials.c.used_at)
    .join(credentials, credentials.c.person_id == people.c.id)
    .where(
        IS_ACTIVE_USER,
        credentials.c.digest == sa.bindparam("digest"),
        credentials.c.kind == sa.bindparam("kind"),
        credentials.c.expires_at > sa.bindparam("now"),
    )
)


@dataclass(frozen=True)
class CredentialRow:
    id: str
    digest: str
    kind: CredentialKind
    person_id: str
    issuer_id: str | None
    name: str
    address: str
    scopes: list[TokenScope]
    created_at: datetime
    used_at: datetime | None
    expires_at: datetime


@dataclass(frozen=True)
class Holder:
    caller: Caller
    used_at: datetime | None


def find_holder(connection: sa.Connection, kind: CredentialKind, digest: str, at: datetime) -> Holder | None:
    row = connection.execute(_SELECT_HOLDER, {"digest": digest, "kind": kind, "now": at}).mappings().first()
    if row is None:
        return None
    caller = replace(build_caller(row), scopes=frozenset(row["scopes"]), credential_id=row["credential_id"])
    return Holder(caller, row["used_at"])


def list_credentials(
    connection: sa.Connection, kind: CredentialKind, user_id: str, at: datetime
) -> list[CredentialRow]:
    query = credentials.select().where(_is_valid(kind, at), credentials.c.person_id == user_id)
    rows = connection.execute(query.order_by(credentials.c.created_at.desc())).mappings()
    return [CredentialRow(**row) for row in rows]


def credential_exists(connection: sa.Connection, credential_id: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(credentials.c.id == credential_id))))


def insert_credential(connection: sa.Connection, **columns: object) -> CredentialRow:
    insert = credentials.insert().values(id=new_id(), **columns).returning(credentials)
    return CredentialRow(**connection.execute(insert).mappings().one())


def record_use(connection: sa.Connection, digest: str, at: datetime) -> None:
    connection.execute(credentials.update().where(credentials.c.digest == digest).values(used_at=at))


def delete_by_digest(
    connection: sa.Connection, kind: CredentialKind, digest: str, at: datetime
) -> CredentialRow | None:
    return _delete_one(connection, _is_valid(kind, at), credentials.c.digest == digest)


def delete_by_id(
    connection: sa.Connection, caller: Caller, kind: CredentialKind, credential_id: str, at: datetime
) -> CredentialRow | None:
    """Only an admin can delete another user's credential."""
    is_allowed = sa.true() if caller.is_admin else credentials.c.person_id == caller.id
    return _delete_one(connection, _is_valid(kind, at), is_allowed, credentials.c.id == credential_id)


def delete_expired(connection: sa.Connection, at: datetime) -> None:
    connection.execute(credentials.delete().where(credentials.c.expires_at <= at))


def delete_issued_by(connection: sa.Connection, user_id: str) -> None:
    connection.execute(credentials.delete().where(credentials.c.issuer_id == user_id))


def delete_for_user(connection: sa.Connection, user_id: str) -> None:
    """Includes the invitations that the user issued: they saw those links and could sign in with them."""
    matches = (credentials.c.person_id == user_id) | (credentials.c.issuer_id == user_id)
    connection.execute(credentials.delete().where(matches))


def delete_other_sessions(connection: sa.Connection, caller: Caller) -> None:
    """Keeps API tokens and the credential of the current request."""
    is_other = (credentials.c.kind != "token") & (credentials.c.id != caller.credential_id)
    connection.execute(credentials.delete().where(credentials.c.person_id == caller.id, is_other))


def _delete_one(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> CredentialRow | None:
    row = (
        connection.execute(credentials.delete().where(*conditions).returning(credentials)).mappings().first()
    )
    return CredentialRow(**row) if row else None


def _is_valid(kind: CredentialKind, at: datetime) -> sa.ColumnElement[bool]:
    return (credentials.c.kind == kind) & (credentials.c.expires_at > at)

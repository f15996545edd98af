"""Grants, as their managers see them."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import (
    ALL_GRANTS,
    can_use_document,
    can_use_source,
    is_in_conversation_scope,
    is_managed_by,
)
from insightflow.auth.repository.restrictions import Restriction, build_grant
from insightflow.db.store import Store
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import grants
from insightflow.errors import NotFound
from insightflow.schemas.grants import Grant, GrantKind


@dataclass(frozen=True)
class GrantKey:
    """A grant's id is a digest of these fields, so their names and order must not change."""

    kind: GrantKind
    target: str
    keeper: str
    person_id: str | None
    group_id: str | None

    @property
    def id(self) -> str:
        return sha256(repr(vars(self)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class GrantRow:
    key: GrantKey
    grant: Grant


def list_grants(connection: sa.Connection, caller: Caller) -> list[Grant]:
    rows = connection.execute(ALL_GRANTS.where(is_managed_by(caller, grants.c.keeper))).mappings()
    return [build_grant(row) for row in rows]


def get_grant(connection: sa.Connection, caller: Caller, grant_id: str) -> GrantRow:
    query = ALL_GRANTS.where(is_managed_by(caller, grants.c.keeper), grants.c.id == grant_id)
    if grant_id.isalnum() and (row := connection.execute(query).first()):
        key = GrantKey(row.kind, row.target, row.keeper, row.person_id, row.group_id)
        return GrantRow(key, build_grant(row._mapping))
    raise NotFound("There is no such grant. It may have been revoked already.")


def insert_grant(store: Store, connection: sa.Connection, key: GrantKey) -> bool:
    """Returns False if the grant already exists."""
    insert = store.insert(grants).values(id=key.id, **vars(key)).on_conflict_do_nothing()
    return connection.scalar(insert.returning(grants.c.id)) is not None


def set_restriction(connection: sa.Connection, grant_id: str, restriction: Restriction | None) -> bool:
    """Returns whether the grant changed."""
    digest = restriction and restriction.get_digest()
    update = grants.update().where(
        grants.c.id == grant_id, grants.c.restriction_digest.is_distinct_from(digest)
    )
    values = {"restriction": restriction and restriction.model_dump_json(), "restriction_digest": digest}
    return bool(connection.execute(update.values(values)).rowcount)


def delete_grant(connection: sa.Connection, grant_id: str) -> None:
    connection.execute(grants.delete().where(grants.c.id == grant_id))


def has_usable_data(connection: sa.Connection, caller: Caller) -> bool:
    has_source = sa.exists().where(is_in_conversation_scope(sources, None), can_use_source(caller))
    has_document = sa.exists().where(is_in_conversation_scope(documents, None), can_use_document(caller))
    return bool(connection.scalar(sa.select(has_source | has_document)))

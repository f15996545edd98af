"""Queries on what admins configure for actions: rules, contacts and webhook endpoints."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import can_use_action
from insightflow.db.store import Store
from insightflow.db.tables.actions import action_rules, contacts, webhook_endpoints
from insightflow.schemas.actions import ActionRule, Contact, Endpoint


@dataclass(frozen=True)
class EndpointRow:
    name: str
    origin: str
    sealed_url: str
    sealed_secret: str


def get_rule(connection: sa.Connection, caller: Caller, kind: str) -> ActionRule:
    row = connection.execute(action_rules.select().where(action_rules.c.kind == kind)).mappings().first()
    is_granted = bool(connection.scalar(sa.select(can_use_action(caller, kind))))
    return ActionRule.model_validate({**(row or {}), "kind": kind, "granted": is_granted})


def upsert_rule(connection: sa.Connection, store: Store, rule: ActionRule, changed: Collection[str]) -> None:
    """An existing row keeps the columns that are not in `changed`."""
    row = rule.model_dump(exclude={"granted"})
    insert = store.insert(action_rules).values(row)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["kind"], set_={name: row[name] for name in changed})
    )


def list_contacts(connection: sa.Connection, caller: Caller) -> list[Contact]:
    query = contacts.select().where(can_use_action(caller, "email")).order_by(contacts.c.key)
    return [Contact(**row) for row in connection.execute(query).mappings()]


def upsert_contact(connection: sa.Connection, store: Store, key: str, contact: Contact) -> None:
    connection.execute(store.upsert(contacts, key=key, name=contact.name, addresses=contact.addresses))


def delete_contact(connection: sa.Connection, key: str) -> bool:
    return connection.execute(contacts.delete().where(contacts.c.key == key)).rowcount == 1


def list_endpoints(connection: sa.Connection, caller: Caller) -> list[Endpoint]:
    query = webhook_endpoints.select().where(can_use_action(caller, "webhook"))
    return [Endpoint(**row) for row in connection.execute(query.order_by(webhook_endpoints.c.key)).mappings()]


def find_endpoint(connection: sa.Connection, key: str) -> EndpointRow | None:
    row = connection.execute(webhook_endpoints.select().where(webhook_endpoints.c.key == key)).first()
    return EndpointRow(row.name, row.origin, row.sealed_url, row.sealed_secret) if row else None


def upsert_endpoint(connection: sa.Connection, store: Store, key: str, endpoint: EndpointRow) -> None:
    connection.execute(store.upsert(webhook_endpoints, key=key, **asdict(endpoint)))


def delete_endpoint(connection: sa.Connection, key: str) -> bool:
    return connection.execute(webhook_endpoints.delete().where(webhook_endpoints.c.key == key)).rowcount == 1

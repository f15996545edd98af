"""Creates, lists and revokes grants. Each feature's queries enforce them."""

import sqlalchemy as sa

from insightflow.actions.service import ActionService
from insightflow.admin.repository import grants
from insightflow.admin.view_as import ViewAsService
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit, groups, users
from insightflow.auth.repository.directory import list_users_with_role
from insightflow.auth.repository.grants import (
    ORGANIZATION,
    format_access_hint,
)
from insightflow.dashboards.service import DashboardService
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.documents.service import DocumentService
from insightflow.schemas.grants import Grant, NewGrant
from insightflow.schemas.welcome import Welcome


class GrantService:
    def __init__(
        self,
        store: Store,
        databases: DataSourceService,
        documents: DocumentService,
        actions: ActionService,
        dashboards: DashboardService,
    ) -> None:
        self._store, self._databases, self._documents, self._actions = store, databases, documents, actions
        self._dashboards = dashboards
        self.view_as = ViewAsService(store, databases)

    def list_grants(self, caller: Caller) -> list[Grant]:
        with self._store.read() as connection:
            return grants.list_grants(connection, caller)

    def create_grant(self, caller: Caller, new: NewGrant) -> Grant:
        target, keeper = self._resolve_target(caller, new)
        restriction = (
            self._databases.restrictions.build_restriction(caller, new.name, new.tables)
            if new.tables
            else None
        )
        with self._store.write() as connection:
            user_id = users.get_user(connection, new.person).id if new.person else None
            group_id = groups.get_group(connection, new.group).id if new.group else None
            key = grants.GrantKey(new.kind, target, keeper, user_id, group_id)
            is_new = grants.insert_grant(self._store, connection, key)
            is_changed = bool(restriction or new.unrestricted) and grants.set_restriction(
                connection, key.id, restriction
            )
            row = grants.get_grant(connection, caller, key.id)
            if is_new or is_changed:
                _record_audit_entry(connection, caller, "granted", row)
        if is_changed:
            self._actions.withdraw_unauthorized_actions()
        return row.grant

    def revoke_grant(self, caller: Caller, grant_id: str) -> None:
        with self._store.write() as connection:
            _record_audit_entry(connection, caller, "revoked", grants.get_grant(connection, caller, grant_id))
            grants.delete_grant(connection, grant_id)
        self._actions.withdraw_unauthorized_actions()

    def get_welcome(self, caller: Caller) -> Welcome:
        with self._store.read() as connection:
            return Welcome(
                has_data=grants.has_usable_data(connection, caller),
                admins=list_users_with_role(connection, "admin"),
                advice=format_access_hint(connection, caller),
            )

    def _resolve_target(self, caller: Caller, new: NewGrant) -> tuple[str, str]:
        """Returns the target and its `keeper`. Raises if `caller` may not share it."""
        match new.kind:
            case "database":
                return self._databases.get_grant_target(caller, new.name)
            case "collection":
                return self._documents.get_managed_collection(caller, new.name)
            case "document":
                return self._documents.get_shareable_document(caller, new.name)
            case "dashboard":
                return self._dashboards.get_grant_target(caller, new.name)
            case "action":
                caller.require_admin("grant a kind of action")
                return self._actions.rules.get_rule(caller, new.name).kind, ORGANIZATION


def _record_audit_entry(connection: sa.Connection, caller: Caller, event: str, row: grants.GrantRow) -> None:
    # Admins read the audit log, and must not see the names of a user's private files.
    if row.key.keeper == ORGANIZATION:
        detail = row.grant.model_dump(include={"kind", "name", "holder", "tables"}, exclude_none=True)
        audit.record_event(
            connection, caller.id, event, **detail, person_id=row.key.person_id, group_id=row.key.group_id
        )

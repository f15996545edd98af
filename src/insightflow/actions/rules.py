"""The rule for each action kind: who may propose one, and how it must be approved."""

from collections.abc import Collection

from insightflow.actions.repository.configuration import get_rule, upsert_rule
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit
from insightflow.auth.repository.directory import format_admin_contacts, has_other_users
from insightflow.db.store import Store
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.actions import ActionRule, RuleChange
from insightflow.settings import Settings


class ActionRuleService:
    def __init__(self, settings: Settings, store: Store, kinds: Collection[str]) -> None:
        self._settings, self._store, self._kinds = settings, store, kinds

    def list_rules(self, caller: Caller) -> list[ActionRule]:
        return [self.get_rule(caller, kind) for kind in self._kinds]

    def get_rule(self, caller: Caller, kind: str) -> ActionRule:
        if kind not in self._kinds:
            raise InvalidInput(f"There is no action {kind!r}. The kinds are {', '.join(self._kinds)}.")
        with self._store.read() as connection:
            return get_rule(connection, caller, kind)

    def require_grant(self, caller: Caller, *kinds: str) -> None:
        """Raise `Refused` unless `caller` may propose at least one of `kinds`."""
        if not any(self.get_rule(caller, kind).granted for kind in kinds):
            with self._store.read() as connection:
                raise Refused(
                    f"You have not been granted {' or '.join(kinds).replace('_', ' ')} actions. "
                    f"Ask {format_admin_contacts(connection)}."
                )

    def update_rule(self, caller: Caller, kind: str, change: RuleChange) -> ActionRule:
        caller.require_admin("change how actions are approved")
        if change.notify and not (self._settings.smtp_url and self._settings.public_url):
            raise InvalidInput(
                "To email approvers a link, set up the mail server and set INSIGHTFLOW_PUBLIC_URL."
            )
        updates = change.model_dump(exclude_none=True)
        rule = self.get_rule(caller, kind).model_copy(update=updates)
        with self._store.write() as connection:
            if change.second_person and not has_other_users(connection):
                raise InvalidInput("There is no second person yet. Invite one first.")
            if updates:
                upsert_rule(connection, self._store, rule, updates)
                audit.record_event(connection, caller.id, "rule_set", name=kind, **updates)
        return self.get_rule(caller, kind)

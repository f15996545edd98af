"""Grants, and the rules for approving each kind of action."""

from collections.abc import Mapping

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.actions import ActionRule, RuleChange
from insightflow.schemas.grants import Grant, GrantKind, NewGrant, TableRule, UserView, ViewAsRequest


class Grants(Resource):
    def add(
        self,
        kind: GrantKind,
        name: str,
        *,
        person: str | None = None,
        group: str | None = None,
        everyone: bool = False,
        tables: Mapping[str, TableRule] | None = None,
        unrestricted: bool = False,
    ) -> Grant:
        """`tables` restricts a database grant. An existing restriction stays unless either is given."""
        grant = NewGrant.model_construct(
            kind=kind,
            name=name,
            person=person,
            group=group,
            everyone=everyone,
            tables=None if tables is None else dict(tables),
            unrestricted=unrestricted,
        )
        return self._transport.fetch(Grant, "POST", "grants", grant)

    def view_as(self, person: str, source: str, sql: str | None = None) -> UserView:
        """The tables of `source`, and the result of `sql`, with the access of `person`. For admins."""
        request = ViewAsRequest(source=source, person=person, sql=sql)
        return self._transport.fetch(UserView, "POST", "grants/view-as", request)

    def revoke(self, grant_id: str) -> None:
        self._transport.send("DELETE", build_path("grants", grant_id))

    def list(self) -> list[Grant]:
        return self._transport.fetch(list[Grant], "GET", "grants")


class ActionRules(Resource):
    def change(
        self, kind: str, *, second_person: bool | None = None, notify: bool | None = None
    ) -> ActionRule:
        change = RuleChange(second_person=second_person, notify=notify)
        return self._transport.fetch(ActionRule, "PATCH", build_path("action-rules", kind), change)

    def list(self) -> list[ActionRule]:
        return self._transport.fetch(list[ActionRule], "GET", "action-rules")

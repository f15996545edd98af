"""People, groups and tokens. `person` is an id or an email address, and `group` an id or a name."""

from collections.abc import Mapping, Sequence

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.people import (
    TOKEN_DAYS,
    TOKEN_SCOPES,
    Colleague,
    Group,
    GroupName,
    Invitation,
    IssuedToken,
    NewPerson,
    NewToken,
    Person,
    PersonChange,
    Role,
    Token,
    TokenScope,
)


class People(Resource):
    def colleagues(self) -> list[Colleague]:
        return self._transport.fetch(list[Colleague], "GET", "colleagues")

    def invite(
        self, email: str, *, name: str | None = None, role: Role = "member", groups: Sequence[str] = ()
    ) -> Invitation:
        new = NewPerson.model_construct(email=email, name=name, role=role, groups=list(groups))
        return self._transport.fetch(Invitation, "POST", "people", new)

    def change(
        self,
        person: str,
        *,
        name: str | None = None,
        email: str | None = None,
        role: Role | None = None,
        disabled: bool | None = None,
        attributes: Mapping[str, str | Sequence[str]] | None = None,
    ) -> Person:
        """`attributes` replaces those that it names. An empty list deletes one."""
        values = {
            key: [each] if isinstance(each, str) else [*each] for key, each in (attributes or {}).items()
        }
        change = PersonChange.model_construct(
            name=name, email=email, role=role, disabled=disabled, attributes=values or None
        )
        return self._transport.fetch(Person, "PATCH", build_path("people", person), change)

    def reset(self, person: str) -> Invitation:
        return self._transport.fetch(Invitation, "POST", build_path("people", person, "reset"))

    def remove(self, person: str) -> None:
        self._transport.send("DELETE", build_path("people", person))

    def list(self, *, removed: bool = False) -> list[Person]:
        return self._transport.fetch(list[Person], "GET", "people", params={"removed": removed})


class Groups(Resource):
    def create(self, name: str) -> Group:
        return self._transport.fetch(Group, "POST", "groups", GroupName.model_construct(name=name))

    def rename(self, group: str, name: str) -> Group:
        body = GroupName.model_construct(name=name)
        return self._transport.fetch(Group, "PATCH", build_path("groups", group), body)

    def delete(self, group: str) -> None:
        self._transport.send("DELETE", build_path("groups", group))

    def add(self, group: str, person: str) -> Group:
        return self._transport.fetch(Group, "PUT", build_path("groups", group, "members", person))

    def remove(self, group: str, person: str) -> Group:
        return self._transport.fetch(Group, "DELETE", build_path("groups", group, "members", person))

    def list(self) -> list[Group]:
        return self._transport.fetch(list[Group], "GET", "groups")


class Tokens(Resource):
    def create(
        self, name: str, *, scopes: Sequence[TokenScope] = TOKEN_SCOPES, days: float = TOKEN_DAYS
    ) -> IssuedToken:
        new = NewToken.model_construct(name=name, scopes=list(scopes), days=days)
        return self._transport.fetch(IssuedToken, "POST", "tokens", new)

    def revoke(self, token_id: str) -> None:
        self._transport.send("DELETE", build_path("tokens", token_id))

    def list(self, person: str | None = None) -> list[Token]:
        return self._transport.fetch(list[Token], "GET", "tokens", params={"person": person})

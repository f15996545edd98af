"""People, groups and tokens. `person` is an id or an email address, and `group` an id or a name."""

from fastapi import APIRouter, Request

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.people import (
    Colleague,
    Group,
    GroupName,
    Invitation,
    IssuedToken,
    NewPerson,
    NewToken,
    Person,
    PersonChange,
    Token,
)

router = APIRouter(tags=["people"])


@router.get("/colleagues")
def list_colleagues(services: ServicesDep, caller: CallerDep) -> list[Colleague]:
    """Whom you can share with, and which of them are admins."""
    return services.people.list_colleagues(caller)


@router.get("/people")
def list_people(services: ServicesDep, caller: CallerDep, removed: bool = False) -> list[Person]:
    """With `removed`, also those who have left, whose ids are still in the audit log."""
    return services.people.list_users(caller, removed=removed)


@router.post("/people", status_code=201)
def invite_person(services: ServicesDep, caller: CallerDep, new: NewPerson, request: Request) -> Invitation:
    """Nothing is sent: pass the link on yourself."""
    return services.people.invite_user(caller, new, str(request.base_url))


@router.patch("/people/{person}")
def change_person(services: ServicesDep, caller: CallerDep, person: str, change: PersonChange) -> Person:
    """`person` is an id or an email address, here and below. Disabling keeps their data."""
    return services.deprovisioner.update_user(caller, person, change)


@router.delete("/people/{person}", status_code=204)
def remove_person(services: ServicesDep, caller: CallerDep, person: str) -> None:
    """Deletes for good what was private to them. What they shared stays."""
    services.deprovisioner.remove_user(caller, person)


@router.post("/people/{person}/reset", status_code=201)
def reset_password(services: ServicesDep, caller: CallerDep, person: str, request: Request) -> Invitation:
    """Their password, sign-ins, tokens and earlier links end at once."""
    return services.people.reset_password(caller, person, str(request.base_url))


@router.get("/groups")
def list_groups(services: ServicesDep, caller: CallerDep) -> list[Group]:
    return services.groups.list_groups(caller)


@router.post("/groups", status_code=201)
def create_group(services: ServicesDep, caller: CallerDep, body: GroupName) -> Group:
    return services.groups.create_group(caller, body.name)


@router.patch("/groups/{group}")
def rename_group(services: ServicesDep, caller: CallerDep, group: str, body: GroupName) -> Group:
    """`group` is an id or a name, here and below."""
    return services.groups.rename_group(caller, group, body.name)


@router.delete("/groups/{group}", status_code=204)
def remove_group(services: ServicesDep, caller: CallerDep, group: str) -> None:
    """Its members lose what was granted to it."""
    services.groups.delete_group(caller, group)
    services.actions.withdraw_unauthorized_actions()


@router.put("/groups/{group}/members/{person}")
def add_member(services: ServicesDep, caller: CallerDep, group: str, person: str) -> Group:
    return services.groups.set_membership(caller, group, person, member=True)


@router.delete("/groups/{group}/members/{person}")
def remove_member(services: ServicesDep, caller: CallerDep, group: str, person: str) -> Group:
    updated_group = services.groups.set_membership(caller, group, person, member=False)
    services.actions.withdraw_unauthorized_actions()
    return updated_group


@router.get("/tokens")
def list_tokens(services: ServicesDep, caller: CallerDep, person: str | None = None) -> list[Token]:
    """Your own, newest first. An admin can name another `person`."""
    return services.tokens.list_tokens(caller, person)


@router.post("/tokens", status_code=201)
def create_token(services: ServicesDep, caller: CallerDep, new: NewToken) -> IssuedToken:
    """It acts as you, within its scopes."""
    return services.tokens.create_token(caller, new)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(services: ServicesDep, caller: CallerDep, token_id: str) -> None:
    services.tokens.revoke_token(caller, token_id)

"""Grants: sharing a database, a collection, a document or a kind of action."""

from functools import partial

from fastapi import APIRouter, Request

from insightflow.api.cancellation import run_until_disconnect
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.grants import Grant, NewGrant, UserView, ViewAsRequest

router = APIRouter(prefix="/grants", tags=["grants"])


@router.get("")
def list_grants(services: ServicesDep, caller: CallerDep) -> list[Grant]:
    """On what you keep: your own uploads and, for an admin, all that is the organisation's."""
    return services.grants.list_grants(caller)


@router.post("", status_code=201)
def add_grant(services: ServicesDep, caller: CallerDep, grant: NewGrant) -> Grant:
    """Safe to repeat. With `tables` or `unrestricted`, it replaces the restriction of an existing grant."""
    return services.grants.create_grant(caller, grant)


@router.post("/view-as")
async def view_as_user(
    services: ServicesDep, caller: CallerDep, body: ViewAsRequest, request: Request
) -> UserView:
    """An admin sees a database with another user's access. The audit log records it."""
    return await run_until_disconnect(request, partial(services.grants.view_as.view_source, caller, body))


@router.delete("/{grant_id}", status_code=204)
def revoke_grant(services: ServicesDep, caller: CallerDep, grant_id: str) -> None:
    services.grants.revoke_grant(caller, grant_id)

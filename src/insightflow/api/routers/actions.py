"""Actions, approvals, contacts, webhooks, the outbox and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, StreamingResponse

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.downloads import DOWNLOAD_MEDIA_TYPE, build_attachment_headers, build_download_response
from insightflow.schemas.actions import (
    Action,
    ActionRule,
    ActionStatus,
    Addresses,
    Approval,
    AuditEntry,
    Contact,
    Edit,
    Endpoint,
    EndpointTarget,
    OutboxFile,
    Proposal,
    Rejection,
    RuleChange,
)

router = APIRouter(tags=["actions"])

WaitSeconds = Annotated[
    float, Query(ge=0, le=60, description="Seconds to wait for an approved action's outcome.")
]
Limit = Annotated[int, Query(ge=1, le=1000)]


@router.post("/actions")
def propose_action(proposal: Proposal, services: ServicesDep, caller: CallerDep) -> Action:
    """Store an action as pending. No model is involved."""
    return services.actions.propose_action(caller, proposal.kind, proposal.payload)


@router.get("/actions")
def list_actions(
    services: ServicesDep, caller: CallerDep, status: ActionStatus | None = None, limit: Limit = 100
) -> list[Action]:
    """Newest first."""
    return services.actions.list_recent_actions(caller, status, limit)


@router.get("/actions/{action_id}")
def get_action(action_id: str, services: ServicesDep, caller: CallerDep, wait: WaitSeconds = 0) -> Action:
    return services.actions.get_action(caller, action_id, wait=wait)


@router.patch("/actions/{action_id}")
def edit_action(action_id: str, edit: Edit, services: ServicesDep, caller: CallerDep) -> Action:
    """Make a new version, with a new preview. It still waits for approval."""
    return services.actions.edit_action(caller, action_id, edit.version, edit.payload)


@router.get("/actions/{action_id}/files/{name}", response_class=Response)
def get_action_file(action_id: str, name: str, services: ServicesDep, caller: CallerDep) -> Response:
    """A query result, exactly as the action would send or save it."""
    return build_download_response(name, services.actions.get_file(caller, action_id, name))


@router.post("/hitl/{action_id}/approve")
def approve_action(
    action_id: str, approval: Approval, services: ServicesDep, caller: CallerDep, wait: WaitSeconds = 10
) -> Action:
    """409 if that version is not the one that waits: it has been edited or decided, or has expired."""
    services.actions.approve_action(caller, action_id, approval.version, approval.payload)
    return services.actions.get_action(caller, action_id, wait=wait)


@router.post("/hitl/{action_id}/reject")
def reject_action(action_id: str, rejection: Rejection, services: ServicesDep, caller: CallerDep) -> Action:
    return services.actions.reject_action(caller, action_id, rejection.version, rejection.reason)


@router.get("/action-rules")
def list_action_rules(services: ServicesDep, caller: CallerDep) -> list[ActionRule]:
    """One for each kind of action."""
    return services.actions.rules.list_rules(caller)


@router.patch("/action-rules/{kind}")
def change_action_rule(kind: str, change: RuleChange, services: ServicesDep, caller: CallerDep) -> ActionRule:
    return services.actions.rules.update_rule(caller, kind, change)


@router.get("/contacts")
def list_contacts(services: ServicesDep, caller: CallerDep) -> list[Contact]:
    return services.actions.directory.list_contacts(caller)


@router.put("/contacts/{name}")
def set_contact(name: str, body: Addresses, services: ServicesDep, caller: CallerDep) -> Contact:
    return services.actions.directory.set_contact(caller, name, body.addresses)


@router.delete("/contacts/{name}", status_code=204)
def remove_contact(name: str, services: ServicesDep, caller: CallerDep) -> None:
    services.actions.directory.remove_contact(caller, name)


@router.get("/webhooks")
def list_webhooks(services: ServicesDep, caller: CallerDep) -> list[Endpoint]:
    return services.actions.directory.list_endpoints(caller)


@router.put("/webhooks/{name}")
def set_webhook(name: str, target: EndpointTarget, services: ServicesDep, caller: CallerDep) -> Endpoint:
    return services.actions.directory.set_endpoint(caller, name, target.url, target.secret)


@router.delete("/webhooks/{name}", status_code=204)
def remove_webhook(name: str, services: ServicesDep, caller: CallerDep) -> None:
    services.actions.directory.remove_endpoint(caller, name)


@router.get("/outbox")
def list_outbox(services: ServicesDep, caller: CallerDep) -> list[OutboxFile]:
    return services.actions.outbox.list_files(caller)


@router.get("/outbox/{name}", response_class=FileResponse)
def get_outbox_file(name: str, services: ServicesDep, caller: CallerDep) -> FileResponse:
    path = services.actions.outbox.get_path(caller, name)
    return FileResponse(path, media_type=DOWNLOAD_MEDIA_TYPE, headers=build_attachment_headers(name))


@router.get("/audit")
def list_audit_entries(
    services: ServicesDep,
    caller: CallerDep,
    action_id: Annotated[str | None, Query(pattern="^[0-9a-z]+$")] = None,
    after: Annotated[int, Query(ge=0, lt=2**31, description="The last entry already read.")] = 0,
    before: Annotated[int | None, Query(ge=0, lt=2**31, description="The same, going back.")] = None,
    newest_first: bool = False,
    limit: Limit = 200,
) -> list[AuditEntry]:
    """Oldest first, unless asked otherwise."""
    return services.actions.audit.list_entries(
        caller, action_id=action_id, after=after, before=before, newest_first=newest_first, limit=limit
    )


@router.get("/audit/export", response_class=StreamingResponse)
def export_audit_log(
    services: ServicesDep, caller: CallerDep, format: Literal["jsonl", "csv"] = "jsonl"
) -> StreamingResponse:
    chunks = services.actions.audit.export_entries(caller, format)
    return StreamingResponse(
        chunks, media_type=DOWNLOAD_MEDIA_TYPE, headers=build_attachment_headers(f"audit.{format}")
    )

"""Actions, approvals, contacts, webhooks, the outbox and the audit log."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.actions import (
    Action,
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
)


class Actions(Resource):
    def propose(self, kind: str, payload: dict[str, JsonValue]) -> Action:
        return self._transport.fetch(Action, "POST", "actions", Proposal(kind=kind, payload=payload))

    def get(self, action_id: str, *, wait: float | None = None) -> Action:
        """`wait` is how many seconds to wait for the outcome of an approved action."""
        return self._transport.fetch(Action, "GET", build_path("actions", action_id), params={"wait": wait})

    def edit(self, action_id: str, version: int, payload: dict[str, JsonValue]) -> Action:
        edit = Edit(version=version, payload=payload)
        return self._transport.fetch(Action, "PATCH", build_path("actions", action_id), edit)

    def approve(
        self,
        action_id: str,
        version: int,
        payload: dict[str, JsonValue] | None = None,
        *,
        wait: float | None = None,
    ) -> Action:
        approval = Approval(version=version, payload=payload)
        path = build_path("hitl", action_id, "approve")
        return self._transport.fetch(Action, "POST", path, approval, params={"wait": wait})

    def reject(self, action_id: str, version: int, reason: str | None = None) -> Action:
        rejection = Rejection(version=version, reason=reason)
        return self._transport.fetch(Action, "POST", build_path("hitl", action_id, "reject"), rejection)

    def file(self, action_id: str, name: str) -> Iterator[bytes]:
        return self._transport.download("GET", build_path("actions", action_id, "files", name))

    def list(self, *, status: ActionStatus | None = None, limit: int | None = None) -> list[Action]:
        return self._transport.fetch(
            list[Action], "GET", "actions", params={"status": status, "limit": limit}
        )


class Contacts(Resource):
    def set(self, name: str, addresses: list[str]) -> Contact:
        return self._transport.fetch(
            Contact, "PUT", build_path("contacts", name), Addresses(addresses=addresses)
        )

    def delete(self, name: str) -> None:
        self._transport.send("DELETE", build_path("contacts", name))

    def list(self) -> list[Contact]:
        return self._transport.fetch(list[Contact], "GET", "contacts")


class Webhooks(Resource):
    def set(self, name: str, url: str, secret: str | None = None) -> Endpoint:
        target = EndpointTarget(url=url, secret=secret)
        return self._transport.fetch(Endpoint, "PUT", build_path("webhooks", name), target)

    def delete(self, name: str) -> None:
        self._transport.send("DELETE", build_path("webhooks", name))

    def list(self) -> list[Endpoint]:
        return self._transport.fetch(list[Endpoint], "GET", "webhooks")


class Outbox(Resource):
    def file(self, name: str) -> Iterator[bytes]:
        return self._transport.download("GET", build_path("outbox", name))

    def list(self) -> list[OutboxFile]:
        return self._transport.fetch(list[OutboxFile], "GET", "outbox")


class Audit(Resource):
    def export(self, format: Literal["jsonl", "csv"] = "jsonl") -> Iterator[bytes]:
        return self._transport.download("GET", "audit/export", params={"format": format})

    def list(
        self, *, action_id: str | None = None, after: int | None = None, limit: int | None = None
    ) -> list[AuditEntry]:
        params = {"action_id": action_id, "after": after, "limit": limit}
        return self._transport.fetch(list[AuditEntry], "GET", "audit", params=params)

"""Actions, which run only once a person approves them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

ActionStatus = Literal[
    "pending",
    "approved",
    "running",
    "done",
    "partly_done",
    "failed",
    "outcome_unknown",
    "rejected",
    "expired",
    "withdrawn",
]
OPEN_STATUSES: tuple[ActionStatus, ...] = ("pending", "approved", "running")


class Strict(BaseModel):
    """A misspelt field must not be dropped from something that a person then approves."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Preview(BaseModel):
    """What approving would do. It has one shape for every kind, so that clients need know none."""

    summary: str
    fields: dict[str, str] = Field({}, description="Labelled lines, such as To and Subject.")
    text: str = ""
    columns: list[str] = []
    rows: list[list[JsonValue]] = []
    files: list[str] = Field([], description="Query results, frozen as they were when it was proposed.")
    warnings: list[str] = []


class Action(BaseModel):
    id: str
    version: int = Field(description="Counts up with each edit. A decision names the one that was seen.")
    kind: str
    payload: dict[str, JsonValue]
    status: ActionStatus
    preview: Preview
    outcome: str | None = Field(None, description="What happened, once the status is final.")
    files: list[str] = Field([], description="What it wrote to the outbox.")
    turn_id: str | None = None
    proposed_by: str
    decided_by: str | None = None
    requester: str = Field("", description="The name of whoever proposed it.")
    decider: str | None = Field(None, description="The name of whoever decided it.")
    cannot_approve: str | None = Field(
        None, description="Why you may not approve it, while it is pending. You may still edit or reject it."
    )
    created_at: datetime
    expires_at: datetime

    @property
    def is_final(self) -> bool:
        return self.status not in OPEN_STATUSES


class Proposal(Strict):
    kind: str = Field(description="`email`, `webhook`, `file`, `database_write` or `schedule`.")
    payload: dict[str, JsonValue]


class EditedQuery(Strict):
    source: str
    sql: str


class Edit(Strict):
    version: int
    payload: dict[str, JsonValue] = Field(description="The fields to change. The others are kept.")


class Approval(Strict):
    version: int
    payload: dict[str, JsonValue] | None = Field(None, description="Fields to change before approving.")


class Rejection(Strict):
    version: int
    reason: str | None = Field(None, max_length=2000)


class RuleChange(Strict):
    """Only the fields that are sent change."""

    second_person: bool | None = None
    notify: bool | None = None


class ActionRule(BaseModel):
    kind: str
    second_person: bool = Field(False, description="Nobody who proposed or edited one may approve it.")
    notify: bool = Field(False, description="Those who may approve one are told of it by email.")
    granted: bool = Field(description="Whether you may propose one.")


class Addresses(Strict):
    addresses: list[str] = Field(min_length=1, max_length=100)


class Contact(BaseModel):
    """A person or a group in the address book."""

    name: str
    addresses: list[str]


class EndpointTarget(Strict):
    url: str = Field(max_length=2000)
    secret: str | None = Field(None, max_length=200, description="`whsec_` and base64. Unset: one is made.")


class Endpoint(BaseModel):
    name: str
    origin: str = Field(description="Scheme and host only, because the rest of the URL is often a secret.")
    secret: str | None = Field(None, description="Given once, when InsightFlow has just made it.")


class OutboxFile(BaseModel):
    name: str
    size: int
    modified_at: datetime


class AuditEntry(BaseModel):
    id: int
    at: datetime
    actor: str
    actor_name: str
    event: str
    action_id: str | None
    version: int | None
    detail: dict[str, JsonValue]

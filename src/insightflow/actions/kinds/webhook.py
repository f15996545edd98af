"""A signed POST to an endpoint that an admin has named, as Standard Webhooks specifies."""

import json
from hashlib import sha256

import httpx2
from pydantic import Field, JsonValue
from standardwebhooks import Webhook as Signer

from insightflow.actions.directory import RecipientDirectory, WebhookTarget
from insightflow.actions.kinds.base import Attempt, Done, Kind, Prepared, Uncertain
from insightflow.auth.callers import Caller
from insightflow.db.tables.base import now
from insightflow.errors import Conflict, InsightFlowError, Refused, Unavailable
from insightflow.schemas.actions import Preview, Strict
from insightflow.settings import Settings


class Webhook(Strict):
    endpoint: str = Field(description="An endpoint's name, never a URL.")
    body: dict[str, JsonValue]


class WebhookKind(Kind[Webhook]):
    name = "webhook"
    payload = Webhook
    repeatable = True  # the receiver deduplicates by webhook-id

    def __init__(self, settings: Settings, directory: RecipientDirectory) -> None:
        self._seconds = settings.delivery_seconds
        self._directory = directory

    def describe(self, payload: Webhook) -> str:
        return f"deliver the webhook to {payload.endpoint}"

    def prepare(self, caller: Caller, payload: Webhook) -> Prepared:
        target = self._directory.get_target(payload.endpoint)
        preview = Preview(
            summary=f"Send a webhook to {target.name}.",
            fields={"Endpoint": f"{target.name} ({target.origin})"},
            text=json.dumps(payload.body, indent=2, ensure_ascii=False),
        )
        return Prepared(preview, premise=_hash_url(target))

    def execute(self, payload: Webhook, attempt: Attempt) -> Done:
        target = self._directory.get_target(payload.endpoint)
        if _hash_url(target) != attempt.premise:
            raise Conflict("The endpoint was given another URL after the preview was made.")
        content = json.dumps(payload.body, ensure_ascii=False).encode()
        message_id, timestamp = f"msg_{attempt.key}", now()
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(timestamp.timestamp())),
            "webhook-signature": Signer(target.secret).sign(message_id, timestamp, content),
        }
        with httpx2.Client(timeout=self._seconds, follow_redirects=False) as client:
            attempt.begin()
            try:
                # Streamed, so that the response body, whose size is unbounded, is never read.
                with client.stream("POST", target.url, content=content, headers=headers) as response:
                    status = response.status_code
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
                raise Unavailable(f"{target.origin} could not be reached: {error}.") from error
            except httpx2.TransportError as error:
                raise Uncertain(f"{target.origin} gave no answer.") from error
        if not httpx2.codes.is_success(status):
            raise _get_error_type(status)(f"{target.origin} answered HTTP {status}.")
        return Done(f"Delivered the webhook to {target.name}.")


def _hash_url(target: WebhookTarget) -> str:
    return sha256(target.url.encode()).hexdigest()


def _get_error_type(status: int) -> type[InsightFlowError]:
    if status in (502, 504):  # a gateway may have forwarded the request before it failed
        return Uncertain
    return Unavailable if status in (408, 429) or status >= 500 else Refused

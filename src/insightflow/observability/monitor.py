"""Records turns, model calls and requests as log lines, metrics and spans."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from insightflow.db.store import Store
from insightflow.db.tables.models import ModelCall
from insightflow.errors import Cancelled
from insightflow.llm.gateway import LLMGateway
from insightflow.observability.logs import current_turn
from insightflow.observability.metrics import Metrics
from insightflow.observability.repository import is_store_reachable
from insightflow.schemas import events
from insightflow.settings import Settings

if TYPE_CHECKING:
    from insightflow.observability.spans import SpanRecorder

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self.metrics = Metrics(store)
        self._spans: SpanRecorder | None = None
        if settings.otlp_url:
            from insightflow.observability import spans

            self._spans = spans.SpanRecorder(settings.otlp_url)

    def close(self) -> None:
        if self._spans:
            self._spans.close()

    def is_store_reachable(self) -> bool:
        return is_store_reachable(self._store)

    @contextmanager
    def observe_turn(self, turn_id: str) -> Iterator[Callable[[events.Event], None]]:
        """Tags log records with `turn_id`. Call the yielded function with each event as it occurs."""
        token = current_turn.set(turn_id)
        if self._spans:
            self._spans.start_turn(turn_id)
        try:
            yield partial(self._record_event, turn_id)
        finally:
            if self._spans:
                self._spans.end_turn(turn_id)
            current_turn.reset(token)

    def _record_event(self, turn_id: str, event: events.Event) -> None:
        if isinstance(event, events.AgentEnd):
            self.metrics.agents.labels(event.agent, _classify_outcome(event.error)).observe(event.seconds)
        elif isinstance(event, events.Complete):
            self.metrics.turns.labels(event.status).observe(event.usage.seconds)
            fields = event.model_dump(include={"turn_id", "conversation_id", "status", "agents"})
            log.info("Turn answered", extra={"fields": fields | event.usage.model_dump()})
        if self._spans:
            self._spans.record_event(turn_id, event)

    def observe_model_queue(self, models: LLMGateway) -> None:
        self.metrics.queued_calls.set_function(models.count_queued_calls)

    def record_model_call(self, call: ModelCall) -> None:
        self.metrics.calls.labels(call.agent, call.model, _classify_outcome(call.error)).observe(call.seconds)
        for kind in ("prompt", "cached", "completion"):
            self.metrics.tokens.labels(call.model, kind).inc(max(0, getattr(call, f"{kind}_tokens")))
        fields = {name: value for name, value in asdict(call).items() if name not in ("id", "at")}
        if _classify_outcome(call.error) == "error":
            log.warning("Model call failed", extra={"fields": fields})
        else:
            log.debug("Model called", extra={"fields": fields})
        if self._spans:
            self._spans.record_model_call(call)

    def record_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self.metrics.requests.labels(method, route, status).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        log.debug("Request answered", extra={"fields": fields})


def _classify_outcome(error: str | None) -> str:
    return {None: "ok", Cancelled().message: "stopped"}.get(error, "error")

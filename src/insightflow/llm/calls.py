"""The call log."""

from typing import Protocol

from insightflow.auth.masking import mask_sensitive_values
from insightflow.db.store import Store
from insightflow.db.tables.models import ModelCall
from insightflow.llm.chat import Reply, Scope
from insightflow.llm.repository import insert_call
from insightflow.strings import sanitize_text


class CallObserver(Protocol):
    def record_model_call(self, call: ModelCall) -> None: ...


class CallLog:
    def __init__(self, store: Store, observer: CallObserver | None) -> None:
        self._store = store
        self._observer = observer

    def record_call(
        self,
        scope: Scope,
        agent: str,
        model: str,
        temperature: float,
        seconds: float,
        reply: Reply,
        error: str | None,
    ) -> None:
        call = ModelCall(
            caller_id=scope.caller.id,
            turn_id=scope.turn_id,
            agent=agent,
            model=model,
            temperature=temperature,
            prompt_tokens=reply.prompt_tokens,
            cached_tokens=reply.cached_tokens,
            completion_tokens=reply.completion_tokens,
            seconds=seconds,
            error=error and _redact_error(error, scope.question),
        )
        if self._observer:
            self._observer.record_model_call(call)
        insert_call(self._store, call)


def _redact_error(error: str, question: str) -> str:
    """A server that rejects a request may quote it. A one-word `question` could be the server's own word."""
    redacted = error.replace(question, "[question]") if " " in question else error
    return sanitize_text(mask_sensitive_values(redacted))

"""A cache of model replies."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, TypeAdapter

from benchmarks.common import Journal, Record
from insightflow.llm.chat import Message, Reply, Scope
from insightflow.llm.gateway import LLMGateway

_REPLY = TypeAdapter(Reply)


class ReplyCache:
    """Saves each model reply by a hash of its request, so that a change to code alone costs no model time.

    It wraps the gateway's two public calls, so it works with the embedded model as well as with a URL.
    """

    def __init__(self, models: LLMGateway, run_name: str) -> None:
        self._journal = Journal(f"{run_name}/replies")
        self._chat, self._generate_structured = models.chat, models.generate_structured
        models.chat, models.generate_structured = self.chat, self.generate_structured
        self.counts: dict[str | None, Counter[str]] = defaultdict(Counter)  # by turn id

    def chat(self, agent: str, messages: Sequence[Message], scope: Scope, **options: Any) -> Reply:
        request = [messages, {name: value for name, value in options.items() if not callable(value)}]
        saved = self._load_or_call(
            request, scope, lambda: asdict(self._chat(agent, messages, scope, **options))
        )
        return _REPLY.validate_python(saved)

    def generate_structured(
        self, agent: str, messages: Sequence[Message], shape: type[BaseModel], scope: Scope, **options: Any
    ) -> BaseModel:
        def generate() -> Record:
            value = self._generate_structured(agent, messages, shape, scope, **options)
            return value.model_dump(mode="json", exclude_unset=True)

        request = [messages, shape.model_json_schema(), options]
        return shape.model_validate(self._load_or_call(request, scope, generate))

    def _load_or_call(self, request: object, scope: Scope, call_model: Callable[[], Record]) -> Record:
        key = hashlib.sha256(repr(request).encode()).hexdigest()
        self.counts[scope.turn_id].update(calls=1, replayed_calls=int(key in self._journal.records))
        if key not in self._journal.records:
            self._journal.add_record({"id": key, "reply": call_model()})
        return self._journal.records[key]["reply"]

"""The entry point for model calls: applies each agent's settings, its profile, the queue and the call log."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Thread
from time import monotonic, perf_counter

from pydantic import BaseModel, ValidationError

from insightflow.auth.callers import Caller
from insightflow.db.store import Store
from insightflow.errors import InsightFlowError, ModelUnavailable, Unavailable
from insightflow.llm.calibration import detect_reasoning
from insightflow.llm.calls import CallLog, CallObserver
from insightflow.llm.chat import ChatModel, Message, Reply, Request, Scope, ToolDefinition
from insightflow.llm.embedders import Embedder
from insightflow.llm.priority import PriorityGate
from insightflow.llm.profiles import ModelProfile, build_profile
from insightflow.llm.registry import ModelHandle, ModelRegistry
from insightflow.llm.replies import compute_prompt_budget, generate_reply, require_content
from insightflow.llm.repository import get_turn_usage
from insightflow.llm.transport import ServerError
from insightflow.llm.warming import Warmer
from insightflow.schemas.answers import Usage
from insightflow.schemas.models import ModelStatus
from insightflow.settings import Settings
from insightflow.settings.models import AgentModel

_TEST_TIMEOUT = 45
_UNAVAILABLE_STATUSES = (None, 401, 403, 404)  # errors that every call would get


class LLMGateway:
    def __init__(self, settings: Settings, store: Store, observer: CallObserver | None = None) -> None:
        self.priority = PriorityGate()
        self.registry = ModelRegistry(settings)
        self._calls = CallLog(store, observer)
        self._settings, self._store = settings, store
        self._warmer = Warmer(self.priority, settings)
        self._retiring: set[ModelHandle[ChatModel]] = set()

    def start(self) -> None:
        """Open and test the models in the background. Calls wait for a model to open, or open it."""
        for handle in self.registry.handles:
            if handle.status.state != "ready":
                handle.start_check()

    def reload_settings(self) -> None:
        """Switch to the chat models that the settings now name. Calls in progress finish on the old ones."""
        previous, self.registry = self.registry, ModelRegistry(self._settings, self.registry)
        for handle in previous.chats:
            if handle not in self.registry.chats:
                self._retiring.add(handle)
                Thread(target=self._retire_model, args=(handle,), name="model", daemon=True).start()
        self.start()

    def close(self) -> None:
        self._warmer.close()
        self.registry.close()
        for handle in self._retiring.copy():
            handle.close()

    def get_statuses(self, caller: Caller) -> list[ModelStatus]:
        for handle in self.registry.handles:
            handle.recheck_if_due()
        redacted = {"error": ModelUnavailable.brief}
        return [
            status.model_copy(update=redacted) if status.error and not caller.is_admin else status
            for status in (handle.status for handle in self.registry.handles)
        ]

    def test_models(self, caller: Caller) -> list[ModelStatus]:
        """Make a real call to each model that is not downloading or loading, and return the statuses."""
        caller.require_admin("test the models")
        deadline = monotonic() + _TEST_TIMEOUT
        checks = [handle.start_check() for handle in self.registry.handles if not handle.status.progress]
        for check in checks:
            check.join(max(0, deadline - monotonic()))
        return self.get_statuses(caller)

    def chat(
        self,
        agent: str,
        messages: Sequence[Message],
        scope: Scope,
        *,
        max_tokens: int,
        temperature: float | None = None,
        on_text: Callable[[str], None] | None = None,
        grammar: str | None = None,
        tools: Sequence[ToolDefinition] = (),
        logprobs: bool = False,
        seed: int | None = None,
        until: Callable[[Reply], bool] | None = None,
    ) -> Reply:
        """Stream one reply. Raises `EmptyReply` if it has neither text nor a tool call.

        `grammar` is GBNF, which only llama.cpp applies. `until` receives the partial reply and can end it.
        """
        request = replace(
            self._build_request(agent, messages, max_tokens, temperature),
            grammar=grammar,
            tools=tuple(tools),
            logprobs=logprobs,
            seed=seed,
            until=until,
        )
        return self._call_model(agent, request, scope, on_text)

    def generate_structured[Value: BaseModel](
        self,
        agent: str,
        messages: Sequence[Message],
        shape: type[Value],
        scope: Scope,
        *,
        max_tokens: int,
        temperature: float | None = None,
    ) -> Value:
        """A reply of type `shape`. The prompt must describe it: llama.cpp never shows the model a schema."""
        schema = shape.model_json_schema()
        request = replace(self._build_request(agent, messages, max_tokens, temperature), schema=schema)
        reply = self._call_model(agent, request, scope)
        with suppress(ValidationError):
            return _parse_reply(shape, reply, max_tokens)
        # The server did not enforce the schema, so show it to the model.
        hint = f"Reply with only a JSON object that fits this schema: {json.dumps(schema)}"
        request = replace(
            request, messages=(*messages, Message("assistant", reply.text), Message("user", hint))
        )
        try:
            return _parse_reply(shape, self._call_model(agent, request, scope), max_tokens)
        except ValidationError as error:
            raise Unavailable("The model did not reply in the form that was asked for, twice.") from error

    def warm_prefix(self, agent: str, prefix_messages: Sequence[Message]) -> None:
        """Have a model on this machine process the stable prefix of a prompt, in the background."""
        self._warmer.add_prefix(self.registry.get_chat(agent), prefix_messages)

    def get_profile(self, agent: str) -> ModelProfile:
        """Blocks until the agent's model is open."""
        capabilities = self.registry.get_chat(agent).get_model().capabilities
        return build_profile(capabilities, self._settings, thinking=self._get_config(agent).thinking)

    def count_tokens(self, agent: str, text: str) -> int:
        """Exact on llama.cpp; elsewhere an overestimate."""
        return self.registry.get_chat(agent).get_model().count_tokens(text)

    def get_prompt_budget(self, agent: str, max_tokens: int) -> int:
        """How many tokens of prompt fit beside a reply of `max_tokens`."""
        profile = self.get_profile(agent)
        return compute_prompt_budget(profile.context_window, max_tokens + profile.reasoning_budget)

    def count_queued_calls(self) -> int:
        return sum(handle.queue.waiting for handle in self.registry.chats)

    def get_usage(self, turn_id: str) -> Usage:
        return get_turn_usage(self._store, turn_id)

    def get_embedder(self) -> Embedder:
        return self.registry.embedding.get_model()

    def _retire_model(self, handle: ModelHandle[ChatModel]) -> None:
        if handle.status.state == "ready" or handle.queue.running:
            self.priority.wait_until_idle(self._settings.model_timeout)
        handle.close()
        self._retiring.discard(handle)

    def _get_config(self, agent: str) -> AgentModel:
        return self._settings.agents.get(agent, AgentModel())

    def _build_request(
        self, agent: str, messages: Sequence[Message], max_tokens: int, temperature: float | None
    ) -> Request:
        """`_send_request` applies the profile, once the model is open."""
        config = self._get_config(agent)
        temperature = config.temperature if temperature is None else temperature
        return Request(tuple(messages), max_tokens, 0, temperature, config.thinking)

    def _call_model(
        self, agent: str, request: Request, scope: Scope, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        scope.check_cancelled()
        handle = self.registry.get_chat(agent)
        name, temperature, start_time = handle.status.model or "default", request.temperature, perf_counter()
        reply, error_message = Reply("", cut_off=True), "Interrupted."
        try:
            model = handle.get_model(scope.cancelled)
            profile = build_profile(model.capabilities, self._settings, thinking=request.thinking)
            with handle.queue.acquire(scope, profile.concurrency):
                name, start_time = model.name, perf_counter()
                temperature = temperature or profile.min_temperature
                reply = self._send_request(model, request, scope, on_text)
            require_content(reply, name)
            handle.record_success()
            error_message = ""
        except InsightFlowError as error:
            error_message = error.message
            if isinstance(error, ServerError) and error.http_status in _UNAVAILABLE_STATUSES:
                handle.record_failure(error)
            raise
        finally:
            seconds = perf_counter() - start_time
            self._calls.record_call(scope, agent, name, temperature, seconds, reply, error_message or None)
        return reply

    def _send_request(
        self, model: ChatModel, request: Request, scope: Scope, on_text: Callable[[str], None] | None
    ) -> Reply:
        """Repeats the call with a reasoning budget if unrequested reasoning used up the token limit."""
        profile = build_profile(model.capabilities, self._settings, thinking=request.thinking)
        budgeted = replace(
            request,
            max_tokens=request.max_tokens + profile.reasoning_budget,
            context_window=profile.context_window,
            temperature=request.temperature or profile.min_temperature,
            logprobs=request.logprobs and profile.supports_logprobs,
        )
        reply = generate_reply(model, budgeted, scope.cancelled, on_text)
        detect_reasoning(model, request, reply, self._settings)
        is_newly_reasoning = model.capabilities.reasoning != profile.reasoning
        if is_newly_reasoning and reply.cut_off and not (on_text and reply.text):
            return self._send_request(model, request, scope, on_text)
        return reply


def _parse_reply[Value: BaseModel](shape: type[Value], reply: Reply, max_tokens: int) -> Value:
    if reply.cut_off:
        raise Unavailable(f"The model's reply was cut off at {max_tokens} tokens.")
    text = reply.text  # an unconstrained model may put a code fence or a sentence around the object
    return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])

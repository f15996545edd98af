"""Any OpenAI-compatible server, through pydantic-ai. Import this module late: the libraries load slowly."""

import re
from collections.abc import AsyncGenerator, Generator
from functools import partial
from threading import Event
from typing import Any, cast

import httpx2
from openai import AsyncOpenAI, omit
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIChatModelSettings
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from insightflow.errors import InsightFlowError
from insightflow.llm import openai_messages
from insightflow.llm.chat import ChatModel, Request, StreamChunk, StreamEnd
from insightflow.llm.profiles import Capabilities
from insightflow.llm.targets import Target
from insightflow.llm.transport import ServerError, Transport

ModelListing = dict[str, dict[str, Any]]  # the entries of GET /models, by id

_OPENAI_HOST = "api.openai.com"
_PARAMETER_COUNT = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b\b")  # in a model's name, in billions

# An unknown server has no profile and may reject these by name. A call works without them.
_OPTIONAL_FIELDS = (
    "response_format",
    "logprobs",
    "stream_options",
    "chat_template_kwargs",
    "reasoning_effort",
    "temperature",
    "seed",
    "max_tokens",
)


class OpenAIChat(ChatModel):
    def __init__(self, target: Target, transport: Transport, listing: ModelListing) -> None:
        self.name = str(target)
        self._target, self._transport, self._listing = target, transport, listing
        self._is_openai = transport.async_client.base_url.host == _OPENAI_HOST
        self._rejected_fields: set[str] = set()
        client = AsyncOpenAI(
            base_url=transport.async_client.base_url,
            api_key=target.api_key or "unused",
            http_client=transport.async_client,
            max_retries=0,  # the transport retries
        )
        provider = (
            OpenAIProvider(openai_client=client)
            if self._is_openai
            else OpenAICompatibleProvider(target.provider, openai_client=client)
        )
        self._model = OpenAIChatModel(target.name, provider=provider, profile=self._get_profile_overrides())
        self._profile = cast(dict[str, Any], self._model.profile)
        self.capabilities = self._get_capabilities()

    def stream(self, request: Request, cancelled: Event) -> Generator[StreamChunk | StreamEnd]:
        while True:
            known_rejections = set(self._rejected_fields)
            try:
                yield from self._transport.stream(partial(self._read_reply, request), cancelled)
                return
            except ServerError as error:
                self._record_rejected_fields(error)
                if self._rejected_fields == known_rejections:
                    raise

    def close(self) -> None:
        self._transport.close()

    def _get_profile_overrides(self) -> ModelProfile:
        return OpenAIModelProfile(
            supports_json_schema_output=True, openai_chat_streaming_requires_finish_reason=True
        )

    def _get_capabilities(self) -> Capabilities:
        profile, entry = self._profile, self._listing.get(self._target.name, {})
        always_reasons = profile["thinking_always_enabled"]
        billions = _PARAMETER_COUNT.search(self._target.name.lower())
        # vLLM's, Groq's and OpenRouter's names for the window.
        windows = (entry.get(key) for key in ("max_model_len", "context_window", "context_length"))
        return Capabilities(
            max_window=next(filter(None, windows), profile["context_window"]),
            parameter_count=(entry.get("meta") or {}).get("n_params")
            or (billions and float(billions[1]) * 1e9),
            supports_tools=profile["supports_tools"]
            and not (always_reasons and self._tools_exclude_reasoning),
            supports_json_schema=profile["supports_json_schema_output"],
            reasoning="always" if always_reasons else "optional",
            reasoning_temperature=1 if profile.get("openai_supports_reasoning") else 0.6,
        )

    @property
    def _tools_exclude_reasoning(self) -> bool:
        return bool(self._profile.get("openai_chat_function_tools_require_reasoning_off"))

    def _build_settings(self, request: Request) -> OpenAIChatModelSettings:
        """Provider-specific settings: sampling, the output limit and reasoning control."""
        profile = self._profile
        thinking = request.thinking and not (request.tools and self._tools_exclude_reasoning)
        is_openai_reasoner = profile.get("openai_supports_reasoning")
        settings = OpenAIChatModelSettings()
        if not (is_openai_reasoner and (thinking or profile["thinking_always_enabled"])):
            settings["temperature"] = request.temperature
            if request.logprobs and self.capabilities.supports_logprobs:
                settings["openai_logprobs"] = True
        if profile["supports_thinking"] and "reasoning_effort" not in self._rejected_fields:
            settings["thinking"] = thinking
        if self._is_openai or is_openai_reasoner:
            settings["max_tokens"] = request.max_tokens
        return settings

    def _build_extra_body(self, request: Request) -> dict[str, Any]:
        if self._is_openai or self._profile.get("openai_supports_reasoning"):
            return {}
        # The library sends `max_completion_tokens`, which many compatible servers ignore.
        limit_field = "max_completion_tokens" if "max_tokens" in self._rejected_fields else "max_tokens"
        return {
            limit_field: request.max_tokens,
            "chat_template_kwargs": {"enable_thinking": request.thinking},
        }

    async def _read_reply(self, request: Request) -> AsyncGenerator[StreamChunk | StreamEnd]:
        settings = self._build_settings(request)
        if request.seed is not None:
            settings["seed"] = request.seed
        settings["extra_body"] = self._build_extra_body(request) | dict.fromkeys(self._rejected_fields, omit)
        # The SDK would fill these from the environment, whatever the server.
        omitted = [
            "OpenAI-Organization",
            "OpenAI-Project",
            *([] if self._target.api_key else ["Authorization"]),
        ]
        settings["extra_headers"] = cast(dict[str, str], dict.fromkeys(omitted, omit))
        parameters = openai_messages.build_parameters(
            request, supports_json_schema=self.capabilities.supports_json_schema
        )
        messages = list(openai_messages.convert_messages(request.messages, self._model.system))
        try:
            async with model_request_stream(
                self._model,
                messages,
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            ) as stream:
                async for event in stream:
                    if chunk := openai_messages.convert_event(event):
                        yield chunk
                for item in openai_messages.convert_response(stream.get()):
                    yield item
        except exceptions.AgentRunError as error:
            raise self._translate_error(error) from error

    def _translate_error(self, error: exceptions.AgentRunError) -> InsightFlowError:
        transport = self._transport
        match error:
            case exceptions.ModelNotFoundError() if self._listing:
                return ServerError(
                    f"The server at {transport.address} has no model {self._target.name!r}. "
                    f"It offers: {', '.join(sorted(self._listing)[:30])}.",
                    404,
                )
            case exceptions.ModelHTTPError():
                is_overflow = isinstance(error, exceptions.ModelContextWindowExceededError)
                headers = httpx2.Headers(error.headers)
                return transport.build_status_error(
                    error.status_code, error.body, headers, is_overflow=is_overflow
                )
            case exceptions.ModelConnectionError():
                cause = error.__cause__
                while cause and not isinstance(cause, httpx2.HTTPError):
                    cause = cause.__cause__
                return transport.build_connection_error(cause)
            case exceptions.ModelAPIError(body=body) if body:  # an error event within the stream
                return transport.build_status_error(200, body, {})
            case _:
                return transport.build_protocol_error()

    def _record_rejected_fields(self, error: ServerError) -> None:
        if error.http_status not in (400, 403, 422):  # OpenAI rejects `logprobs` with a 403
            return
        message = error.message.replace("response format", "response_format")
        fields = {field for field in _OPTIONAL_FIELDS if re.search(rf"\b{field}\b", message)}
        if not ("max_completion_tokens" in message and "supported" in message):
            fields.discard("max_tokens")  # its value was rejected, not the field
        self._rejected_fields |= fields
        self.capabilities.supports_logprobs &= "logprobs" not in fields
        self.capabilities.supports_json_schema &= "response_format" not in fields

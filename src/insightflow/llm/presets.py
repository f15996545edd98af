"""Groq and Gemini: their OpenAI-compatible endpoints, with pydantic-ai's profiles of their models."""

from dataclasses import replace
from typing import Any

import httpx2
from pydantic_ai.models.openai import OpenAIChatModelSettings
from pydantic_ai.profiles import ModelProfile, merge_profile
from pydantic_ai.profiles.google import google_model_profile
from pydantic_ai.profiles.groq import groq_model_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile

from insightflow.llm.chat import Request
from insightflow.llm.openai import ModelListing, OpenAIChat
from insightflow.llm.profiles import Capabilities
from insightflow.llm.targets import Target
from insightflow.llm.transport import Transport


class GroqChat(OpenAIChat):
    def __init__(self, target: Target, transport: Transport, listing: ModelListing) -> None:
        super().__init__(target, transport, listing)
        transport.async_client.event_hooks["response"].append(self._apply_rate_limit)

    async def _apply_rate_limit(self, response: httpx2.Response) -> None:
        """Groq answers 413 to a request above the account's tokens a minute, so that caps the window."""
        limit = response.headers.get("x-ratelimit-limit-tokens", "")
        if limit.isdecimal():
            self.capabilities.max_window = min(int(limit), self.capabilities.max_window or int(limit))

    def _get_profile_overrides(self) -> ModelProfile:
        name = self._target.name
        return merge_profile(
            super()._get_profile_overrides(),
            ModelProfile(supports_json_schema_output=name.startswith("openai/gpt-oss")),
            groq_model_profile(name),
        )

    def _get_capabilities(self) -> Capabilities:
        return replace(super()._get_capabilities(), supports_logprobs=False)

    def _build_settings(self, request: Request) -> OpenAIChatModelSettings:
        settings = OpenAIChatModelSettings(temperature=request.temperature, max_tokens=request.max_tokens)
        if not request.thinking and self._profile["groq_supports_reasoning_disable"]:
            settings["openai_reasoning_effort"] = "none"
        elif not request.thinking and self._profile["groq_supports_graded_reasoning_effort"]:
            settings["openai_reasoning_effort"] = "low"
        return settings

    def _build_extra_body(self, request: Request) -> dict[str, Any]:
        return {}


class GeminiChat(OpenAIChat):
    def _get_profile_overrides(self) -> ModelProfile:
        profile: dict[str, Any] = dict(google_model_profile(self._target.name) or {})
        # Only Gemini 2.5 Flash accepts `reasoning_effort: "none"`. Gemini 3 has levels, and none is zero.
        always_reasons = profile["thinking_always_enabled"] or profile["google_supports_thinking_level"]
        return merge_profile(
            super()._get_profile_overrides(),
            OpenAIModelProfile(
                json_schema_transformer=profile["json_schema_transformer"],
                supports_thinking=profile["supports_thinking"],
                thinking_always_enabled=always_reasons,
                openai_supports_strict_tool_definition=False,
                openai_chat_supports_max_completion_tokens=False,
                openai_chat_streaming_repeats_usage_totals=True,
            ),
        )

    def _get_capabilities(self) -> Capabilities:
        return replace(super()._get_capabilities(), supports_logprobs=False, reasoning_temperature=1)

    def _build_settings(self, request: Request) -> OpenAIChatModelSettings:
        settings = OpenAIChatModelSettings(temperature=request.temperature, max_tokens=request.max_tokens)
        if self._profile["supports_thinking"] and not request.thinking:
            settings["openai_reasoning_effort"] = (
                "low" if self._profile["thinking_always_enabled"] else "none"
            )
        return settings

    def _build_extra_body(self, request: Request) -> dict[str, Any]:
        return {}

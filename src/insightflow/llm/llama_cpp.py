"""llama-server, which adds grammars, slots and exact token counts to the OpenAI API."""

from typing import Any, Literal

from pydantic_ai.models.openai import OpenAIChatModelSettings
from pydantic_ai.profiles import ModelProfile, merge_profile

from insightflow.llm.chat import Request
from insightflow.llm.openai import OpenAIChat
from insightflow.llm.profiles import Capabilities


class LlamaCppChat(OpenAIChat):
    def count_tokens(self, text: str) -> int:
        body = {"model": self._target.name, "content": text, "parse_special": False}
        with self._transport.translate_errors():
            return len(self._transport.request_json("../tokenize", body)["tokens"])

    def copy_slot(self, slot: int, action: Literal["save", "restore"], filename: str) -> None:
        """`filename` is relative to the server's `slot_save_path`."""
        self._transport.request_json(f"../slots/{slot}?action={action}", {"filename": filename})

    def _get_profile_overrides(self) -> ModelProfile:
        # Whatever the model's name, the chat template controls reasoning and any schema is accepted.
        overrides = ModelProfile(json_schema_transformer=None, supports_thinking=False)
        return merge_profile(super()._get_profile_overrides(), overrides)

    def _get_capabilities(self) -> Capabilities:
        properties = self._transport.probe_route("../props")
        # A server with one model answers to any name.
        entry = self._listing.get(self._target.name) or next(iter(self._listing.values()), {})
        return Capabilities(
            max_window=properties.get("default_generation_settings", {}).get("n_ctx"),
            concurrency=properties.get("total_slots", 1),
            parameter_count=(entry.get("meta") or {}).get("n_params"),
            supports_tools=properties.get("chat_template_caps", {}).get("supports_tool_calls", True),
            is_self_hosted=True,
            is_local=self._transport.is_loopback,
        )

    def _build_settings(self, request: Request) -> OpenAIChatModelSettings:
        settings = OpenAIChatModelSettings(temperature=request.temperature)
        if request.logprobs and not request.tools:  # llama.cpp does not stream them beside tools
            settings.update({"openai_logprobs": True, "openai_top_logprobs": 1})
        return settings

    def _build_extra_body(self, request: Request) -> dict[str, Any]:
        fields = {"grammar": request.grammar, "id_slot": request.slot}
        return super()._build_extra_body(request) | {
            name: value for name, value in fields.items() if value is not None
        }

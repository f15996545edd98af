"""Ollama's native API, the only one of its two that can set the window and refuse to truncate a prompt."""

import json
import os
import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any
from uuid import uuid4

from insightflow.errors import Unavailable
from insightflow.llm.chat import ChatModel, Message, Request, StreamChunk, StreamEnd, ToolCall
from insightflow.llm.profiles import HOSTED_CONCURRENCY, Capabilities
from insightflow.llm.progress import ModelNotServed, ProgressCallback
from insightflow.llm.transport import ServerError, Transport
from insightflow.schemas.models import Progress

KEEP_ALIVE = "1h"  # Ollama's five minutes would make most questions wait for the model to load
_GPT_OSS = "gptoss"
_REFUSED = re.compile(r"pull model manifest: (file does not exist|40[34]\b)")


@dataclass(frozen=True)
class InstalledModel:
    tag: str
    name: str  # with the digest, since a tag can be moved
    window: int | None
    architecture: str
    parameter_count: int | None
    features: tuple[str, ...]  # Ollama's `capabilities`, such as "tools" and "thinking"
    hosted: bool  # Ollama passes calls for a cloud model on to its own service


def is_running(transport: Transport) -> bool:
    return "version" in transport.probe_route("api/version")


def install_model(transport: Transport, tag: str, report: ProgressCallback) -> InstalledModel:
    """Describe a model, pulling it first if Ollama does not have it."""
    try:
        details = transport.request_json("api/show", {"model": tag})
    except ServerError as error:
        if error.http_status != 404:
            raise
        _pull_model(transport, tag, report)
        details = transport.request_json("api/show", {"model": tag})
    with transport.translate_errors():
        digest = _find_entry(transport, "api/tags", tag).get("digest", "")[:12]
        model_info = details.get("model_info") or {}
        served_tag = tag
        if model_info.get("general.architecture") == "smollm3" and "tools" not in details.get(
            "capabilities", ()
        ):
            served_tag = _add_smollm3_template(transport, tag, digest)
            details = transport.request_json("api/show", {"model": served_tag})
        return InstalledModel(
            tag=served_tag,
            name=f"ollama:{tag}@{digest}" if digest else f"ollama:{tag}",
            window=model_info.get(f"{model_info.get('general.architecture')}.context_length"),
            architecture=model_info.get("general.architecture", ""),
            parameter_count=model_info.get("general.parameter_count"),
            features=tuple(details.get("capabilities", ())),
            hosted=bool(details.get("remote_host")) or tag.endswith("cloud"),
        )


def _add_smollm3_template(transport: Transport, tag: str, digest: str) -> str:
    """Create a tag that shares the weights of `tag`. Ollama has no chat template of its own for SmolLM3."""
    new_tag = f"insightflow-smollm3:{digest or 'latest'}"
    template = Path(__file__).with_name("smollm3.gotmpl").read_text(encoding="utf-8")
    transport.request_json(
        "api/create", {"model": new_tag, "from": tag, "template": template, "stream": False}
    )
    return new_tag


def _find_entry(transport: Transport, path: str, tag: str) -> dict[str, Any]:
    models = transport.probe_route(path).get("models") or []
    return next((model for model in models if model["name"] in (tag, f"{tag}:latest")), {})


def _pull_model(transport: Transport, tag: str, report: ProgressCallback) -> None:
    status = None
    try:
        with closing(transport.stream_json_lines("api/pull", {"model": tag}, Event(), timed=False)) as events:
            for event in events:
                status = event.get("status")
                if event.get("total"):
                    done = event.get("completed", 0)
                    report(Progress(step=f"Downloading ollama:{tag}", done=done, total=event["total"]))
        if status != "success":
            raise transport.build_connection_error()
    except ServerError as error:
        raise (ModelNotServed if _REFUSED.search(error.message) else Unavailable)(
            f"Ollama does not have {tag} and could not fetch it. {error.message} "
            f"Check the name, and try `ollama pull {tag}`."
        ) from error


class OllamaChat(ChatModel):
    def __init__(self, model: InstalledModel, transport: Transport) -> None:
        self.name = model.name
        self._model, self._transport = model, transport
        slot_count = os.environ.get("OLLAMA_NUM_PARALLEL", "")  # the API does not report it
        concurrency = max(1, int(slot_count)) if slot_count.isdecimal() else 1
        self.capabilities = Capabilities(
            max_window=model.window,
            concurrency=HOSTED_CONCURRENCY if model.hosted else concurrency,
            parameter_count=model.parameter_count,
            supports_tools="tools" in model.features,
            reasoning="always" if model.architecture == _GPT_OSS else "optional",
            is_self_hosted=not model.hosted,
            is_local=transport.is_loopback and not model.hosted,
        )

    def stream(self, request: Request, cancelled: Event) -> Generator[StreamChunk | StreamEnd]:
        transport = self._transport
        tool_calls: list[ToolCall] = []
        with closing(transport.stream_json_lines("api/chat", self._build_body(request), cancelled)) as events:
            for event in events:
                with transport.translate_errors():
                    message = event.get("message", {})
                    tool_calls += map(_parse_tool_call, message.get("tool_calls") or ())
                    chunk = StreamChunk(
                        message.get("content", ""),
                        tuple((token["token"], token["logprob"]) for token in event.get("logprobs") or ()),
                        is_reasoning=bool(message.get("thinking", "").strip()),
                    )
                    end = StreamEnd(
                        cut_off=event.get("done_reason") == "length",
                        prompt_tokens=event.get("prompt_eval_count", 0),
                        cached_tokens=event.get("prompt_eval_cached_count", 0),
                        completion_tokens=event.get("eval_count", 0),
                        tool_calls=tuple(tool_calls),
                    )
                yield chunk
                if event.get("done"):
                    yield end
                    return
        raise transport.build_connection_error()

    def uses_gpu(self) -> bool | None:
        loaded = _find_entry(self._transport, "api/ps", self._model.tag)
        return bool(loaded.get("size_vram")) if loaded else None

    def close(self) -> None:
        self._transport.close()

    def _get_think_option(self, request: Request) -> bool | str:
        if self._model.architecture == _GPT_OSS:  # it takes a level and ignores a boolean
            return "medium" if request.thinking else "low"
        # With `think: false`, a model that always reasons writes its reasoning into the content.
        is_reasoning = request.thinking or self.capabilities.reasoning == "always"
        return is_reasoning and "thinking" in self._model.features

    def _build_body(self, request: Request) -> dict[str, Any]:
        options: dict[str, Any] = {
            "num_ctx": request.context_window,  # the same in every call: a change reloads the model
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "repeat_penalty": 1,  # SQL and quotations must repeat the prompt's words exactly
        }
        if request.seed is not None:
            options["seed"] = request.seed
        tool_names = {call.id: call.name for message in request.messages for call in message.tool_calls}
        body = {
            "model": self._model.tag,
            "messages": [_convert_message(message, tool_names) for message in request.messages],
            "options": options,
            "think": self._get_think_option(request),
            "logprobs": request.logprobs,
            "truncate": False,
            "shift": False,
            "keep_alive": KEEP_ALIVE,
        }
        if request.schema:
            body["format"] = request.schema
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        return body


def _parse_tool_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"]
    arguments = json.dumps(function.get("arguments") or {}, ensure_ascii=False)
    return ToolCall(call.get("id") or f"call_{uuid4().hex[:8]}", function["name"], arguments)


def _convert_message(message: Message, tool_names: dict[str, str]) -> dict[str, Any]:
    converted: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        converted["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": json.loads(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.tool_call_id:
        converted |= {"tool_call_id": message.tool_call_id, "tool_name": tool_names[message.tool_call_id]}
    return converted

"""One model call: the prompt is escaped and checked against the window, and reasoning is removed."""

import json
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from threading import Event

from insightflow.errors import ModelUnavailable
from insightflow.llm.chat import ChatModel, Message, Reply, Request, StreamEnd
from insightflow.llm.tokens import estimate_tokens
from insightflow.llm.transport import PromptTooLarge
from insightflow.strings import sanitize_text

# What a chat template adds: role tokens around each message, and often a system prompt of its own.
_TOKENS_PER_MESSAGE = 8
_TEMPLATE_TOKENS = 48
_TYPICAL_MESSAGE_COUNT = 32
_MAX_TOKEN_LENGTH, _SPARE_CHARACTERS = 16, 10_000

_CONTROL_TOKEN_START = re.compile(
    r"<(?=[|｜][\w▁]+[|｜]>|(?:start|end)_of_turn>|/?(?:think|tool_call|tool_response)>)"
    r"|\[(?=/?INST\])"
    r"|/(?=think|no_think|system_override)"
)
_ESCAPE = re.compile("(?<=[</[])\u200b")
_REASONING_BLOCK = re.compile(r"(?:\A\s*)?<think>.*?(?:</think>\s*|\Z)", re.S)
_TAGGED_REASONING = re.compile(r"<think>\s*(?!</think>)\S|\A(?!.*<think>)\s*\S.*</think>", re.S)
_OPEN_TAG, _CLOSE_TAG = "<think>", "</think>"


class EmptyReply(ModelUnavailable):
    """The model returned neither text nor a tool call."""

    brief = "The model gave an empty reply. Ask again, or tell an admin."


def require_content(reply: Reply, model_name: str) -> Reply:
    if reply.text.strip() or reply.tool_calls:
        return reply
    cause = " It reached its token limit while reasoning: raise INSIGHTFLOW_THINKING_TOKENS."
    raise EmptyReply(f"{model_name} gave an empty reply.{cause if reply.cut_off else ''}")


def compute_prompt_budget(window: int, max_tokens: int, message_count: int = _TYPICAL_MESSAGE_COUNT) -> int:
    return max(0, window - max_tokens - _TEMPLATE_TOKENS - _TOKENS_PER_MESSAGE * message_count)


def escape_control_tokens(text: str) -> str:
    """Break up role tokens and template switches, which a server would obey even inside a row or passage."""
    return _CONTROL_TOKEN_START.sub("\\g<0>\u200b", text)


def generate_reply(
    model: ChatModel, request: Request, cancelled: Event, on_text: Callable[[str], None] | None = None
) -> Reply:
    is_reasoning = request.thinking or model.capabilities.reasoning == "always"
    prepared = replace(
        request,
        messages=tuple(map(_escape_message, request.messages)),
        grammar=None if is_reasoning else request.grammar,  # it would constrain the reasoning too
    )
    _check_prompt_size(model, prepared)

    raw, emitted, chunk_count, end = "", "", 0, StreamEnd(True, 0, 0, 0)
    has_separate_reasoning = False
    logprobs: list[tuple[str, float]] = []
    with closing(model.stream(prepared, cancelled)) as stream:
        for item in stream:
            if isinstance(item, StreamEnd):
                end = item
                continue
            has_separate_reasoning |= item.is_reasoning
            raw += sanitize_text(item.text if raw or not has_separate_reasoning else item.text.lstrip())
            if len(raw) > _SPARE_CHARACTERS + _MAX_TOKEN_LENGTH * request.max_tokens:
                break  # the server ignores the limit, and may never stop
            logprobs += item.logprobs
            may_be_reasoning = is_reasoning and not has_separate_reasoning
            if on_text and (stable := _get_stable_text(raw, may_be_reasoning)).startswith(emitted):
                if stable != emitted:
                    on_text(stable[len(emitted) :])
                emitted = stable
            if request.until and item.text and not (is_reasoning or _OPEN_TAG in raw):
                chunk_count += 1
                if request.until(Reply(_clean_text(raw), cut_off=True, logprobs=tuple(logprobs))):
                    end = StreamEnd(True, estimate_tokens(_get_prompt_text(prepared)), 0, chunk_count)
                    break

    text = _clean_text(raw)
    if on_text and text != emitted and text.startswith(emitted):
        on_text(text[len(emitted) :])
    has_reasoning = has_separate_reasoning or bool(_TAGGED_REASONING.search(raw))
    return Reply(
        text=text,
        cut_off=end.cut_off or raw.rfind(_OPEN_TAG) > raw.rfind(_CLOSE_TAG),
        prompt_tokens=end.prompt_tokens,
        cached_tokens=end.cached_tokens,
        completion_tokens=end.completion_tokens,
        logprobs=() if is_reasoning or has_reasoning else tuple(logprobs),
        tool_calls=tuple(
            replace(call, arguments=_ESCAPE.sub("", sanitize_text(call.arguments))) for call in end.tool_calls
        ),
        has_reasoning=has_reasoning,
    )


def _escape_message(message: Message) -> Message:
    calls = (replace(call, arguments=escape_control_tokens(call.arguments)) for call in message.tool_calls)
    content = escape_control_tokens(sanitize_text(message.content))
    return replace(message, content=content, tool_calls=tuple(calls))


def _get_prompt_text(request: Request) -> str:
    texts = [message.content for message in request.messages]
    texts += (call.arguments for message in request.messages for call in message.tool_calls)
    texts += (json.dumps(vars(tool)) for tool in request.tools)
    return "\n".join(texts)


def _check_prompt_size(model: ChatModel, request: Request) -> None:
    budget = compute_prompt_budget(request.context_window, request.max_tokens, len(request.messages))
    text = _get_prompt_text(request)
    # No token is shorter than a byte, so a short prompt needs no count.
    if len(text.encode()) > budget and (token_count := model.count_tokens(text)) > budget:
        raise PromptTooLarge(
            f"The prompt has {token_count:,} tokens, but only {budget:,} fit beside the reply in a window of "
            f"{request.context_window:,}. Ask a shorter question, or raise INSIGHTFLOW_TOKEN_BUDGET."
        )


def _clean_text(raw: str) -> str:
    """The reply without reasoning, and with quoted control tokens unescaped."""
    text = _REASONING_BLOCK.sub("", raw)
    # Some templates open the reasoning block themselves, so that the reply holds only its end.
    _, close_tag, answer = text.rpartition(_CLOSE_TAG)
    return _ESCAPE.sub("", answer.lstrip() if close_tag else text.lstrip("\n"))


def _get_stable_text(raw: str, may_be_reasoning: bool) -> str:
    """The part of an unfinished reply that later chunks cannot change."""
    if _OPEN_TAG.startswith(raw.lstrip()) or (
        may_be_reasoning and _CLOSE_TAG not in raw and _OPEN_TAG not in raw
    ):
        return ""
    text = _clean_text(raw)
    before, bracket, after = text.rpartition("<")
    is_partial_tag = bracket and any(tag.startswith(bracket + after) for tag in (_OPEN_TAG, _CLOSE_TAG))
    return before if is_partial_tag else text

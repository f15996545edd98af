"""Request and reply types for chat models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from threading import Event
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass as validated

from insightflow.auth.callers import Caller
from insightflow.errors import Cancelled
from insightflow.llm.profiles import Capabilities
from insightflow.llm.tokens import estimate_tokens

TokenCount = Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, not yet validated
    # Opaque data that the provider requires back with the call, such as Gemini's thought signature.
    provider_details: dict[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()  # role "assistant" only
    tool_call_id: str | None = None  # role "tool" only
    is_stable: bool = False  # holds no question, row or passage, so it may be saved in a cached prefix


@dataclass(frozen=True)
class Reply:
    text: str  # never holds thinking
    cut_off: bool  # the model ran out of tokens, or never closed its thinking
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    logprobs: tuple[tuple[str, float], ...] = ()  # per token, when asked for and the server gives them
    tool_calls: tuple[ToolCall, ...] = ()
    has_reasoning: bool = False  # the model generated reasoning, which `text` omits


@dataclass(frozen=True)
class Scope:
    """On whose behalf calls are made, for the call log and for stopping them."""

    caller: Caller
    question: str = ""
    turn_id: str | None = None
    cancelled: Event = field(default_factory=Event)
    # Receives the call's queue position while it waits for the model, then 0.
    on_queue: Callable[[int], None] = lambda position: None

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int  # including reasoning
    context_window: int
    temperature: float = 0
    thinking: bool = False  # whether reasoning is requested; some models reason regardless
    grammar: str | None = None
    schema: dict[str, Any] | None = None
    tools: tuple[ToolDefinition, ...] = ()
    logprobs: bool = False
    seed: int | None = None
    until: Callable[[Reply], bool] | None = None  # receives the partial reply; True ends generation
    slot: int | None = None  # the llama.cpp slot to run in
    is_warmup: bool = False  # the messages are a stable prefix, which may be saved to disk


@validated(frozen=True)
class StreamChunk:
    """Part of a reply, as the server sent it."""

    text: str = ""
    logprobs: tuple[tuple[str, FiniteFloat], ...] = ()
    is_reasoning: bool = False  # the server sent reasoning apart from the text


@validated(frozen=True)
class StreamEnd:
    """The last item of every complete reply."""

    cut_off: bool
    prompt_tokens: TokenCount
    cached_tokens: TokenCount
    completion_tokens: TokenCount
    tool_calls: tuple[ToolCall, ...] = ()


class ChatModel(ABC):
    """One model on one server."""

    name: str  # distinguishes two builds in the call log
    capabilities: Capabilities

    @abstractmethod
    def stream(self, request: Request, cancelled: Event) -> Generator[StreamChunk | StreamEnd]: ...

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def uses_gpu(self) -> bool | None:
        """None if the server does not say."""
        return None

    @abstractmethod
    def close(self) -> None: ...


def build_examples(exchanges: Iterable[tuple[str, str]]) -> list[Message]:
    """Few-shot examples as earlier turns, which small models imitate better than text in instructions."""
    return [
        message
        for prompt, reply in exchanges
        for message in (Message("user", prompt, is_stable=True), Message("assistant", reply, is_stable=True))
    ]


def get_stable_prefix(messages: Iterable[Message]) -> tuple[Message, ...]:
    return tuple(takewhile(lambda message: message.role == "system" or message.is_stable, messages))


def build_warmup_request(
    prefix: tuple[Message, ...], context_window: int, tools: tuple[ToolDefinition, ...] = ()
) -> Request:
    """A request that makes the server process `prefix`. Chat templates require a final user message."""
    return Request((*prefix, Message("user", "?")), 1, context_window, tools=tools, is_warmup=True)

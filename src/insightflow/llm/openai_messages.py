"""Converts requests and replies to and from pydantic-ai's types."""

from collections.abc import Iterator, Sequence

from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from insightflow.llm.chat import Message, Request, StreamChunk, StreamEnd, ToolCall


def convert_messages(messages: Sequence[Message], provider_name: str) -> Iterator[parts.ModelMessage]:
    tool_names = {call.id: call.name for message in messages for call in message.tool_calls}
    for message in messages:
        match message.role:
            case "system":
                yield parts.ModelRequest([parts.SystemPromptPart(message.content)])
            case "user":
                yield parts.ModelRequest([parts.UserPromptPart(message.content)])
            case "tool":
                call_id = message.tool_call_id or ""
                yield parts.ModelRequest(
                    [parts.ToolReturnPart(tool_names[call_id], message.content, call_id)]
                )
            case "assistant":
                text = [parts.TextPart(message.content)] if message.content else []
                calls = [
                    parts.ToolCallPart(
                        call.name,
                        call.arguments,
                        call.id,
                        provider_name=provider_name,
                        provider_details=call.provider_details,
                    )
                    for call in message.tool_calls
                ]
                yield parts.ModelResponse([*text, *calls], provider_name=provider_name)


def build_parameters(request: Request, *, supports_json_schema: bool) -> ModelRequestParameters:
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.parameters)
        for tool in request.tools
    ]
    if request.schema is None:
        return ModelRequestParameters(function_tools=tools)
    return ModelRequestParameters(
        function_tools=tools,
        output_mode="native" if supports_json_schema else "prompted",
        output_object=OutputObjectDefinition(request.schema, name="reply"),
    )


def convert_event(event: parts.ModelResponseStreamEvent) -> StreamChunk | None:
    match event:
        case (
            parts.PartStartEvent(part=parts.TextPart(content=text))
            | parts.PartDeltaEvent(delta=parts.TextPartDelta(content_delta=text))
        ):
            return StreamChunk(text)
        case (
            parts.PartStartEvent(part=parts.ThinkingPart(content=reasoning))
            | parts.PartDeltaEvent(delta=parts.ThinkingPartDelta(content_delta=str(reasoning)))
        ) if reasoning.strip():
            return StreamChunk(is_reasoning=True)
        case _:
            return None


def convert_response(response: parts.ModelResponse) -> tuple[StreamChunk, StreamEnd]:
    """The parts of a reply that are known only at its end."""
    usage = response.usage
    tokens = (response.provider_details or {}).get("logprobs") or ()
    chunk = StreamChunk(
        logprobs=tuple((token["token"], token["logprob"]) for token in tokens),
        is_reasoning=bool(usage.details.get("reasoning_tokens")),
    )
    return chunk, StreamEnd(
        cut_off=response.finish_reason in ("length", "content_filter"),
        prompt_tokens=usage.input_tokens,
        cached_tokens=usage.cache_read_tokens,
        completion_tokens=usage.output_tokens,
        tool_calls=tuple(
            ToolCall(call.tool_call_id, call.tool_name, call.args_as_json_str(), call.provider_details)
            for call in response.tool_calls
        ),
    )

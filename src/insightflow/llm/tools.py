"""The tool-calling loop that agents share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.llm.chat import Message, Reply, ToolCall, ToolDefinition


@dataclass(frozen=True)
class Tool[Arguments: BaseModel]:
    """A read-only look-up. The docstring of `arguments_type` describes it to the model."""

    name: str
    arguments_type: type[Arguments]
    execute: Callable[[Arguments], str]

    @property
    def definition(self) -> ToolDefinition:
        parameters = self.arguments_type.model_json_schema()
        return ToolDefinition(self.name, parameters.pop("description", ""), parameters)


def run_tool_loop(
    generate: Callable[[Sequence[Message], Sequence[ToolDefinition]], Reply],
    messages: list[Message],
    tools: Sequence[Tool[Any]],
    step_budget: int,
) -> Reply:
    """Call `generate` until it replies without a tool call, at most `step_budget` times.

    Tool calls and their results are appended to `messages`. The last step is offered no tools.
    """
    definitions = [tool.definition for tool in tools]
    for _ in range(step_budget - 1):
        reply = generate(messages, definitions)
        if not reply.tool_calls:
            return reply
        messages.append(Message("assistant", reply.text, tool_calls=reply.tool_calls))
        messages.extend(
            Message("tool", _execute_call(call, tools), tool_call_id=call.id) for call in reply.tool_calls
        )
    return generate(messages, ())


def _execute_call(call: ToolCall, tools: Sequence[Tool[Any]]) -> str:
    """The tool's result, or an error message that lets the model correct the call."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return f"Error: no tool is named {call.name!r}. Available: {', '.join(tool.name for tool in tools)}."
    try:
        arguments = tool.arguments_type.model_validate_json(call.arguments)
    except ValidationError as error:
        return f"Error: invalid arguments: {error.json(include_url=False, include_input=False)}"
    try:
        return tool.execute(arguments)
    except (InvalidInput, NotFound, Refused) as error:
        return f"Error: {error.message}"

"""Merges older messages into a conversation's rolling summary."""

from collections.abc import Sequence

from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway

_INSTRUCTIONS = (
    "Update the summary of a conversation with its new messages. Keep the subjects, names and figures "
    "that a later question could refer to. Reply with the summary alone, in at most 100 words."
)
_MAX_EXCERPT_LENGTH = 300


def summarize_messages(models: LLMGateway, summary: str, messages: Sequence[Message], scope: Scope) -> str:
    """Only the user's messages are read: the supervisor sees the summary, and must not see retrieved text."""
    lines = "\n".join(message.content[:_MAX_EXCERPT_LENGTH] for message in messages if message.role == "user")
    content = f"Summary so far: {summary or 'none'}\n\nThe start of each new message:\n{lines}"
    prompt = [Message("system", _INSTRUCTIONS), Message("user", content)]
    return models.chat("writer", prompt, scope, max_tokens=200).text.strip().replace("\0", "") or summary

"""Asks the model which stored memories a new statement supersedes."""

import logging
from collections.abc import Sequence

from pydantic import BaseModel

from insightflow.errors import Unavailable
from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.memory import Memory

log = logging.getLogger(__name__)

AGENT = "supervisor"  # whose model settings apply
MAX_REPLY_TOKENS = 60

SYSTEM_PROMPT = """\
You maintain a user's saved statements. List the saved statements that the new one makes false or repeats. \
A saved statement that can still be true beside the new one stays, even if it is on the same subject.
Reply with JSON: {"replaces": [their numbers]}. The list is usually empty."""


class ReplacementDecision(BaseModel):
    replaces: list[int]


def select_replaced(
    models: LLMGateway, text: str, candidates: Sequence[Memory], scope: Scope
) -> list[Memory]:
    """The `candidates` that `text` supersedes. A failed model call replaces none."""
    if not candidates:
        return []
    numbered = dict(enumerate(candidates, 1))
    listing = "\n".join(f"{number}. {memory.text}" for number, memory in numbered.items())
    messages = [Message("system", SYSTEM_PROMPT), Message("user", f"Saved:\n{listing}\n\nNew: {text}")]
    try:
        decision = models.generate_structured(
            AGENT, messages, ReplacementDecision, scope, max_tokens=MAX_REPLY_TOKENS
        )
    except Unavailable as error:
        log.warning("The memory replacement call failed: %s", error.message)
        return []
    return [memory for number, memory in numbered.items() if number in decision.replaces]

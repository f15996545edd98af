"""Translates notices that code wrote into the user's language."""

from collections.abc import Sequence

from insightflow.errors import TooLarge, Unavailable
from insightflow.figures import find_untraced_figures
from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway

INSTRUCTIONS = (
    "You translate a notice. Keep its names, values, dates and line breaks unchanged. "
    "Reply with the translation alone."
)
_MAX_REPLY_TOKENS = 400


def translate_notice(llm: LLMGateway, agent: str, notice: str, language: str | None, scope: Scope) -> str:
    """Return `notice` unchanged if the call fails, or if the translation adds or loses a figure."""
    if not notice or language in (None, "English"):
        return notice
    messages = [Message("system", INSTRUCTIONS), Message("user", f"Into {language}:\n{notice}")]
    try:
        reply = llm.chat(agent, messages, scope, max_tokens=_MAX_REPLY_TOKENS)
    except TooLarge, Unavailable:
        return notice
    text = reply.text.strip()
    has_changed_figures = find_untraced_figures(text, [notice]) or find_untraced_figures(notice, [text])
    return notice if reply.cut_off or has_changed_figures else text


def translate_notices(
    llm: LLMGateway, agent: str, notices: Sequence[str], language: str | None, scope: Scope
) -> list[str]:
    """Translate `notices` in one call. They are returned unchanged if the line counts differ."""
    text = "\n".join(notices)
    translation = translate_notice(llm, agent, text, language, scope)
    lines = [line.strip() for line in translation.splitlines() if line.strip()]
    return lines if translation != text and len(lines) == len(notices) else list(notices)

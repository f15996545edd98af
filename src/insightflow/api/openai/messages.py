"""Converts a client's message list to a question, and an answer to the assistant's message.

Each reply ends in a link to its turn. A client sends that back in the history, which lets a follow-up
continue the stored conversation. Nothing else in a system, assistant or tool message is read.
"""

import re
from collections.abc import Sequence

from insightflow.auth.callers import Caller
from insightflow.conversations.export import escape_line, format_evidence
from insightflow.conversations.service import ConversationService
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.answers import MAX_EARLIER_MESSAGES, MAX_KEPT_CHARACTERS, Answer, Effort, Question
from insightflow.schemas.openai import ChatMessage

_MAX_TABLE_ROWS = 50
_TURN_LINK = re.compile(r"#turn=([0-9a-f]{32})\)\Z")
_HTML_TAG_START = re.compile(r"<(?=[A-Za-z/!?])")
_LINK_TARGET_START = re.compile(r"(?<=\])[(:]")


def build_question(
    conversations: ConversationService, caller: Caller, messages: Sequence[ChatMessage], effort: Effort
) -> Question:
    dialogue = [message for message in messages if message.role not in ("system", "developer")]
    question = Question(message=_get_request_text(dialogue), effort=effort)
    earlier_messages = []
    for message in reversed(dialogue[:-1]):
        text = message.get_text()
        if message.role == "user" and text:
            earlier_messages.append(text[:MAX_KEPT_CHARACTERS])
        link = _TURN_LINK.search(text) if message.role == "assistant" else None
        if link and (continuation := conversations.find_continuation(caller, link[1])):
            question.conversation_id = continuation.conversation_id
            # After a regenerated reply or an edited message, later turns are not in the client's history.
            question.retry_of = continuation.next_turn_id
            break
        if len(earlier_messages) == MAX_EARLIER_MESSAGES:
            break
    question.earlier_messages = earlier_messages[::-1]
    return question


def _get_request_text(dialogue: Sequence[ChatMessage]) -> str:
    if not dialogue or dialogue[-1].role != "user":
        raise InvalidInput("messages: the last message must have the role `user`.")
    content, text = dialogue[-1].content, dialogue[-1].get_text()
    if isinstance(content, list) and any(part.type != "text" for part in content):
        raise InvalidInput("messages: only `text` parts are supported. Add files in InsightFlow's web app.")
    if not text:
        raise InvalidInput("messages: the last message is empty.")
    if len(text) > MAX_KEPT_CHARACTERS:
        raise TooLarge(f"messages: the last message exceeds {MAX_KEPT_CHARACTERS:,} characters.")
    return text


def format_answer(answer: Answer, origin: str) -> str:
    """Return Markdown: the text, its evidence, and a link to the turn in the web app at `origin`."""
    label = "Review and approve" if answer.status == "awaiting_approval" else "Open"
    blocks = [
        _escape_links(answer.text),
        "\n".join(f"{number}. {escape_line(each.label)}" for number, each in enumerate(answer.choices, 1)),
        "\n".join(f"- {escape_line(reason)}" for reason in answer.reasons if reason not in answer.text),
        *format_evidence(answer.truncate_rows(_MAX_TABLE_ROWS)),
        f"[{label} in InsightFlow]({origin}/?c={answer.conversation_id}#turn={answer.turn_id})",
    ]
    return "\n\n".join(filter(None, blocks))


def _escape_links(markdown: str) -> str:
    """Disable links, images and HTML. A client would fetch an image's URL, which could carry private data."""
    return _LINK_TARGET_START.sub(r"\\\g<0>", _HTML_TAG_START.sub("&lt;", markdown))

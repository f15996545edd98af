"""What the executor drafts from, and its prompt. No cell, passage or answer text enters the prompt."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from pydantic import JsonValue

from insightflow.actions.directory import normalize_name
from insightflow.agents.executor.drafts import SYSTEM_PROMPT
from insightflow.agents.executor.errors import InvalidDraft
from insightflow.agents.executor.results import Result
from insightflow.llm.chat import Message
from insightflow.schemas.actions import Action

MAX_LISTED_NAMES = 60
MAX_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class Clarification:
    message: str  # the user's
    question: str  # the executor's reply to it


@dataclass(frozen=True)
class PendingDraft:
    request: str  # the user's words that produced it
    action: Action


@dataclass(frozen=True)
class ActionRequest:
    message: str
    clarifications: Sequence[Clarification] = ()  # directly before `message`, oldest first
    results: Sequence[Result] = ()  # newest first
    pending: Mapping[int, PendingDraft] = field(default_factory=dict)  # by the number in the prompt
    memories: Sequence[str] = ()
    sources: Sequence[str] = ()  # names that the user picked

    @property
    def messages(self) -> list[str]:
        return [*(each.message for each in self.clarifications), self.message]

    @property
    def user_text(self) -> str:
        """Everything in the prompt that the user wrote."""
        return "\n".join([*self.memories, *(each.request for each in self.pending.values()), *self.messages])

    @property
    def drafted_addresses(self) -> list[str]:
        """The recipients of waiting drafts that the prompt shows."""
        fields = [_get_header_fields(draft.action) for draft in self.pending.values()]
        return [
            str(address)
            for each in fields
            for value in each.values()
            if isinstance(value, list)
            for address in value
        ]

    def get_result(self, number: int, rows: str | None) -> Result:
        if not 1 <= number <= len(self.results):
            raise InvalidDraft(
                f"There is no result {number}.",
                "There is no such answer here to use. Ask the question first, then ask me again.",
            )
        return self.results[number - 1].select_rows(rows)

    def get_pending_action(self, number: int) -> Action:
        if number not in self.pending:
            raise InvalidDraft(
                f"There is no waiting draft {number}.", "No such draft is waiting in this conversation."
            )
        return self.pending[number].action


def build_prompt(
    request: ActionRequest, contact_names: Sequence[str], endpoint_names: Sequence[str], today: date
) -> list[Message]:
    sections = {
        "Webhook endpoints, only if the request means one": _list_names(endpoint_names, request.user_text),
        "Address book, reached by email": _list_names(contact_names, request.user_text),
        "The user said before": list(request.memories),
        "Results, newest first": [
            f"{number}. {_describe_result(result)}" for number, result in enumerate(request.results, 1)
        ],
        "Waiting drafts": [
            f"{number}. {_describe_draft(draft)}" for number, draft in request.pending.items()
        ],
        "The request so far": [
            f"User: {each.message}\nYou: {each.question}" for each in request.clarifications
        ],
    }
    parts = ["\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    content = "\n\n".join([f"Today is {today:%A} {today}.", *parts, f"Request: {request.message}"])
    return [Message("system", SYSTEM_PROMPT), Message("user", content)]


def _list_names(names: Sequence[str], user_text: str) -> list[str]:
    """Over the limit, names that share a word with `user_text` come first. Code resolves any name in full."""
    if len(names) > MAX_LISTED_NAMES:
        words = set(normalize_name(user_text).split())
        names = sorted(names, key=lambda name: words.isdisjoint(normalize_name(name).split()))[
            :MAX_LISTED_NAMES
        ]
    return [_to_json(list(names))] if names else []


def _describe_result(result: Result) -> str:
    if result.finding.report_id:
        return f"A report, for {_to_json(result.question)}. Its file can end in .pdf, .docx or .md."
    shapes = [
        f"{'over ' if query.truncated else ''}{len(query.rows)} rows, "
        f"columns {_to_json(query.columns[:MAX_LISTED_COLUMNS])}"
        for query in result.queries
    ]
    return f"The answer to {_to_json(result.question)}: {'; '.join(shapes) or 'text'}"


def _describe_draft(draft: PendingDraft) -> str:
    fields = _get_header_fields(draft.action)
    return f"{draft.action.kind} {_to_json(fields)}, from the request {_to_json(draft.request)}"


def _get_header_fields(action: Action) -> dict[str, JsonValue]:
    # With `each`, the addresses in `to` came from rows.
    names = [
        "cc",
        "bcc",
        "subject",
        "endpoint",
        "name",
        "cron",
        *([] if action.payload.get("each") else ["to"]),
    ]
    return {name: value for name, value in action.payload.items() if name in names}


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

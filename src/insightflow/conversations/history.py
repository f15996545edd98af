"""The history that a turn receives: the recent messages, and a rolling summary of the rest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import sqlalchemy as sa

from insightflow.agents.base import Exchange
from insightflow.agents.guard import validate_message
from insightflow.agents.state import History
from insightflow.agents.summary import summarize_messages
from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import load_caller
from insightflow.conversations.repository import conversations, evidence, messages
from insightflow.conversations.source_names import update_source_names
from insightflow.db.store import Store
from insightflow.jobs.queue import JobQueue
from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.answers import Answer, Usage
from insightflow.settings import Settings

_MAX_EXCHANGES = 6
_SUMMARY_JOB = "summary"
_EMPTY_ANSWER = Answer(
    conversation_id="", turn_id="", text="", score=0, agents=[], status="answered", usage=Usage()
)


class HistoryService:
    def __init__(self, settings: Settings, store: Store, jobs: JobQueue, models: LLMGateway) -> None:
        self._settings, self._window_size = settings, settings.recent_messages
        self._store, self._jobs, self._models = store, jobs, models
        jobs.register_handler(_SUMMARY_JOB, self._update_summary, concurrency=1)

    def load_history(self, conversation_id: str, before_turn_id: str | None = None) -> History:
        with self._store.read() as connection:
            summary, rows = self._load_window(
                connection, conversation_id, newest_first=True, before_turn_id=before_turn_id
            )
            # A follow-up refers to a turn's first answer, not to a greeting, failure or action outcome.
            first_answers = {row.turn_id: row for row in rows if row.role == "assistant" and row.question}
            latest = {row.id: row for row in islice(first_answers.values(), _MAX_EXCHANGES)}
            user_messages = {row.turn_id: row.text for row in rows if row.role == "user"}
            exchanges = tuple(
                Exchange(
                    latest[message_id].question or "",
                    update_source_names(connection, answer),
                    user_messages.get(latest[message_id].turn_id, ""),
                    latest[message_id].created_at.astimezone().date(),
                )
                for message_id, answer in messages.get_answers(connection, latest).items()
            )
        return History(summary, tuple(Message(row.role, row.text) for row in reversed(rows)), exchanges)

    def append_messages(self, history: History, user_messages: Sequence[str]) -> History:
        """Append each of `user_messages` that passes the input guard, as an exchange with an empty answer."""
        allowed = [text for text in user_messages if validate_message(text, self._settings) is None]
        return replace(
            history,
            messages=(*history.messages, *(Message("user", text) for text in allowed)),
            exchanges=(*history.exchanges, *(Exchange(text, _EMPTY_ANSWER, text) for text in allowed)),
        )

    def schedule_summary(self, conversation_id: str) -> None:
        with self._store.read() as connection:
            message_count, first_id = messages.count_unsummarized(connection, conversation_id)
        if message_count > self._window_size:
            # The key changes once per half window, or jobs would accumulate while the model is busy.
            attempt = f"{first_id}-{(message_count - 1) // (self._window_size // 2)}"
            self._jobs.submit(_SUMMARY_JOB, conversation_id, attempt=attempt)

    def _load_window(
        self,
        connection: sa.Connection,
        conversation_id: str,
        *,
        newest_first: bool,
        before_turn_id: str | None = None,
    ) -> tuple[str, list[messages.HistoryRow]]:
        """Return the summary, and at most `recent_messages` + 1 of the messages that follow it."""
        stored = conversations.find_summary(connection, conversation_id)
        if stored is None:
            return "", []
        summary, after_id, before_id = stored.text, stored.last_message_id, None
        if before_turn_id and (
            before_id := messages.find_first_message_id(connection, conversation_id, before_turn_id)
        ):
            summary, after_id = summary if before_id > after_id else "", 0
        owner = load_caller(connection, stored.owner)
        # A summary does not record which turn its text came from, so one withheld turn discards all of it.
        if summary and evidence.has_withheld_turn(connection, owner, conversation_id):
            summary = ""
        return summary, messages.list_history(
            connection,
            owner,
            conversation_id,
            after_id=after_id,
            before_id=before_id,
            newest_first=newest_first,
            limit=self._window_size + 1,
        )

    def _update_summary(self, conversation_id: str) -> None:
        with self._store.read() as connection:
            summary, rows = self._load_window(connection, conversation_id, newest_first=False)
        if len(rows) <= self._window_size:
            return
        self._models.priority.wait_until_idle()
        self._jobs.raise_if_stopping()
        # Half a window at a time, so that the model is called once in several turns.
        older = rows[: self._window_size // 2]
        scope = Scope(Caller(rows[0].owner), cancelled=self._jobs.stopping)
        summary = summarize_messages(
            self._models, summary, [Message(row.role, row.text) for row in older], scope
        )
        with self._store.write() as connection:
            conversations.update_conversation(
                connection, conversation_id, summary=summary, summarised_to=older[-1].id
            )

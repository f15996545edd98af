"""Submits, streams and cancels turns, and manages conversations. Each is private to its owner."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from textwrap import shorten
from threading import Event

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.conversations import edited_queries
from insightflow.conversations.admission import check_capacity
from insightflow.conversations.events import StoredEvent, get_events_topic
from insightflow.conversations.redaction import redact_answer, redact_events, redact_message
from insightflow.conversations.repository import conversations, events, evidence, messages, turns
from insightflow.conversations.repository.conversations import DEFAULT_TITLE
from insightflow.conversations.repository.usage import archive_usage
from insightflow.conversations.source_names import update_source_names
from insightflow.conversations.tasks import TurnRunner
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.documents.service import DocumentService
from insightflow.errors import Conflict, InvalidInput, NotFound
from insightflow.jobs.kinds import TURN_JOB
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.answers import Answer, Query, Question
from insightflow.schemas.conversations import Conversation, Message, Transcript
from insightflow.schemas.events import Recorded, TurnStart
from insightflow.settings import Settings

_NO_CONVERSATION = "There is no such conversation. It was deleted, or it is someone else's."


def _build_title(message: str) -> str:
    return shorten(message[:200], 60, placeholder="…").removeprefix("…") or message[:60]


class ConversationService:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        jobs: JobQueue,
        runner: TurnRunner,
        documents: DocumentService,
    ) -> None:
        self._settings, self._store, self._runner, self._documents = settings, store, runner, documents
        self._jobs = jobs

    def submit_question(
        self, caller: Caller, question: Question, *, is_evaluation: bool = False
    ) -> TurnStart:
        """Store `question` and start its turn, which runs to completion even if the client disconnects."""
        message = question.message.strip()
        if not message or any("\0" in text for text in (message, *question.earlier_messages)):
            raise InvalidInput("The message is empty, or is not text.")
        start = TurnStart(conversation_id=question.conversation_id or new_id(), turn_id=new_id())
        with self._store.write() as connection:
            if question.conversation_id:
                _lock_conversation(connection, caller, start.conversation_id, _build_title(message))
            else:
                conversations.insert_conversation(
                    connection, caller, start.conversation_id, _build_title(message)
                )
            if not is_evaluation:  # an evaluation asks one question at a time
                check_capacity(connection, self._settings, caller, start.conversation_id)
            request = question.model_copy(update={"message": message})
            turns.insert_turn(connection, caller, start, request, state="open", rehearsal=is_evaluation)
        self._jobs.submit(TURN_JOB, start.turn_id)
        return start

    def add_query(self, caller: Caller, conversation_id: str, query: Query) -> Answer:
        """Make `query`, which the caller has just run, the conversation's latest result."""
        self.get_conversation(caller, conversation_id)
        question = Question(message=f"Run this query on {query.source}:\n{query.sql}")
        answer = edited_queries.build_answer(conversation_id, query)
        with self._store.write() as connection:
            _lock_conversation(connection, caller, conversation_id, edited_queries.TITLE)
            answer.sample = evidence.uses_sample_data(connection, caller, question, answer)
            edited_queries.insert_turn(connection, caller, question, answer)
        return answer

    def ask_question(self, caller: Caller, question: Question, *, is_evaluation: bool = False) -> Answer:
        """Submit a question and wait for its answer."""
        turn_id = self.submit_question(caller, question, is_evaluation=is_evaluation).turn_id
        changed = Event()
        with self.listen_for_events(turn_id, changed.set):
            while self.is_turn_open(caller, turn_id):
                self._jobs.raise_if_stopping()
                changed.wait(0.5)
                changed.clear()
        return self.get_answer(caller, turn_id)

    def listen_for_events(self, turn_id: str, callback: Callable[[], object]) -> AbstractContextManager[None]:
        return self._store.signals.listen(get_events_topic(turn_id), callback)

    def find_continuation(self, caller: Caller, turn_id: str) -> turns.Continuation | None:
        """Return the turn's conversation and the turn after it, or None if `caller` has no such turn."""
        with self._store.read() as connection:
            return turns.find_continuation(connection, caller, turn_id)

    def is_turn_open(self, caller: Caller, turn_id: str) -> bool:
        with self._store.read() as connection:
            return _is_open(connection, caller, turn_id)

    def get_answer(self, caller: Caller, turn_id: str) -> Answer:
        """Return the turn's latest answer. After an approval, it reports the action's outcome."""
        if self.is_turn_open(caller, turn_id):
            raise Conflict("This turn is still running. Follow its events, or ask again in a moment.")
        with self._store.read() as connection:
            answer = messages.get_latest_answer(connection, turn_id)
            if evidence.get_redaction(connection, caller, turn_id).is_answer_withheld:
                return redact_answer(answer)
            return update_source_names(connection, answer)

    def list_next_events(self, caller: Caller, turn_id: str, after: int) -> list[StoredEvent] | None:
        """Return the events numbered above `after`, or None if there are none and the turn is not open."""
        with self._store.read() as connection:
            # Read the state first, or events stored between the two queries would be missed.
            is_open = _is_open(connection, caller, turn_id)
            if page := events.list_events_after(connection, turn_id, after):
                page = redact_events(connection, caller, turn_id, page, after)
            return page or ([] if is_open else None)

    def get_trace(self, caller: Caller, turn_id: str) -> list[Recorded]:
        with self._store.read() as connection:
            _is_open(connection, caller, turn_id)
            stored = redact_events(connection, caller, turn_id, events.iter_events(connection, turn_id))
            return [Recorded(n=e.n, at=e.at, event=json.loads(e.data)) for e in stored]

    def cancel_turn(self, caller: Caller, turn_id: str) -> None:
        self.is_turn_open(caller, turn_id)
        self._runner.cancel_turn(caller, turn_id)

    def is_busy(self) -> bool:
        return self._runner.is_busy()

    def create_conversation(self, caller: Caller) -> Conversation:
        """Create an empty conversation, so that a file can be attached before the first question."""
        conversation_id = new_id()
        with self._store.write() as connection:
            conversations.insert_conversation(connection, caller, conversation_id, DEFAULT_TITLE)
            return _get_conversation(connection, caller, conversation_id)

    def get_conversation(self, caller: Caller, conversation_id: str) -> Conversation:
        with self._store.read() as connection:
            return _get_conversation(connection, caller, conversation_id)

    def list_conversations(
        self, caller: Caller, *, search: str = "", limit: int = 50, offset: int = 0
    ) -> list[Conversation]:
        with self._store.read() as connection:
            return conversations.list_conversations(connection, caller, search, limit, offset)

    def list_messages(
        self, caller: Caller, conversation_id: str, *, before: int | None = None, limit: int = 100
    ) -> list[Message]:
        """Return the last `limit` messages whose id is less than `before`, oldest first."""
        with self._store.read() as connection:
            _get_conversation(connection, caller, conversation_id)
            rows = messages.list_messages(connection, caller, conversation_id, before, limit)
            new_names = evidence.find_new_names(connection, {row.message.turn_id for row in rows})
        return [redact_message(row, new_names[row.message.turn_id]) for row in rows]

    def get_transcript(self, caller: Caller, conversation_id: str) -> Transcript:
        history: list[Message] = []
        while earlier := self.list_messages(
            caller, conversation_id, before=history[0].id if history else None
        ):
            history = earlier + history
        return Transcript(**dict(self.get_conversation(caller, conversation_id)), messages=history)

    def rename_conversation(self, caller: Caller, conversation_id: str, title: str) -> Conversation:
        with self._store.write() as connection:
            _get_conversation(connection, caller, conversation_id)
            conversations.update_conversation(connection, conversation_id, title=title)
            return _get_conversation(connection, caller, conversation_id)

    def delete_conversation(self, caller: Caller, conversation_id: str) -> None:
        self.get_conversation(caller, conversation_id)
        self._documents.delete_attachments(caller, conversation_id)
        while True:
            with self._store.write() as connection:
                _lock_conversation(connection, caller, conversation_id, DEFAULT_TITLE)
                turn_ids = turns.list_unfinished_turn_ids(connection, conversation_id)
                if not turn_ids:
                    archive_usage(connection, conversation_id)
                    conversations.delete_conversation(connection, conversation_id)
                    return
            for turn_id in turn_ids:
                self._runner.cancel_turn(caller, turn_id)
            for turn_id in turn_ids:
                self._runner.discard_turn(turn_id)


def _get_conversation(connection: sa.Connection, caller: Caller, conversation_id: str) -> Conversation:
    conversation = conversations.find_conversation(connection, caller, conversation_id)
    if conversation is None:
        raise NotFound(_NO_CONVERSATION)
    return conversation


def _lock_conversation(connection: sa.Connection, caller: Caller, conversation_id: str, title: str) -> None:
    """The row lock orders messages that arrive at two servers concurrently."""
    if not conversations.lock_conversation(connection, caller, conversation_id, title):
        raise NotFound(_NO_CONVERSATION)


def _is_open(connection: sa.Connection, caller: Caller, turn_id: str) -> bool:
    state = turns.find_turn_state(connection, caller, turn_id)
    if state is None:
        raise NotFound("There is no such turn.")
    return state == "open"

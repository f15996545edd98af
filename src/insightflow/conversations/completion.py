"""Builds a turn's answer from the graph's outcome, and stores it in one transaction with the last events."""

from insightflow.actions.service import ActionService
from insightflow.agents.graph import Outcome
from insightflow.auth.callers import Caller
from insightflow.conversations.history import HistoryService
from insightflow.conversations.recorder import EventRecorder
from insightflow.conversations.redaction import authorize_answer
from insightflow.conversations.repository import conversations, evidence, messages, turns
from insightflow.conversations.repository.turns import TurnRow
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.llm.gateway import LLMGateway
from insightflow.memory.service import MemoryService
from insightflow.schemas.events import ApprovalRequired, Complete, Event, Failed
from insightflow.strings import sanitize_text


class TurnFinalizer:
    def __init__(
        self,
        store: Store,
        models: LLMGateway,
        actions: ActionService,
        memories: MemoryService,
        histories: HistoryService,
    ) -> None:
        self._store, self._models, self._actions = store, models, actions
        self._memories, self._histories = memories, histories

    def save_outcome(
        self, turn: TurnRow, caller: Caller, outcome: Outcome, recorder: EventRecorder, seconds: float
    ) -> None:
        answer = self._build_answer(turn, caller, outcome, recorder.agents, seconds)
        answer = authorize_answer(self._store, caller, answer)
        events: list[Event] = []
        if outcome.is_waiting:
            events += [ApprovalRequired(action=action) for action in answer.actions]
        elif answer.status == "failed":
            events.append(Failed(message=answer.text))
        with recorder.begin_transaction(*events, answer) as connection:
            turns.update_turn(
                connection,
                turn.id,
                state="waiting" if outcome.is_waiting else "ended",
                question=outcome.question or turn.question,
                status=answer.status,
                score=answer.score,
            )
            messages.insert_answer(connection, answer)
            conversations.update_conversation(connection, turn.conversation_id, updated_at=now())
            if not outcome.is_waiting:
                turns.delete_findings(connection, turn.id)

    def _build_answer(
        self, turn: TurnRow, caller: Caller, outcome: Outcome, agents: list[str], seconds: float
    ) -> Complete:
        finding = outcome.finding
        answer = Complete(
            conversation_id=turn.conversation_id,
            turn_id=turn.id,
            score=outcome.score,
            agents=agents,
            actions=self._actions.list_turn_actions(caller, turn.id),
            memories=self._memories.list_by_ids(caller, outcome.memories),
            usage=self._models.get_usage(turn.id).model_copy(update={"seconds": round(seconds, 3)}),
            text=sanitize_text(finding.text),
            status=finding.status,
            queries=finding.queries,
            citations=finding.citations,
            choices=finding.choices,
            reasons=finding.reasons,
            report_id=finding.report_id,
            dashboard_id=finding.dashboard_id,
        )
        with self._store.read() as connection:
            answer.sample = evidence.uses_sample_data(connection, caller, turn.request, answer)
        if answer.actions and not (answer.queries or answer.citations):
            # "Email that" forwards the previous answer.
            previous = self._histories.load_history(turn.conversation_id).previous
            answer.sample |= bool(previous and previous.answer.sample)
        return answer

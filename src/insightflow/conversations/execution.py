"""Runs the agent graph for one turn."""

import logging
from contextlib import closing
from itertools import count
from threading import Event
from time import perf_counter

from insightflow.actions.service import ActionService
from insightflow.agents.base import Finding, Run
from insightflow.agents.graph import Graph, Outcome
from insightflow.agents.state import Turn, describe_exception
from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import Evidence, record_uses
from insightflow.conversations.completion import TurnFinalizer
from insightflow.conversations.findings import StoredFindings
from insightflow.conversations.history import HistoryService
from insightflow.conversations.recorder import EventRecorder
from insightflow.conversations.repository.turns import TurnRow
from insightflow.db.store import Store
from insightflow.errors import Cancelled
from insightflow.jobs.queue import JobQueue
from insightflow.llm.chat import Scope
from insightflow.observability.monitor import Monitor
from insightflow.schemas.answers import Status
from insightflow.schemas.events import Queued

log = logging.getLogger(__name__)

_TOO_MANY_STARTS = "The server stopped several times while it worked on this. Ask again."


class TurnExecutor:
    def __init__(
        self,
        store: Store,
        jobs: JobQueue,
        actions: ActionService,
        graph: Graph,
        histories: HistoryService,
        monitor: Monitor,
        finalizer: TurnFinalizer,
    ) -> None:
        self._store, self._jobs, self._actions, self._graph = store, jobs, actions, graph
        self._histories, self._monitor, self._finalizer = histories, monitor, finalizer

    def execute_turn(self, turn: TurnRow, caller: Caller, cancelled: Event, *, abandon: bool = False) -> bool:
        """Run the graph and store its answer. Return True if the turn now waits for an approval.

        With `abandon`, store a failure without running the graph.
        """
        start_time = perf_counter()
        if not caller.is_active:
            cancelled.set()
        with (
            self._monitor.observe_turn(turn.id) as observe,
            closing(EventRecorder(self._store, turn.id, observe)) as recorder,
        ):
            if abandon:
                outcome = _build_outcome("failed", _TOO_MANY_STARTS)
            else:
                outcome = self._run_graph(turn, caller, recorder, cancelled)
            if not outcome.is_waiting:
                self._actions.withdraw_turn_actions(caller, turn.id)
            self._finalizer.save_outcome(turn, caller, outcome, recorder, perf_counter() - start_time)
        return outcome.is_waiting

    def delete_checkpoints(self, turn_id: str) -> None:
        self._graph.delete_checkpoints(turn_id)

    def _run_graph(self, turn: TurnRow, caller: Caller, recorder: EventRecorder, cancelled: Event) -> Outcome:
        def record_use(evidence: Evidence) -> None:
            with self._store.write() as connection:
                record_uses(connection, evidence, turn_id=turn.id)

        scope = Scope(
            caller,
            turn.request.message,
            turn.id,
            cancelled,
            on_queue=lambda position: recorder.emit(Queued(place=position)),
        )
        run = Run(
            scope,
            turn.conversation_id,
            recorder.emit,
            draft_numbers=count(recorder.draft_number + 1),
            on_evidence=record_use,
        )
        try:
            history = self._histories.load_history(turn.conversation_id, turn.request.retry_of)
            history = self._histories.append_messages(history, turn.request.earlier_messages)
            findings = StoredFindings(self._store, turn.id)
            context = Turn(turn.id, turn.request, history, run, findings, turn.is_evaluation)
            return self._graph.run(context, decided=turn.state == "waiting")
        except Cancelled:
            recorder.flush()
            self._jobs.raise_if_stopping()
            draft = recorder.draft.strip()
            text = f"{draft}\n\n(Stopped. This draft was not checked.)" if draft else "Stopped."
            return _build_outcome("cancelled", text)
        except Exception as error:
            log.exception("The turn failed")
            return _build_outcome("failed", describe_exception(error, is_admin=caller.is_admin))


def _build_outcome(status: Status, text: str) -> Outcome:
    return Outcome(Finding(agent="", status=status, text=text))

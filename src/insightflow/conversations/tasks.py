"""The turn job: schedules turns one at a time per conversation, and handles cancellation and restarts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event

from insightflow.actions.service import ActionService
from insightflow.actions.tasks import ACTION_JOB
from insightflow.auth.callers import Caller
from insightflow.auth.tokens import TokenService
from insightflow.conversations.execution import TurnExecutor
from insightflow.conversations.history import HistoryService
from insightflow.conversations.repository import turns
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS, JobInterrupted, ShutdownRequested
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.jobs.kinds import TURN_JOB
from insightflow.jobs.queue import JobQueue, get_job_lock_name
from insightflow.llm.gateway import LLMGateway

# A question that crashes a server must not crash every server in turn.
MAX_STARTS = 3
_SWEEP_SECONDS = 5


class TurnRunner:
    def __init__(
        self,
        store: Store,
        jobs: JobQueue,
        tokens: TokenService,
        models: LLMGateway,
        actions: ActionService,
        histories: HistoryService,
        executor: TurnExecutor,
    ) -> None:
        self._store, self._jobs, self._tokens, self._models = store, jobs, tokens, models
        self._actions, self._histories, self._executor = actions, histories, executor
        self._cancel_events: dict[str, Event] = {}  # by id, for each turn that runs in this process
        self._interrupted: set[str] = set()  # by a store outage, which does not count towards MAX_STARTS
        jobs.register_handler(TURN_JOB, self._advance_turn)

    def start(self) -> None:
        self._jobs.recover_lost_jobs(
            "take up turns", TURN_JOB, self._list_runnable, _SWEEP_SECONDS, new_attempt=True
        )

    def close(self) -> None:
        """Interrupt the running turns. They resume from their checkpoints in this or another process."""
        self._jobs.stopping.set()
        for cancelled in self._cancel_events.copy().values():
            cancelled.set()

    def is_busy(self) -> bool:
        """Action jobs count too, because interrupting one leaves its outcome unknown."""
        return self._jobs.is_busy(TURN_JOB, ACTION_JOB)

    def cancel_turn(self, caller: Caller, turn_id: str) -> None:
        """Cancel the turn, in whichever process runs it."""
        with self._store.write(signal=f"stop:{turn_id}") as connection:
            turns.update_turn(connection, turn_id, stop_asked=True)
        self._actions.withdraw_turn_actions(caller, turn_id)
        self._jobs.submit(TURN_JOB, turn_id, attempt=new_id())

    def discard_turn(self, turn_id: str) -> None:
        """Wait for the turn's job to stop, then end the turn so that no job resumes it before deletion."""
        with self._store.locks.acquire(get_job_lock_name(TURN_JOB, turn_id)):
            self._executor.delete_checkpoints(turn_id)
            with self._store.write() as connection:
                turns.update_turn(connection, turn_id, state="ended")

    def _list_runnable(self) -> list[str]:
        with self._store.read() as connection:
            return list(turns.list_runnable_turn_ids(connection))

    def _advance_turn(self, turn_id: str) -> None:
        """Run the turn until it ends or waits for an approval. The job's lock prevents concurrent runs."""
        with self._watch_cancellation(turn_id) as cancelled:
            turn = self._find_turn(turn_id)
            if turn and turn.state == "open":
                turn = self._find_turn(turn_id) if self._run_open_turn(turn, cancelled) else None
            if turn:
                caller = self._tokens.get_caller(turn.owner)
                is_decided = all(
                    action.is_final for action in self._actions.list_turn_actions(caller, turn_id)
                )
                if not is_decided or self._executor.execute_turn(turn, caller, cancelled):
                    return
            self._executor.delete_checkpoints(turn_id)

    @contextmanager
    def _watch_cancellation(self, turn_id: str) -> Iterator[Event]:
        cancelled = self._cancel_events[turn_id] = Event()

        def check_stop_request() -> None:
            with suppress(*STORE_UNAVAILABLE_ERRORS):  # listeners are notified again after an outage
                turn = self._find_turn(turn_id)
                if turn and turn.state == "open" and turn.stop_asked:
                    cancelled.set()

        try:
            self._jobs.raise_if_stopping()
            with self._store.signals.listen(f"stop:{turn_id}", check_stop_request):
                yield cancelled
            self._interrupted.discard(turn_id)
        finally:
            del self._cancel_events[turn_id]

    def _find_turn(self, turn_id: str) -> turns.TurnRow | None:
        with self._store.read() as connection:
            return turns.find_unfinished_turn(connection, turn_id)

    def _run_open_turn(self, turn: turns.TurnRow, cancelled: Event) -> bool:
        """Return True if the turn now waits for an approval."""
        if turn.stop_asked:
            cancelled.set()
        while not cancelled.is_set() and self._is_queued(turn):
            cancelled.wait(0.1)
        start_count = turn.starts if turn.id in self._interrupted else turn.starts + 1
        self._set_start_count(turn.id, start_count)
        try:
            with self._models.priority.track_question():
                caller = self._tokens.get_caller(turn.owner)
                is_waiting = self._executor.execute_turn(
                    turn, caller, cancelled, abandon=start_count > MAX_STARTS
                )
        except JobInterrupted:
            self._interrupted.add(turn.id)
            raise
        except ShutdownRequested:
            self._set_start_count(turn.id, start_count - 1)
            raise
        self._histories.schedule_summary(turn.conversation_id)
        return is_waiting

    def _is_queued(self, turn: turns.TurnRow) -> bool:
        with self._store.read() as connection:
            return turns.find_first_open_turn_id(connection, turn.conversation_id) not in (turn.id, None)

    def _set_start_count(self, turn_id: str, start_count: int) -> None:
        with self._store.write() as connection:
            turns.update_turn(connection, turn_id, starts=start_count)

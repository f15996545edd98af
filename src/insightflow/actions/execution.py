"""The job that runs an approved action.

Each attempt is recorded immediately before its irreversible step and again after it. After a crash, the
records show which parts succeeded, which never started, and which have an unknown outcome.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from insightflow.actions import authorization
from insightflow.actions.kinds.base import Attempt, Done, Kind, Uncertain
from insightflow.actions.lifecycle import ActionLifecycle
from insightflow.actions.repository import actions
from insightflow.actions.repository.attempts import AttemptResult, get_attempts, save_attempt
from insightflow.auth.repository import audit
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS, JobInterrupted
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import InsightFlowError, Unavailable
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.actions import ActionStatus
from insightflow.settings import Settings
from insightflow.strings import sanitize_text

log = logging.getLogger(__name__)

_MAX_IDENTICAL_FAILURES = 3  # this many in a row indicate a server error, so the remaining parts are skipped
_MAX_LISTED_FAILURES = 10


@dataclass(frozen=True)
class ActionRunner:
    settings: Settings
    store: Store
    jobs: JobQueue
    lifecycle: ActionLifecycle
    kinds: Mapping[str, Kind[Any]]

    def run_action(self, action_id: str) -> None:
        with self.store.read() as connection:
            row = actions.find_action(connection, action_id)
        if row is None or row.action.status not in actions.IN_PROGRESS:
            return
        with self.store.write() as connection:
            actions.update_if_unchanged(connection, row.action, status="running")
        _Execution(self, row).run_parts()


class _Execution:
    """One pass over an action's parts. It resumes from the attempts that earlier passes recorded."""

    def __init__(self, runner: ActionRunner, row: actions.ActionRow) -> None:
        self._runner = runner
        self._action = row.action.model_copy(update={"status": "running"})
        self._premise = row.premise
        self._kind = runner.kinds[row.action.kind]
        with runner.store.read() as connection:
            self._files = actions.get_files(connection, row.action.id)
            recorded = get_attempts(connection, row.action.id)
        # By part index and attempt number.
        self._attempts: dict[int, dict[int, AttemptResult]] = defaultdict(dict)
        for (index, number), result in recorded.items():
            self._attempts[index][number] = result
            if result.status == "started":
                self._save_result(
                    index, number, AttemptResult("outcome_unknown", "InsightFlow was stopped at that moment.")
                )

    def run_parts(self) -> None:
        action, lifecycle = self._action, self._runner.lifecycle
        if now() >= action.expires_at and not self._attempts:
            lifecycle.expire_action(action)
            return
        parts = self._kind.parts(self._kind.payload.model_validate(action.payload))
        results: list[AttemptResult] = []
        for index, part in enumerate(parts):
            recent = results[-_MAX_IDENTICAL_FAILURES:]
            is_repeated = len(recent) == _MAX_IDENTICAL_FAILURES and len(set(recent)) == 1
            if is_repeated and not recent[0].succeeded and index not in self._attempts:
                results.append(AttemptResult("failed", recent[0].sentence))
            else:
                results.append(self._run_part(index, part))
        files = [result.file for result in results if result.file]
        lifecycle.finalize_action(
            action, _get_final_status(results), self._format_outcome(parts, results), files=files
        )

    def _run_part(self, index: int, part: Any) -> AttemptResult:
        attempts = self._attempts[index]
        for delay in (0, *self._runner.settings.retry_seconds):
            merged = _merge_attempts(attempts)
            if merged and (
                merged.succeeded or (merged.status == "outcome_unknown" and not self._kind.repeatable)
            ):
                return merged
            self._runner.jobs.sleep(delay)
            if now() >= self._action.expires_at:
                return merged or AttemptResult("failed", "The approval expired first.")
            if not self._run_attempt(index, len(attempts) + 1, part):
                break
        return _merge_attempts(attempts) or AttemptResult("failed", "It was not tried.")

    def _run_attempt(self, index: int, number: int, part: Any) -> bool:
        """Execute `part` once and record the result. Return True if the error is retryable."""
        is_retryable = False
        try:
            with self._runner.store.read() as connection:
                requester = authorization.authorize_requester(connection, self._action)
            attempt = Attempt(
                key=f"{self._action.id}-{index + 1}",
                caller=requester,
                premise=self._premise,
                files=self._files,
                begin=lambda: self._save_result(index, number, AttemptResult("started", "")),
                action_id=self._action.id,
            )
            done = self._kind.execute(part, attempt)
            result = AttemptResult("partly_done" if done.is_partial else "done", done.message, done.file)
        except InsightFlowError as error:
            reason = f"{error.message.rstrip('.')}."
            result = AttemptResult("outcome_unknown" if isinstance(error, Uncertain) else "failed", reason)
            is_retryable = isinstance(error, Uncertain | Unavailable)
        except STORE_UNAVAILABLE_ERRORS:
            raise
        except Exception:
            log.exception("Action %s failed", self._action.id)
            is_started = number in self._attempts[index]
            result = AttemptResult(
                "outcome_unknown" if is_started else "failed", "The server's log has the cause."
            )
        self._save_with_retry(index, number, result)
        return is_retryable

    def _save_with_retry(self, index: int, number: int, result: AttemptResult) -> None:
        """Retry once after a lost connection, because only this process knows `result`."""
        try:
            self._save_result(index, number, result)
        except JobInterrupted:
            self._save_result(index, number, result)

    def _save_result(self, index: int, number: int, result: AttemptResult) -> None:
        action, store = self._action, self._runner.store
        sentence = sanitize_text(result.sentence)  # it can quote a server
        result = replace(result, sentence=sentence)
        with store.write() as connection:
            save_attempt(connection, store, action.id, index, number, result)
            if result.status != "started":
                detail = {"part": index + 1, "number": number, "status": result.status, "outcome": sentence}
                audit.record_event(connection, audit.SYSTEM, "attempted", action.id, action.version, **detail)
        self._attempts[index][number] = result

    def _format_outcome(self, parts: Sequence[Any], results: Sequence[AttemptResult]) -> str:
        done = [Done(result.sentence, result.file) for result in results if result.succeeded]
        failures = [
            (part, result) for part, result in zip(parts, results, strict=True) if not result.succeeded
        ]
        failures.sort(key=lambda failure: failure[1].status != "outcome_unknown")
        sentences = [self._kind.summarize_results(done, len(parts))] if done else []
        for part, result in failures[:_MAX_LISTED_FAILURES]:
            description = self._kind.describe(part)
            sentences.append(
                f"Could not {description}. {result.sentence}"
                if result.status == "failed"
                else f"Outcome unknown: the attempt to {description} may or may not have worked. "
                f"{result.sentence} It will not be tried again, so check before you repeat it."
            )
        if len(failures) > _MAX_LISTED_FAILURES:
            sentences.append(f"{len(failures) - _MAX_LISTED_FAILURES} more did not go through either.")
        return " ".join(sentences)


def _merge_attempts(attempts: Mapping[int, AttemptResult]) -> AttemptResult | None:
    """A success outranks an unknown outcome, which outranks a failure. The latest attempt breaks a tie."""
    latest_first = reversed(list(attempts.values()))
    return max(latest_first, key=lambda r: (r.succeeded, r.status == "outcome_unknown"), default=None)


def _get_final_status(results: Sequence[AttemptResult]) -> ActionStatus:
    statuses = {result.status for result in results}
    if "outcome_unknown" in statuses:
        return "outcome_unknown"
    if statuses == {"done"}:
        return "done"
    return "failed" if statuses == {"failed"} else "partly_done"

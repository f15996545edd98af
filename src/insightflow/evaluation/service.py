"""Runs golden questions as a job, as ordinary turns, and stores each result."""

import re

from insightflow.agents.state import describe_exception
from insightflow.auth.callers import Caller
from insightflow.auth.tokens import TokenService
from insightflow.conversations.redaction import redact_answer
from insightflow.conversations.service import ConversationService
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.errors import InsightFlowError, InvalidInput, NotFound, Refused
from insightflow.evaluation.repository import runs
from insightflow.evaluation.scoring import Rows, find_failures
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.answers import Question
from insightflow.schemas.evaluation import Comparison, EvaluationRun, Golden, GoldenSet, Result, RunSummary

_JOB = "evaluation"
_RECOVERY_SECONDS = 60
MAX_STORED_ROWS = 20


class EvaluationService:
    def __init__(
        self,
        store: Store,
        jobs: JobQueue,
        tokens: TokenService,
        conversations: ConversationService,
        databases: DataSourceService,
    ) -> None:
        self._store, self._jobs, self._tokens = store, jobs, tokens
        self._conversations, self._databases = conversations, databases
        jobs.register_handler(_JOB, self._run_evaluation, concurrency=1)

    def start(self) -> None:
        self._jobs.recover_lost_jobs("resume evaluations", _JOB, self._list_unfinished, _RECOVERY_SECONDS)

    def _list_unfinished(self) -> list[str]:
        with self._store.read() as connection:
            return runs.list_unfinished_run_ids(connection)

    def start_run(self, caller: Caller, golden: GoldenSet) -> RunSummary:
        """Expected queries run first, so that an invalid one fails before any model call."""
        caller.require_admin("run an evaluation")
        for question in golden.questions:
            self.get_expected_rows(caller, question)
        run_id = new_id()
        with self._store.write() as connection:
            runs.insert_run(connection, run_id, caller.id, golden)
        self._jobs.submit(_JOB, run_id)
        return self.get_summary(caller, run_id)

    def list_runs(self, caller: Caller, *, limit: int = 50) -> list[RunSummary]:
        caller.require_admin("see evaluations")
        with self._store.read() as connection:
            return runs.list_summaries(connection, limit)

    def get_summary(self, caller: Caller, run_id: str) -> RunSummary:
        caller.require_admin("see evaluations")
        with self._store.read() as connection:
            summary = runs.find_summary(connection, run_id)
        if summary is None:
            raise NotFound("There is no such evaluation run.")
        return summary

    def get_report(self, caller: Caller, run_id: str, against: str | None = None) -> EvaluationRun:
        """Compare the run with `against`, which defaults to the previous completed run of the same name."""
        run = self.get_summary(caller, run_id)
        baseline = self.get_summary(caller, against) if against else None
        comparison = None
        with self._store.read() as connection:
            results = [
                row.result if row.owner == caller.id else _redact_result(row)
                for row in runs.list_run_results(connection, run_id)
            ]
            if baseline := baseline or runs.find_previous_summary(connection, run):
                comparison = _compare_results(results, baseline, runs.get_verdicts(connection, baseline.id))
        return EvaluationRun(**dict(run), results=results, comparison=comparison)

    def redact_runs(self, owner_id: str) -> None:
        """Erase the parts of a user's results that only that user could read. Scores are kept."""
        with self._store.write() as connection:
            for row in runs.list_owner_results(connection, owner_id):
                runs.replace_result(connection, row, _redact_result(row))

    def get_expected_rows(self, caller: Caller, golden: Golden) -> Rows | None:
        if golden.sql is None:
            return golden.rows
        names = (
            [golden.source]
            if golden.source
            else [source.name for source in self._databases.list_queryable_sources(caller)]
        )
        try:
            if len(names) != 1:
                raise InvalidInput("Name its database with `source`.")
            return self._databases.queries.run_query(caller, names[0], golden.sql).rows
        except InsightFlowError as error:
            raise InvalidInput(
                f"The query expected for “{golden.question}” cannot run. {error.message}"
            ) from None

    def _run_evaluation(self, run_id: str) -> None:
        with self._store.read() as connection:
            run = runs.get_run(connection, run_id)
        try:
            for position, golden in enumerate(run.questions[run.done_count :], run.done_count):
                self._jobs.raise_if_stopping()
                result, is_shared = self._evaluate_question(self._tokens.get_caller(run.owner), golden)
                with self._store.write() as connection:
                    runs.insert_result(
                        connection, runs.ResultRow(run_id, position, run.owner, result, is_shared)
                    )
        except Exception as error:
            with self._store.write() as connection:
                runs.fail_run(connection, run_id, describe_exception(error, is_admin=True))
            raise

    def _evaluate_question(self, caller: Caller, golden: Golden) -> tuple[Result, bool]:
        """Return the result, and whether other admins may read its answer."""
        if not (caller.is_active and caller.is_admin):
            raise Refused("The person who started this run is no longer an active admin.")
        question = Question(
            message=golden.question, **golden.model_dump(include={"mode", "sources", "effort"})
        )
        answer = self._conversations.ask_question(caller, question, is_evaluation=True)
        trace = self._conversations.get_trace(caller, answer.turn_id)
        with self._store.read() as connection:
            is_shared = not (answer.memories or runs.uses_private_data(connection, answer.turn_id))
        self._conversations.delete_conversation(caller, answer.conversation_id)
        ordered = bool(re.search(r"\border\s+by\b", golden.sql or "", re.I))
        failures = find_failures(golden, answer, self.get_expected_rows(caller, golden), ordered=ordered)
        steps = [entry for entry in trace if entry.event.type not in ("token", "query_result", "complete")]
        result = Result(
            question=golden.question,
            passed=not failures,
            faults=failures,
            answer=answer.truncate_rows(MAX_STORED_ROWS),
            trace=steps,
        )
        return result, is_shared


def _compare_results(results: list[Result], baseline: RunSummary, verdicts: dict[str, bool]) -> Comparison:
    changed = [result for result in results if verdicts.get(result.question, result.passed) != result.passed]
    return Comparison(
        earlier=baseline,
        now_failing=[result.question for result in changed if not result.passed],
        now_passing=[result.question for result in changed if result.passed],
    )


def _redact_result(row: runs.ResultRow) -> Result:
    """Return the result for an admin other than the run's owner. A trace can quote uncited data."""
    result = row.result.model_copy(update={"trace": []})
    if not row.is_shared:
        result.answer = redact_answer(result.answer).model_copy(update={"memories": []})
        result.faults = []
    return result

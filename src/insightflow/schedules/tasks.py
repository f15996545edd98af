"""Claims due runs and executes them.

A run inserts one approved email or webhook action, in the transaction that links it to the run. Attempts,
retries, unknown outcomes and the audit log are then those of any other action. An in-app message is the
run's own outcome.
"""

import logging
from dataclasses import dataclass, replace
from datetime import datetime

from insightflow.actions.service import ActionService
from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import load_caller
from insightflow.auth.repository.uses import Evidence
from insightflow.datasources.service import DataSourceService
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.errors import InsightFlowError, Refused, Unavailable
from insightflow.jobs.queue import JobQueue
from insightflow.schedules import repository
from insightflow.schedules.alerts import check_alert
from insightflow.schedules.dates import render_dates
from insightflow.schedules.messages import build_in_app_message, build_payload, get_delivery_kind
from insightflow.schedules.repository import PendingRunRow
from insightflow.schedules.sum_columns import find_sum_columns
from insightflow.schemas.actions import ActionStatus
from insightflow.schemas.answers import Query
from insightflow.schemas.schedules import SCHEDULE_KIND, RunStatus
from insightflow.settings import Settings
from insightflow.strings import sanitize_text

log = logging.getLogger(__name__)

_RUN_JOB = "schedule-run"
_CONCURRENCY = 8  # in each process
_POLL_SECONDS = 5
_RECOVERY_SECONDS = 60
_CLAIM_BATCH_SIZE = 50
_RUN_STATUSES: dict[ActionStatus, RunStatus] = {
    "done": "done",
    "partly_done": "partly_done",
    "outcome_unknown": "outcome_unknown",
}


@dataclass(frozen=True)
class ScheduleRunner:
    settings: Settings
    store: Store
    jobs: JobQueue
    databases: DataSourceService
    actions: ActionService

    def __post_init__(self) -> None:
        self.jobs.register_handler(_RUN_JOB, self._execute_run, concurrency=_CONCURRENCY)

    def start(self) -> None:
        self.jobs.run_periodically(
            "submit scheduled runs", _POLL_SECONDS, lambda: self.submit_due_runs(now())
        )
        self.jobs.recover_lost_jobs(
            "resume scheduled runs", _RUN_JOB, self._list_pending_ids, _RECOVERY_SECONDS
        )

    def submit_due_runs(self, at: datetime) -> None:
        """Submit one run for each schedule that is due at `at`, however many occurrences it has missed."""
        while not self.jobs.stopping.is_set():
            with self.store.read() as connection:
                due = repository.list_due_schedules(connection, at, _CLAIM_BATCH_SIZE)
            if not due:
                return
            with self.store.write() as connection:
                run_ids = [
                    repository.claim_run(
                        connection,
                        row,
                        due_at=row.recurrence.get_latest_due_time(row.next_at, at),
                        next_at=row.recurrence.get_next_time(at),
                    )
                    for row in due
                ]
            for run_id in filter(None, run_ids):
                self.jobs.submit(_RUN_JOB, run_id)

    def _list_pending_ids(self) -> list[str]:
        with self.store.read() as connection:
            return list(repository.list_pending_run_ids(connection))

    def _execute_run(self, run_id: str) -> None:
        with self.store.read() as connection:
            run = repository.find_pending_run(connection, run_id)
            if run is None:
                return
            owner = load_caller(connection, run.owner)
        status: RunStatus = "failed"
        try:
            status, outcome = self._deliver_result(run, owner)
        except InsightFlowError as error:
            self.jobs.raise_if_stopping()
            outcome = sanitize_text(error.told(is_admin=owner.is_admin))
        except STORE_UNAVAILABLE_ERRORS:
            raise
        except Exception:
            self.jobs.raise_if_stopping()
            log.exception("Run %s of schedule %s failed", run.id, run.schedule_id)
            outcome = "The run failed. The server's log has the cause."
        with self.store.write() as connection:
            should_notify = repository.finish_run(connection, run, status, outcome)
        if should_notify:
            self._notify_owner(run, owner, outcome)

    def _deliver_result(self, run: PendingRunRow, owner: Caller) -> tuple[RunStatus, str]:
        if not (action_id := run.action_id):
            query = self._fetch_result(run, owner)
            if query is None:
                return "not_triggered", "The threshold was not crossed."
            if run.definition.is_in_app:
                return "done", build_in_app_message(run.definition, query)
            action_id = self._create_delivery(run, owner, query)
        delivery = self.actions.execute_action(action_id)
        return _RUN_STATUSES.get(delivery.status, "failed"), delivery.outcome or ""

    def _fetch_result(self, run: PendingRunRow, owner: Caller) -> Query | None:
        """Return the rows to deliver, or None if an alert is not triggered."""
        definition = run.definition
        self.actions.rules.require_grant(owner, SCHEDULE_KIND)
        if not definition.is_in_app:
            self.actions.rules.require_grant(owner, get_delivery_kind(definition))
        if run.is_source_replaced:
            raise Refused(f"{definition.source} is not the source that was approved. Schedule it again.")
        query = self._run_query(owner, definition.source, render_dates(definition.sql, run.due_date))
        if not definition.alert:
            return query
        sum_columns = find_sum_columns(self.databases, owner, query)
        check = check_alert(definition.alert, query, run.previous_keys, sum_columns)
        with self.store.write() as connection:
            repository.update_run(connection, run.id, matched_keys=check.matched_keys)
        return query.model_copy(update={"rows": check.new_rows}) if check.is_triggered else None

    def _create_delivery(self, run: PendingRunRow, owner: Caller, query: Query) -> str:
        """Return the id of the approved email or webhook action."""
        delivery_kind = get_delivery_kind(run.definition)
        payload = build_payload(run.definition, query, run.due_date, owner.name)
        prepared = self.actions.prepare_action(
            owner, delivery_kind, payload, Evidence.from_results([query], [])
        )
        # With the approval's premise, a webhook fails if its endpoint has since been given another URL.
        prepared = replace(prepared, version=replace(prepared.version, premise=run.premise))
        action_id = new_id()
        with self.store.write() as connection:
            self.actions.insert_scheduled_action(
                connection, owner, action_id, prepared, run.schedule_id, run.approver
            )
            if not repository.update_run(connection, run.id, action_id=action_id):
                raise Refused("The schedule was paused or deleted.")  # rolls back the action
        return action_id

    def _run_query(self, owner: Caller, source: str, sql: str) -> Query:
        for delay in self.settings.retry_seconds:
            try:
                return self.databases.queries.run_query(owner, source, sql, self.jobs.stopping)
            except Unavailable:
                self.jobs.sleep(delay)
        return self.databases.queries.run_query(owner, source, sql, self.jobs.stopping)

    def _notify_owner(self, run: PendingRunRow, owner: Caller, outcome: str) -> None:
        """If the email cannot be sent, the next failure tries again."""
        url = self.settings.public_url
        body = (
            f"Your schedule “{run.definition.title}” did not complete its run.\n\n{outcome}\n\n"
            "It will run again at its next time. You get no further email until it has succeeded once.\n"
            + (f"\n{url}/schedules/\n" if url else "")
        )
        if owner.is_active and self.actions.send_notice(owner, run.id, "A schedule is failing", body):
            with self.store.write() as connection:
                repository.mark_owner_notified(connection, run.schedule_id)

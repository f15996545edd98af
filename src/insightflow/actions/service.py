"""Proposes, edits, approves and rejects actions. Only the stored status decides whether one may run."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from time import monotonic
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from insightflow.actions import authorization
from insightflow.actions.audit import AuditLog
from insightflow.actions.directory import RecipientDirectory
from insightflow.actions.execution import ActionRunner
from insightflow.actions.kinds.base import Kind
from insightflow.actions.kinds.database_write import DatabaseWriteKind
from insightflow.actions.kinds.email import EmailKind
from insightflow.actions.kinds.file import FileKind
from insightflow.actions.kinds.webhook import WebhookKind
from insightflow.actions.lifecycle import WITHDRAWN, ActionLifecycle
from insightflow.actions.notifications import notify_approvers, send_notice
from insightflow.actions.outbox import Outbox
from insightflow.actions.proposals import ActionVersion, PreparedAction, ProposalBuilder
from insightflow.actions.repository import actions
from insightflow.actions.rules import ActionRuleService
from insightflow.actions.tasks import ACTION_JOB, NOTIFICATION_JOB, ActionSweeper
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit
from insightflow.auth.repository.uses import Evidence, record_uses
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id, now
from insightflow.documents.service import DocumentService
from insightflow.errors import Conflict, NotFound, Refused
from insightflow.jobs.queue import JobQueue, get_job_lock_name
from insightflow.reports.service import ReportService
from insightflow.schemas.actions import Action, ActionStatus
from insightflow.settings import Settings
from insightflow.strings import sanitize_text


class ActionService:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        vault: Vault,
        jobs: JobQueue,
        databases: DataSourceService,
        documents: DocumentService,
        reports: ReportService,
    ) -> None:
        self.directory = RecipientDirectory(store, vault)
        self.outbox = Outbox(store)
        self.audit = AuditLog(store)
        mail = EmailKind(settings, self.outbox)
        every_kind: list[Kind[Any]] = [
            mail,
            WebhookKind(settings, self.directory),
            FileKind(self.outbox),
            DatabaseWriteKind(settings, databases),
        ]
        self._kinds = kinds = {kind.name: kind for kind in every_kind}
        self.rules = ActionRuleService(settings, store, kinds)
        self._lifetime = timedelta(hours=settings.approval_hours)
        self._settings, self._store, self._jobs = settings, store, jobs
        self._lifecycle = ActionLifecycle(store, jobs)
        self._proposals = ProposalBuilder(settings, databases, documents, reports, kinds)
        self._sweeper = ActionSweeper(settings, store, jobs, self._lifecycle)
        self._runner = ActionRunner(settings, store, jobs, self._lifecycle, kinds)
        self.send_notice = partial(send_notice, settings, mail)
        jobs.register_handler(ACTION_JOB, self._runner.run_action)
        jobs.register_handler(NOTIFICATION_JOB, partial(notify_approvers, settings, store, mail))

    def register_kind(self, kind: Kind[Any]) -> None:
        """Add a kind that a higher layer defines. Call before `start`."""
        self._kinds[kind.name] = kind

    def can_email_self(self, caller: Caller) -> bool:
        """Whether an email from `caller` to their own address would be allowed, and sent."""
        return bool(caller.email and self._settings.smtp_url) and self.rules.get_rule(caller, "email").granted

    def start(self) -> None:
        self._sweeper.start()

    def close(self) -> None:
        self._sweeper.close()

    def is_busy(self) -> bool:
        """A pending action does not count: it survives a restart, and its expiry time is stored."""
        with self._store.read() as connection:
            return actions.has_unfinished_work(connection)

    def propose_action(
        self, caller: Caller, kind: str, payload: dict[str, JsonValue], *, turn_id: str | None = None
    ) -> Action:
        return self.submit_actions(caller, [self.prepare_action(caller, kind, payload)], turn_id)[0]

    def prepare_action(
        self, caller: Caller, kind: str, payload: dict[str, JsonValue], evidence: Evidence | None = None
    ) -> PreparedAction:
        """Validate `payload` and build its preview and files. Nothing is stored."""
        self.rules.require_grant(caller, kind)
        return PreparedAction(
            kind, self._proposals.build_first_version(caller, kind, payload), evidence or Evidence()
        )

    def submit_actions(
        self, caller: Caller, batch: Sequence[PreparedAction], turn_id: str | None
    ) -> list[Action]:
        """Store all of `batch` as pending, or none. A turn submits once: a repeat returns its first batch."""
        if turn_id and (existing := self.list_turn_actions(caller, turn_id)):
            return existing
        by_id = {new_id(): prepared for prepared in batch}
        with self._store.write() as connection:
            for index, (action_id, prepared) in enumerate(by_id.items()):
                key = turn_id and f"{turn_id}:{index:02}"
                columns = {"status": "pending", "turn_id": turn_id, "idempotency_key": key}
                if self._insert_action(connection, caller, action_id, prepared, **columns):
                    authorization.require_approver(connection, caller, action_id)
                    detail = prepared.version.get_audit_detail()
                    audit.record_event(
                        connection, caller.id, "proposed", action_id, 1, kind=prepared.kind, **detail
                    )
        for action_id, prepared in by_id.items():
            kinds = filter(None, (prepared.kind, prepared.version.delivery_kind))
            if any(self.rules.get_rule(caller, kind).notify for kind in kinds):
                self._jobs.submit(NOTIFICATION_JOB, action_id)
        return (
            self.list_turn_actions(caller, turn_id)
            if turn_id
            else [self.get_action(caller, each) for each in by_id]
        )

    def insert_scheduled_action(
        self,
        connection: sa.Connection,
        owner: Caller,
        action_id: str,
        prepared: PreparedAction,
        schedule_id: str,
        approver_id: str,
    ) -> None:
        """Store one run's delivery as approved, under the approval that `approver_id` gave its schedule."""
        self._insert_action(connection, owner, action_id, prepared, status="approved", decided_by=approver_id)
        detail = {"kind": prepared.kind, "schedule_id": schedule_id, **prepared.version.get_audit_detail()}
        audit.record_event(connection, audit.SYSTEM, "schedule_run", action_id, 1, **detail)

    def execute_action(self, action_id: str) -> Action:
        """Run an approved action in the calling job, and return it with its final status, not redacted."""
        with self._store.locks.acquire(get_job_lock_name(ACTION_JOB, action_id)):
            self._runner.run_action(action_id)
        with self._store.read() as connection:
            row = actions.find_action(connection, action_id)
        assert row is not None  # actions are never deleted
        return row.action

    def _insert_action(
        self,
        connection: sa.Connection,
        caller: Caller,
        action_id: str,
        prepared: PreparedAction,
        **columns: object,
    ) -> bool:
        """Return False if an action with the same `idempotency_key` exists."""
        version, created_at = prepared.version, now()
        is_new = actions.insert_action(
            connection,
            self._store,
            id=action_id,
            kind=prepared.kind,
            version=1,
            proposed_by=caller.id,
            created_at=created_at,
            expires_at=created_at + self._lifetime,
            **columns,
            **version.get_columns(),
        )
        if is_new:
            version.save_files_and_uses(connection, action_id)
            record_uses(connection, prepared.evidence, action_id=action_id)
        return is_new

    def get_action(self, caller: Caller, action_id: str, *, wait: float = 0) -> Action:
        """Wait up to `wait` seconds for the outcome of an action that is in progress."""
        deadline = monotonic() + wait
        while (row := self._get_row(caller, action_id)).action.status in actions.IN_PROGRESS:
            if monotonic() >= deadline or self._sweeper.closed.wait(0.05):
                break
        return authorization.redact_action(caller, row)

    def list_recent_actions(
        self, caller: Caller, status: ActionStatus | None = None, limit: int = 100
    ) -> list[Action]:
        with self._store.read() as connection:
            rows = actions.list_recent_actions(connection, caller, status, limit)
        return [authorization.redact_action(caller, row) for row in rows]

    def list_turn_actions(self, caller: Caller, turn_id: str) -> list[Action]:
        with self._store.read() as connection:
            rows = actions.list_turn_actions(connection, caller, turn_id)
        return [authorization.redact_action(caller, row) for row in rows]

    def get_file(self, caller: Caller, action_id: str, name: str) -> bytes:
        """Return the export `name` exactly as the action would send it."""
        row = self._get_row(caller, action_id)
        with self._store.read() as connection:
            files = {} if row.is_withheld else actions.get_files(connection, action_id)
        if name not in files:
            raise NotFound(f"This action holds no file named {name!r}. Its files go once it is settled.")
        return files[name]

    def edit_action(
        self, caller: Caller, action_id: str, version: int, changes: dict[str, JsonValue]
    ) -> Action:
        action = self._get_pending(caller, action_id, version)
        self._save_changes(caller, action, self._apply_changes(caller, action, changes), approve=False)
        return self.get_action(caller, action_id)

    def approve_action(
        self, caller: Caller, action_id: str, version: int, changes: dict[str, JsonValue] | None = None
    ) -> Action:
        action = self._get_pending(caller, action_id, version)
        row = self._get_row(caller, action_id)
        if reason := authorization.get_approval_error(caller, row, editing=bool(changes)):
            raise Refused(reason)
        edited = self._apply_changes(caller, action, changes) if changes else None
        if edited and edited.premise not in (None, row.premise):
            self._save_changes(caller, action, edited, approve=False)
            raise Conflict(
                "The edit reaches something that the preview did not show, so it is saved as "
                f"version {version + 1} and not yet approved. Look at its preview, then approve that."
            )
        self._save_changes(caller, action, edited, approve=True)
        self._jobs.submit(ACTION_JOB, action_id)
        return self.get_action(caller, action_id)

    def reject_action(
        self, caller: Caller, action_id: str, version: int, reason: str | None = None
    ) -> Action:
        action = self._get_pending(caller, action_id, version)
        reason = sanitize_text(reason or "").strip()
        outcome = "Rejected, so nothing was done." + (f" Reason: {reason}" if reason else "")
        if not self._lifecycle.finalize_action(
            action, "rejected", outcome, actor_id=caller.id, reason=reason
        ):
            raise _build_conflict(self.get_action(caller, action_id), version)
        return self.get_action(caller, action_id)

    def withdraw_turn_actions(self, caller: Caller, turn_id: str) -> None:
        """Withdraw the pending actions of a cancelled or deleted turn. Approved actions still run."""
        while pending := [
            each for each in self.list_turn_actions(caller, turn_id) if each.status == "pending"
        ]:
            self._lifecycle.finalize_action(
                pending[0], "withdrawn", WITHDRAWN, actor_id=caller.id, notify_turn=False
            )

    def withdraw_action(self, caller: Caller, action_id: str, version: int) -> None:
        action = self._get_pending(caller, action_id, version)
        if not self._lifecycle.finalize_action(action, "withdrawn", WITHDRAWN, actor_id=caller.id):
            raise _build_conflict(self.get_action(caller, action_id), version)

    def withdraw_unauthorized_actions(self) -> None:
        """Withdraw the pending actions whose requester has lost a required grant."""
        self._lifecycle.withdraw_unauthorized_actions()

    def _get_row(self, caller: Caller, action_id: str) -> actions.VisibleActionRow:
        with self._store.read() as connection:
            row = actions.find_visible_action(connection, caller, action_id) if action_id.isalnum() else None
        if row is None:
            raise NotFound(f"There is no action {action_id!r}.")
        return row

    def _get_pending(self, caller: Caller, action_id: str, version: int) -> Action:
        action = self.get_action(caller, action_id)
        if action.status == "pending" and now() >= action.expires_at:
            self._lifecycle.expire_action(action)
        elif action.status == "pending":
            self._lifecycle.withdraw_if_unauthorized(action)
        action = self.get_action(caller, action_id)
        if action.status != "pending" or action.version != version:
            raise _build_conflict(action, version)
        return action

    def _apply_changes(self, caller: Caller, action: Action, changes: dict[str, JsonValue]) -> ActionVersion:
        with self._store.read() as connection:
            requester = authorization.authorize_requester(connection, action)
            files = actions.get_files(connection, action.id)
        return self._proposals.build_edited_version(caller, requester, action, files, changes)

    def _save_changes(
        self, caller: Caller, action: Action, edited: ActionVersion | None, *, approve: bool
    ) -> None:
        number = action.version + 1 if edited else action.version
        values: dict[str, object] = {}
        if edited:
            values = edited.get_columns() | {
                "editors": sorted({caller.id, *self._get_row(caller, action.id).editors})
            }
        if approve:
            values |= {"status": "approved", "decided_by": caller.id}
        with self._store.write() as connection:
            is_updated = actions.update_if_unchanged(connection, action, version=number, **values)
            if is_updated and edited:
                edited.save_files_and_uses(connection, action.id)
                audit.record_event(
                    connection, caller.id, "edited", action.id, number, **edited.get_audit_detail()
                )
            if is_updated and approve:
                audit.record_event(connection, caller.id, "approved", action.id, number)
        if not is_updated:
            raise _build_conflict(self.get_action(caller, action.id), action.version)


def _build_conflict(action: Action, version: int) -> Conflict:
    if action.status == "pending":
        return Conflict(
            f"You saw version {version}, but this action is at version {action.version}. "
            "Look at it again before you decide."
        )
    return Conflict(f"This action is no longer waiting. {action.outcome or 'It is already approved.'}")

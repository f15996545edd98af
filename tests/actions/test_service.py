import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import sqlalchemy as sa

from insightflow.actions.audit import PAGE_SIZE
from insightflow.auth.callers import OWNER, Caller
from insightflow.auth.repository import audit
from insightflow.db.tables.actions import actions
from insightflow.db.tables.base import now
from insightflow.errors import Conflict, InvalidInput, Refused, TooLarge
from insightflow.jobs.queue import JobQueue
from tests.support.actions import EMAIL_PAYLOAD
from tests.support.server import wait_until

ANA = Caller("ana")


@pytest.fixture
def jobs_type():
    return JobQueue


def run_concurrently(calls):
    gate = Barrier(len(calls))

    def attempt(call):
        gate.wait()
        try:
            return call()
        except Conflict:
            return None

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(attempt, calls))


def expire_action(stack, action):
    with stack.store.write() as connection:
        connection.execute(actions.update().where(actions.c.id == action.id).values(expires_at=now()))


def test_fifty_simultaneous_approvals_give_one_delivery(build_stack, mail_server, store_settings):
    stack = build_stack(smtp_url=mail_server.url, **store_settings)
    action = stack.propose("email", EMAIL_PAYLOAD)
    admins = [Caller(f"admin{n}", is_admin=True) for n in range(50)]

    results = run_concurrently(
        [lambda who=who: stack.actions.approve_action(who, action.id, 1) for who in admins]
    )

    (winner,) = filter(None, results)
    assert stack.wait_for_outcome(action).status == "done"
    assert stack.wait_for_outcome(action).decided_by == winner.decided_by
    assert len(mail_server.received) == 1
    assert stack.list_audit_events(action) == ["proposed", "approved", "attempted", "done"]


def test_of_racing_approvals_edits_and_rejections_one_wins_and_the_status_is_true(
    build_stack, mail_server, store_settings
):
    stack = build_stack(smtp_url=mail_server.url, **store_settings)
    action = stack.propose("email", EMAIL_PAYLOAD)
    decisions = [
        lambda: stack.actions.approve_action(OWNER, action.id, 1),
        lambda: stack.actions.edit_action(OWNER, action.id, 1, {"subject": "Edited"}),
        lambda: stack.actions.reject_action(OWNER, action.id, 1),
    ]

    assert len(list(filter(None, run_concurrently(decisions * 5)))) == 1
    status = stack.wait_for_outcome(action).status
    assert [each.message["Subject"] for each in mail_server.received] == (
        ["Hello"] if status == "done" else []
    )


def test_a_slow_action_runs_once_even_when_a_second_worker_picks_it_up(stack, mail_server):
    mail_server.release.clear()
    action = stack.propose("email", EMAIL_PAYLOAD)
    stack.actions.approve_action(OWNER, action.id, 1)
    wait_until(lambda: mail_server.received)

    stack.jobs.submit("action", action.id, attempt=2)
    stack.actions.get_action(OWNER, action.id, wait=0.5)
    assert stack.actions.get_action(OWNER, action.id).status == "running"
    assert stack.actions.is_busy()
    mail_server.release.set()
    wait_until(lambda: not stack.jobs.is_busy())

    assert stack.wait_for_outcome(action).status == "done"
    assert len(mail_server.received) == 1
    assert not stack.actions.is_busy()


def test_edit_and_approve_runs_the_edited_payload_with_no_new_proposal(stack, mail_server):
    action = stack.propose("email", EMAIL_PAYLOAD)

    done = stack.approve(action, {"to": ["bo@example.com"], "subject": "Edited"})

    assert done.id == action.id
    assert done.version == 2
    assert done.status == "done"
    assert [(each.recipients, each.message["Subject"]) for each in mail_server.received] == [
        (["bo@example.com"], "Edited")
    ]
    assert stack.actions.list_recent_actions(OWNER) == [done]
    assert stack.list_audit_events(action) == ["proposed", "edited", "approved", "attempted", "done"]


def test_a_decision_on_a_version_that_has_since_been_edited_is_refused(stack, mail_server):
    action = stack.propose("email", EMAIL_PAYLOAD)
    edited = stack.actions.edit_action(OWNER, action.id, 1, {"body": "Changed."})

    for decide in (stack.actions.approve_action, stack.actions.reject_action):
        with pytest.raises(Conflict, match="You saw version 1, but this action is at version 2"):
            decide(OWNER, action.id, 1)
    with pytest.raises(InvalidInput):
        stack.approve(edited, {"to": ["nobody"]})

    assert stack.actions.get_action(OWNER, action.id) == edited
    assert mail_server.received == []
    assert edited.expires_at == action.expires_at == action.created_at + timedelta(hours=24)


def test_a_rejected_action_is_sent_by_no_path(stack, build_stack, mail_server):
    action = stack.propose("email", EMAIL_PAYLOAD, turn_id="t1")

    rejected = stack.actions.reject_action(OWNER, action.id, 1, "Wrong week")

    assert rejected.outcome == "Rejected, so nothing was done. Reason: Wrong week"
    assert wait_until(lambda: stack.settled) == ["t1"]
    for changes in (None, {"subject": "Again"}):
        with pytest.raises(Conflict, match="Rejected"):
            stack.approve(action, changes)
    assert stack.propose("email", EMAIL_PAYLOAD, turn_id="t1") == rejected
    stack.jobs.submit("action", action.id)
    restarted = build_stack(smtp_url=mail_server.url)
    assert restarted.actions.list_recent_actions(OWNER) == [rejected]
    assert mail_server.received == []


def test_two_pending_actions_each_get_their_own_decision(stack, mail_server):
    first = stack.propose("email", EMAIL_PAYLOAD, turn_id="t1")
    second = stack.propose("email", EMAIL_PAYLOAD | {"to": ["bo@example.com"]}, turn_id="t2")

    assert stack.approve(second).status == "done"
    assert stack.actions.list_recent_actions(OWNER, "pending") == [first]
    assert stack.actions.reject_action(OWNER, first.id, 1).status == "rejected"
    assert [each.recipients for each in mail_server.received] == [["bo@example.com"]]


def test_a_pending_action_expires_and_its_turn_is_resumed(build_stack, mail_server, store_settings):
    stack = build_stack(smtp_url=mail_server.url, approval_hours=0.2 / 3600, **store_settings)
    action = stack.propose("email", EMAIL_PAYLOAD, turn_id="t1")

    assert wait_until(lambda: stack.settled) == ["t1"]
    assert stack.wait_for_outcome(action).status == "expired"
    assert stack.list_audit_events(action) == ["proposed", "expired"]


def test_an_expired_action_cannot_be_approved(stack, mail_server):
    action = stack.propose("email", EMAIL_PAYLOAD)
    expire_action(stack, action)

    with pytest.raises(Conflict, match="expired"):
        stack.approve(action)
    assert stack.wait_for_outcome(action).status == "expired"
    assert mail_server.received == []


def test_expiry_is_checked_again_at_execution(build_stack, mail_server):
    stopped = build_stack(start=False, smtp_url=mail_server.url)
    action = stopped.propose("email", EMAIL_PAYLOAD)
    with stopped.store.write() as connection:
        connection.execute(actions.update().values(status="approved"))
    expire_action(stopped, action)

    assert build_stack(smtp_url=mail_server.url).wait_for_outcome(action).status == "expired"
    assert mail_server.received == []


def test_a_failed_turn_notification_is_retried_after_a_restart(stack, build_stack, monkeypatch):
    monkeypatch.setattr(stack.jobs, "submit", lambda *args, **kwargs: 1 / 0)
    stack.actions.reject_action(OWNER, stack.propose("email", EMAIL_PAYLOAD, turn_id="t1").id, 1)
    assert stack.actions.is_busy()

    restarted = build_stack()

    wait_until(lambda: not restarted.actions.is_busy())
    assert wait_until(lambda: restarted.settled) == ["t1"]


def test_a_withdrawn_action_cannot_be_approved(build_stack):
    stack = build_stack(start=False)
    action = stack.propose("email", EMAIL_PAYLOAD, turn_id="t1")

    stack.actions.withdraw_turn_actions(OWNER, "t1")

    with pytest.raises(Conflict, match="Withdrawn"):
        stack.approve(action)
    assert stack.settled == []
    assert not stack.actions.is_busy()


def test_only_an_admin_manages_the_directory_or_reads_the_audit_log(build_stack):
    service = build_stack(start=False).actions
    for call in (
        lambda: service.directory.set_contact(ANA, "finance", ["ana@example.com"]),
        lambda: service.directory.remove_contact(ANA, "finance"),
        lambda: service.directory.set_endpoint(ANA, "crm", "https://crm.example/hook"),
        lambda: service.directory.remove_endpoint(ANA, "crm"),
        lambda: service.audit.export_entries(ANA, "csv"),
    ):
        with pytest.raises(Refused):
            call()


def test_an_invalid_proposal_reports_its_error_and_stores_nothing(build_stack):
    stack = build_stack(start=False, max_action_megabytes=0.01, max_recipients=2)
    for kind, payload, error, words in [
        ("fax", {}, InvalidInput, "kinds are email, webhook, file, database_write"),
        ("email", {"to": [], "subject": "", "body": ""}, InvalidInput, "to: List should have at least 1"),
        ("email", EMAIL_PAYLOAD | {"reply_to": "x@example.com"}, InvalidInput, "reply_to: Extra inputs"),
        ("email", EMAIL_PAYLOAD | {"body": "\ud800"}, InvalidInput, "broken Unicode"),
        ("email", EMAIL_PAYLOAD | {"body": "x" * 20_000}, TooLarge, "0.01 MB"),
        ("email", EMAIL_PAYLOAD | {"to": [f"{n}@example.com" for n in "abc"]}, TooLarge, "at most 2"),
        ("webhook", {"endpoint": "crm", "body": {"n": float("nan")}}, InvalidInput, "NaN"),
        ("webhook", {"endpoint": "http://crm.example/", "body": {}}, InvalidInput, "No webhook is named"),
        ("webhook", {"url": "http://crm.example/", "body": {}}, InvalidInput, "url: Extra inputs"),
        ("file", {"name": "a.txt"}, InvalidInput, "either `content`"),
        ("file", {"name": "a.xlsx", "content": "x"}, InvalidInput, "text cannot be saved"),
    ]:
        with pytest.raises(error, match=words):
            stack.propose(kind, payload)
    assert stack.actions.list_recent_actions(OWNER) == []


def test_the_database_refuses_to_rewrite_the_audit_log(build_stack, store_settings):
    stack = build_stack(start=False, **store_settings)
    action = stack.propose("email", EMAIL_PAYLOAD)

    for statement in ("UPDATE audit_log SET actor = 'x'", "DELETE FROM audit_log"):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), stack.store.write() as connection:
            connection.exec_driver_sql(statement)
    assert stack.list_audit_events(action) == ["proposed"]


def test_the_audit_log_is_exported_whole(build_stack):
    stack = build_stack(start=False)
    stack.actions.propose_action(Caller("=ana", is_admin=True), "email", EMAIL_PAYLOAD)
    with stack.store.write() as connection:
        for _ in range(PAGE_SIZE):
            audit.record_event(connection, "bo", "contact_removed", name="x")

    lines = b"".join(stack.actions.audit.export_entries(OWNER, "jsonl")).splitlines()
    text = b"".join(stack.actions.audit.export_entries(OWNER, "csv")).decode("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(lines) == len(rows) == PAGE_SIZE + 1
    assert (
        json.loads(lines[0])["detail"]["payload"] == json.loads(rows[0]["detail"])["payload"] == EMAIL_PAYLOAD
    )
    assert rows[0]["actor"] == "'=ana"


def test_an_endpoints_url_and_secret_are_stored_encrypted_and_never_listed(build_stack):
    stack = build_stack(start=False)
    directory = stack.actions.directory

    made = directory.set_endpoint(OWNER, "CRM", "https://me:pw@crm.example/s3cret-path")

    assert [each.model_dump() for each in directory.list_endpoints(OWNER)] == [
        {"name": "CRM", "origin": "https://crm.example", "secret": None}
    ]
    stored = b"".join(path.read_bytes() for path in stack.settings.home.glob("records.sqlite*"))
    assert b"s3cret-path" not in stored and made.secret.encode() not in stored
    assert directory.get_target("crm").secret == made.secret
    for url, secret in [("file:///tmp/x", None), ("crm.example", None), ("https://crm.example", "short")]:
        with pytest.raises(InvalidInput):
            directory.set_endpoint(OWNER, "CRM", url, secret)

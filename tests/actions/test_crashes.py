"""SIGKILL at each point between a proposal and its reported outcome, and then a restart."""

import pytest

from insightflow.auth.callers import OWNER
from insightflow.db.tables.base import new_id
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.databases import SourceChange
from tests.support.actions import EMAIL_PAYLOAD, create_shop_database, run_sql
from tests.support.crash import run_and_kill_at
from tests.support.server import wait_until

PROPOSED, APPROVED, CLAIMED, BEGUN, RECORDED, SETTLED = range(1, 7)


@pytest.fixture
def jobs_type():
    return JobQueue


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def installation_settings(request, tmp_path_factory):
    """The settings of one installation, shared by all crash tests."""
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    return {"home": tmp_path_factory.mktemp("home"), "database_url": url, "takeover_seconds": 2}


@pytest.fixture
def crash(build_stack, mail_server, installation_settings):
    def crash(when, commit, kind, payload):
        settings, turn_id = {"smtp_url": mail_server.url, **installation_settings}, new_id()
        run_and_kill_at((when, commit), settings, turn_id, kind, payload)
        stack = build_stack(**settings)
        (action,) = stack.actions.list_turn_actions(OWNER, turn_id)
        assert (action.status == "pending") == (commit == PROPOSED)
        final = stack.approve(action) if action.status == "pending" else stack.wait_for_outcome(action)
        wait_until(lambda: not stack.actions.is_busy())
        assert wait_until(lambda: turn_id in stack.settled)
        events = [event for event in stack.list_audit_events(action) if event != "attempted"]
        assert events == ["proposed", "approved", final.status]
        return final

    return crash


@pytest.mark.parametrize(
    ("when", "commit", "status", "deliveries"),
    [
        pytest.param("after", PROPOSED, "done", 1, id="while pending"),
        pytest.param("after", APPROVED, "done", 1, id="before the job is submitted"),
        pytest.param("before", CLAIMED, "done", 1, id="as the job starts"),
        pytest.param("before", BEGUN, "done", 1, id="while talking to the server"),
        pytest.param("after", BEGUN, "outcome_unknown", 0, id="just before sending"),
        pytest.param("before", RECORDED, "outcome_unknown", 1, id="just after sending"),
        pytest.param("after", RECORDED, "done", 1, id="before the final status"),
        pytest.param("after", SETTLED, "done", 1, id="before the turn is told"),
    ],
)
def test_an_email_is_never_sent_twice_and_its_status_is_true(
    crash, mail_server, when, commit, status, deliveries
):
    assert crash(when, commit, "email", EMAIL_PAYLOAD).status == status
    assert len(mail_server.received) == deliveries


def test_a_batch_resumes_and_names_the_message_with_an_unknown_outcome(crash, mail_server):
    to = [f"c{n}@example.com" for n in range(3)]

    final = crash(
        "before", RECORDED + 2, "email", EMAIL_PAYLOAD | {"to": to, "each": [{"to": each} for each in to]}
    )

    assert [each.recipients for each in mail_server.received] == [[each] for each in to]
    assert final.status == "outcome_unknown"
    assert final.outcome.startswith(
        "Sent 2 of 3 emails. Outcome unknown: the attempt to send the email to c1@"
    )


def test_a_webhook_repeats_with_the_same_id(crash, build_stack, installation_settings, webhook_receiver):
    build_stack(start=False, **installation_settings).actions.directory.set_endpoint(
        OWNER, "crm", webhook_receiver.url
    )

    assert crash("before", RECORDED, "webhook", {"endpoint": "crm", "body": {"n": 1}}).status == "done"

    first, second = webhook_receiver.received
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert first.raw == second.raw


def test_a_file_that_was_written_counts_as_done(crash, installation_settings):
    assert crash("before", RECORDED, "file", {"name": "a.txt", "content": "whole"}).files == ["a.txt"]
    assert (installation_settings["home"] / "outbox" / "a.txt").read_text() == "whole"


@pytest.mark.parametrize(("commit", "status"), [(BEGUN, "done"), (RECORDED, "outcome_unknown")])
def test_a_database_write_is_applied_once(
    crash, build_stack, installation_settings, tmp_path, commit, status
):
    shop = create_shop_database(tmp_path / "shop.sqlite")
    databases = build_stack(start=False, **installation_settings).databases
    databases.connect_source(OWNER, f"shop{commit}", str(shop))
    databases.update_source(OWNER, f"shop{commit}", SourceChange(writable=True))
    write = {"source": f"shop{commit}", "sql": "INSERT INTO customers (name) VALUES ('Di')"}

    assert crash("before", commit, "database_write", write).status == status
    assert run_sql(shop, "SELECT COUNT(*) FROM customers WHERE name = 'Di'") == [(1,)]

"""Schedules from proposal to delivery, with a real store, database, mail server and webhook receiver."""

from dataclasses import replace
from datetime import timedelta

import pytest

from insightflow.admin.grants import GrantService
from insightflow.admin.repository.retention import delete_log_batch
from insightflow.admin.repository.user_data import delete_schedules
from insightflow.admin.restore.adjustments import pause_restored_schedules
from insightflow.auth.callers import OWNER
from insightflow.db.tables.base import now
from insightflow.db.tables.people import people
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused
from insightflow.schedules.service import ScheduledQueryService
from insightflow.schemas.actions import RuleChange
from insightflow.schemas.answers import COMBINED_SOURCE, WITHHELD
from insightflow.schemas.databases import SourceChange
from insightflow.schemas.grants import NewGrant
from insightflow.settings import Settings
from tests.support.actions import ActionStack, InlineJobs, MailServer, WebhookReceiver, run_sql
from tests.support.people import insert_user

DEFINITION = {
    "title": "Revenue",
    "source": "shop",
    "sql": "SELECT SUM(amount) AS revenue FROM sales",
    "cron": "0 8 * * MON",
    "time_zone": "UTC",
    "to": ["finance@example.com"],
}
BELOW_THIRTY = {"column": "revenue", "operator": "<", "threshold": 30}


class ScheduleStack(ActionStack):
    def __init__(self, directory, mail):
        settings = Settings(_env_file=None, home=directory / "home", smtp_url=mail.url, retry_seconds=[0])
        super().__init__(settings, jobs_type=InlineJobs)
        self.callback(self.databases.close)
        self.mail, self.shop = mail, directory / "shop.sqlite"
        self.schedules = ScheduledQueryService(settings, self.store, self.jobs, self.databases, self.actions)
        self.grants = GrantService(self.store, self.databases, None, self.actions, None)
        run_sql(self.shop, "CREATE TABLE sales (day DATE, amount INTEGER)")
        self.databases.connect_source(OWNER, "shop", str(self.shop))

    def add_schedule(self, caller=OWNER, **changes):
        action = self.actions.propose_action(caller, "schedule", DEFINITION | changes)
        assert self.approve(action).status == "done"
        return action.id

    def run_next(self, schedule_id, delay=timedelta()):
        """Run the schedule `delay` after its next time, and return its latest run."""
        self.schedules.runner.submit_due_runs(self.schedules.get_schedule(OWNER, schedule_id).next_at + delay)
        return self.schedules.list_runs(OWNER, schedule_id)[0]

    def add_member(self, name, *kinds):
        """Return the user, and their grant to the database."""
        user = insert_user(self.store, name)
        for kind in kinds:
            self.grants.create_grant(OWNER, NewGrant(kind="action", name=kind, person=user.id))
        return user, self.grants.create_grant(OWNER, NewGrant(kind="database", name="shop", person=user.id))


@pytest.fixture(scope="module")
def module_stack(tmp_path_factory):
    with MailServer() as mail, ScheduleStack(tmp_path_factory.mktemp("schedules"), mail) as stack:
        yield stack


@pytest.fixture
def stack(module_stack):
    for schedule in module_stack.schedules.list_schedules(OWNER):
        module_stack.schedules.delete_schedule(OWNER, schedule.id)
    module_stack.mail.received.clear()
    run_sql(module_stack.shop, "DELETE FROM sales")
    run_sql(module_stack.shop, "INSERT INTO sales VALUES ('2020-01-01', 50)")
    return module_stack


def test_each_run_covers_its_own_week_as_the_preview_says(stack):
    monday = now().date() - timedelta(days=now().weekday())
    mondays = [monday + timedelta(weeks=offset) for offset in range(-1, 4)]
    for index, day in enumerate(mondays):
        run_sql(stack.shop, f"INSERT INTO sales VALUES ('{day}', {7000 + index})")
    sql = f"{DEFINITION['sql']} WHERE day >= '{mondays[0]}' AND day < '{mondays[1]}'"
    with pytest.raises(InvalidInput, match="every run would cover the same period"):
        stack.propose("schedule", DEFINITION | {"sql": sql})

    action = stack.propose("schedule", DEFINITION | {"sql": sql, "period": "week"})

    fields = action.preview.fields
    assert action.preview.summary == "Send “Revenue” to finance@example.com at 08:00 on Monday (UTC)."
    assert fields["Query"].endswith("day >= '{{today/w-1w}}' AND day < '{{today/w}}'")
    assert f"Mon {mondays[2]} 08:00 UTC, with the dates {mondays[1]} and {mondays[2]}" in fields["Next runs"]
    assert "7000" in action.preview.text
    assert stack.schedules.list_schedules(OWNER) == []
    stack.approve(action)
    for _ in range(2):
        run = stack.run_next(action.id)
        assert run.status == "done"
        assert f"| {7000 + mondays.index(run.due_at.date()) - 1}" in stack.mail.received[-1].text
    with pytest.raises(Conflict):
        stack.actions.edit_action(OWNER, action.id, 1, {"to": ["other@example.com"]})


def test_downtime_produces_one_catch_up_run(stack):
    schedule_id = stack.add_schedule()
    first_due_at = stack.schedules.get_schedule(OWNER, schedule_id).next_at

    run = stack.run_next(schedule_id, timedelta(weeks=5, days=2))

    assert run.due_at == first_due_at + timedelta(weeks=5)
    assert len(stack.mail.received) == 1


def test_an_attachment_has_every_row(stack):
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)"
    run_sql(stack.shop, f"{rows} INSERT INTO sales SELECT '2020-01-02', i FROM n")
    stack.run_next(stack.add_schedule(sql="SELECT amount FROM sales"))
    [content] = stack.mail.received[0].files.values()
    assert len(content.splitlines()) == 1502


def test_a_cross_source_query_is_scheduled_with_relative_dates(stack):
    inner_sql = f"{DEFINITION['sql']} WHERE day < '{now().date()}'"
    sql = f"SELECT revenue * 3 AS tripled FROM source_query('shop', $${inner_sql}$$) AS totals"
    run = stack.run_next(stack.add_schedule(source=COMBINED_SOURCE, sql=sql, period="day"))
    assert run.status == "done"
    assert "| 150" in stack.mail.received[0].text


def test_an_alert_is_sent_on_each_crossing(stack):
    schedule_id, statuses = stack.add_schedule(alert=BELOW_THIRTY), []
    for amount in (40, 20, 10, 35, 29):
        run_sql(stack.shop, f"UPDATE sales SET amount = {amount}")
        statuses.append(stack.run_next(schedule_id).status)
    assert statuses == ["not_triggered", "done", "not_triggered", "not_triggered", "done"]
    assert "Alert: revenue is below 30." in stack.mail.received[0].text


def test_an_alert_is_repeated_after_a_failure_but_not_after_an_unknown_outcome(stack, monkeypatch):
    schedule_id = stack.add_schedule(alert=BELOW_THIRTY)
    run_sql(stack.shop, "UPDATE sales SET amount = 1")
    stack.mail.replies.append("550 Rejected")
    assert stack.run_next(schedule_id).status == "failed"
    monkeypatch.setattr(stack.mail, "hang_up", True)
    assert stack.run_next(schedule_id).status == "outcome_unknown"
    assert stack.run_next(schedule_id).status == "not_triggered"
    assert len(stack.mail.received) == 1


def test_a_schedule_follows_its_source_through_a_rename(stack):
    schedule_id = stack.add_schedule()
    stack.databases.update_source(OWNER, "shop", SourceChange(name="store"))
    status = stack.run_next(schedule_id).status
    stack.databases.update_source(OWNER, "store", SourceChange(name="shop"))  # the stack is shared
    assert status == "done"


def test_a_lost_grant_fails_the_run_and_notifies_the_owner_once(stack):
    user, grant = stack.add_member("Ana", "schedule", "email")
    schedule_id = stack.add_schedule(user)
    stack.grants.revoke_grant(OWNER, grant.id)

    assert [stack.run_next(schedule_id).status for _ in range(2)] == ["failed", "failed"]

    assert [mail.recipients for mail in stack.mail.received] == [[user.email]]
    assert stack.schedules.get_schedule(user, schedule_id).definition is None
    stack.grants.create_grant(OWNER, NewGrant(kind="database", name="shop", person=user.id))
    assert stack.run_next(schedule_id).status == "done"
    assert stack.schedules.get_schedule(user, schedule_id).error is None


def test_the_grant_and_rule_of_the_delivery_kind_apply(stack):
    user, _ = stack.add_member("Bo", "schedule")
    with pytest.raises(Refused, match="not been granted email"):
        stack.actions.propose_action(user, "schedule", DEFINITION)
    with pytest.raises(NotFound):
        stack.schedules.pause_schedule(user, stack.add_schedule())
    stack.actions.rules.update_rule(OWNER, "email", RuleChange(second_person=True))
    with pytest.raises(Refused, match="Nobody could approve"):
        stack.propose("schedule", DEFINITION)
    stack.actions.rules.update_rule(OWNER, "email", RuleChange(second_person=False))


def test_a_webhook_goes_only_to_the_approved_url(stack):
    with WebhookReceiver() as receiver:
        stack.actions.directory.set_endpoint(OWNER, "chat", receiver.url)
        schedule_id = stack.add_schedule(to=[], endpoint="chat")
        assert stack.run_next(schedule_id).status == "done"
        stack.actions.directory.set_endpoint(OWNER, "chat", f"{receiver.url}/other")
        assert "another URL" in stack.run_next(schedule_id).outcome
    assert [delivery.body["results"][0]["rows"] for delivery in receiver.received] == [[[50]]]


def test_a_restored_schedule_drops_its_claimed_run_and_waits_to_be_resumed(stack, monkeypatch):
    schedule_id, submitted = stack.add_schedule(), []
    with monkeypatch.context() as patch:
        patch.setattr(stack.jobs, "submit", lambda *job: submitted.append(job))
        assert stack.run_next(schedule_id).status == "pending"

    with stack.store.write() as connection:
        assert pause_restored_schedules(connection) == 1

    stack.jobs.submit(*submitted[0])
    stack.schedules.runner.submit_due_runs(now() + timedelta(weeks=9))
    assert stack.mail.received == []
    assert "backup" in stack.schedules.get_schedule(OWNER, schedule_id).pause_reason
    stack.schedules.resume_schedule(OWNER, schedule_id)
    assert stack.run_next(schedule_id).status == "done"


def test_a_disabled_users_schedule_does_not_run_and_removal_deletes_it(stack):
    user, _ = stack.add_member("Cy", "schedule", "email")
    stack.add_schedule(user)
    with stack.store.write() as connection:
        connection.execute(people.update().where(people.c.id == user.id).values(state="disabled"))
    stack.schedules.runner.submit_due_runs(now() + timedelta(weeks=2))
    assert stack.mail.received == []
    assert not stack.schedules.is_busy()
    with stack.store.write() as connection:
        delete_schedules(connection, user.id)
    assert stack.schedules.list_schedules(OWNER) == []


def test_retention_deletes_old_runs(stack):
    schedule_id = stack.add_schedule()
    delete_log_batch(stack.store, stack.run_next(schedule_id).due_at + timedelta(seconds=1))
    assert stack.schedules.list_runs(OWNER, schedule_id) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"endpoint": "chat"}, "either `to` or `endpoint`"),
        ({"to": [], "attachment": "csv"}, "apply only to an email"),
        ({"to": ["finance"]}, "finance"),
        ({"title": "One\nBcc: x@example.com"}, "one line"),
        ({"alert": BELOW_THIRTY | {"column": "profit"}}, "no column 'profit'"),
        ({"sql": "DELETE FROM sales"}, "Only a query that reads"),
    ],
)
def test_an_invalid_definition_is_rejected_at_the_proposal(stack, changes, message):
    with pytest.raises((InvalidInput, Refused), match=message):
        stack.propose("schedule", DEFINITION | changes)


@pytest.mark.parametrize("source", ["shop", COMBINED_SOURCE])
@pytest.mark.parametrize(("column", "expected_status"), [("revenue", "done"), ("mean", "not_triggered")])
def test_a_sum_of_no_rows_is_zero_beside_an_average(stack, source, column, expected_status):
    sql = "SELECT AVG(amount) AS mean, SUM(amount) AS revenue FROM sales WHERE amount < 0"
    if source == COMBINED_SOURCE:
        sql = f"SELECT s.mean, revenue FROM source_query('shop', $${sql}$$) AS s"
    schedule_id = stack.add_schedule(source=source, sql=sql, alert=BELOW_THIRTY | {"column": column})
    assert stack.run_next(schedule_id).status == expected_status


def test_an_alert_without_recipients_arrives_in_the_app(stack):
    user, grant = stack.add_member("Ivo", "schedule")
    schedule_id = stack.add_schedule(user, to=[], alert=BELOW_THIRTY)
    assert stack.run_next(schedule_id).status == "not_triggered"
    run_sql(stack.shop, "UPDATE sales SET amount = 17")
    stack.run_next(schedule_id)
    stack.run_next(schedule_id)

    [run] = stack.schedules.list_runs(user, schedule_id, status="done")
    assert "revenue is below 30" in run.outcome
    assert "| 17 " in run.outcome
    assert stack.mail.received == []
    assert stack.schedules.mark_read(OWNER, schedule_id).unread_count == 1
    assert stack.schedules.mark_read(user, schedule_id).unread_count == 0

    stack.grants.revoke_grant(OWNER, grant.id)
    assert stack.schedules.list_runs(user, schedule_id, status="done")[0].outcome == WITHHELD


def test_only_a_user_with_an_address_and_a_grant_can_email_themselves(stack):
    assert stack.actions.can_email_self(replace(OWNER, email="owner@example.com"))
    assert not stack.actions.can_email_self(OWNER)
    assert not stack.actions.can_email_self(replace(stack.add_member("Una")[0], email="una@example.com"))

"""Authorization to propose, view and approve actions, with several users."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from insightflow.errors import Conflict, NotFound, Refused
from insightflow.schemas.answers import WITHHELD
from tests.support.actions import (
    EMAIL_PAYLOAD,
    MailServer,
    create_email_draft,
    create_shop_database,
    script_actions,
)
from tests.support.server import wait_until
from tests.support.user_clients import clear_user_data, create_user_with_client, upload_and_wait

NAMES = {"name": "names.csv", "source": "shop", "sql": "SELECT name FROM customers"}


@pytest.fixture(scope="module")
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def site_settings(postgres, mail):
    """The other tests of actions run the same queries on SQLite."""
    return {"database_url": postgres.create_database(), "smtp_url": mail.url, "retry_seconds": [0]}


@pytest.fixture(scope="module")
def users(site, tmp_path_factory):
    site.server.connect("shop", create_shop_database(tmp_path_factory.mktemp("shop") / "shop.sqlite"))
    site.client.contacts.set("finance", ["finance@example.com"])
    site.scripted.reply_when("", NAMES["sql"])
    roles = {"ana": "member", "bo": "member", "pia": "approver", "raj": "approver"}
    with ExitStack() as stack:
        yield {
            name: create_user_with_client(stack, site.server, name.title(), role)
            for name, role in roles.items()
        }


@pytest.fixture
def team(site, users, mail):
    mail.received.clear()
    for kind in ("email", "file"):
        site.client.grants.add("action", kind, everyone=True)
    yield SimpleNamespace(owner=site.client, **{name: item.client for name, item in users.items()})
    clear_user_data(site.server, *users.values())
    site.client.action_rules.change("email", second_person=False, notify=False)


def test_a_kind_of_action_must_be_granted_and_so_must_its_directory(site, team):
    assert [rule.kind for rule in team.ana.action_rules.list() if rule.granted] == ["email", "file"]
    assert [contact.name for contact in team.ana.contacts.list()] == ["finance"]
    clear_user_data(site.server)
    with pytest.raises(Refused, match="not been granted email actions"):
        team.pia.actions.propose("email", EMAIL_PAYLOAD)
    site.scripted.requests.clear()
    for request in ("Tell finance that the van is late", "Mark invoice 10 as paid"):
        site.scripted.queue_route(intent="action")
        answer = team.ana.ask(request)
        assert answer.status == "blocked"
        assert "not been granted" in answer.text
    assert team.ana.contacts.list() == site.scripted.prompts == []


def test_a_member_asks_and_an_approver_decides(team, mail):
    action = team.ana.actions.propose("email", EMAIL_PAYLOAD)
    assert action.cannot_approve == "An approver or an admin must approve this."
    with pytest.raises(Refused, match="An approver"):
        team.ana.actions.approve(action.id, 1)
    with pytest.raises(NotFound):
        team.bo.actions.reject(action.id, 1)
    assert team.pia.actions.get(action.id).cannot_approve is None
    done = team.pia.actions.approve(action.id, 1, wait=60)
    assert done.status == "done"
    assert done.requester == "Ana"
    assert done.decider == "Pia"
    assert len(mail.received) == 1


def test_editing_does_not_bypass_the_second_person_rule(team, mail):
    with pytest.raises(Refused, match="Only an admin"):
        team.pia.action_rules.change("email", second_person=True)
    action = team.pia.actions.propose("email", EMAIL_PAYLOAD)
    team.owner.action_rules.change("email", second_person=True)
    with pytest.raises(Refused, match="neither asked"):
        team.raj.actions.approve(action.id, 1, {"to": ["raj@example.com"]})
    team.raj.actions.edit(action.id, 1, {"to": ["raj@example.com"]})
    team.pia.actions.edit(action.id, 2, {"subject": "Again"})
    for author in (team.pia, team.raj):
        with pytest.raises(Refused, match="neither asked"):
            author.actions.approve(action.id, 3)
    assert mail.received == []
    assert team.owner.actions.approve(action.id, 3, wait=60).status == "done"


def test_approver_sees_only_actions_on_sources_granted_to_them(site, team, users):
    for name in ("ana", "raj"):
        team.owner.grants.add("database", "shop", person=users[name].id)
    previous_answer = team.ana.ask("List the name of each customer")
    script_actions(site.scripted, create_email_draft("finance", result=1))
    [inline] = team.ana.ask(
        "Email that table to finance", conversation_id=previous_answer.conversation_id
    ).actions
    assert "Ada" in inline.preview.text
    for action in (inline, team.ana.actions.propose("file", NAMES)):
        assert action.id not in [item.id for item in team.pia.actions.list()]
        with pytest.raises(NotFound):
            team.pia.actions.approve(action.id, 1)
        assert team.raj.actions.approve(action.id, 1, wait=60).status == "done"


def test_renaming_a_source_does_not_open_its_rows_to_other_approvers(site, team, users):
    team.owner.grants.add("database", "shop", person=users["ana"].id)
    previous_answer = team.ana.ask("List the name of each customer")
    team.owner.sources.rename("shop", "store")
    try:
        script_actions(site.scripted, create_email_draft("finance", result=1))
        team.ana.ask("Email that table to finance", conversation_id=previous_answer.conversation_id)
        assert [action for action in team.pia.actions.list() if "Ada" in action.preview.text] == []
    finally:
        team.owner.sources.rename("store", "shop")


def test_edit_cannot_use_another_users_grants(team, users):
    sheet = upload_and_wait(users["ana"], "plants.csv", "plant,price\nfern,4\n")["source"]
    action = team.ana.actions.propose(
        "file", {"name": "a.csv", "source": sheet, "sql": "SELECT plant FROM plants"}
    )
    assert b"fern" in b"".join(team.owner.actions.file(action.id, "a.csv"))
    with pytest.raises(NotFound, match="no source by that name"):
        team.owner.actions.edit(action.id, 1, {"sql": "SELECT price FROM plants"})
    with pytest.raises(Refused, match="shop is not shared with Ana"):
        team.owner.actions.edit(action.id, 1, NAMES)
    assert team.owner.actions.edit(action.id, 1, {"name": "b.csv"}).version == 2

    team.ana.grants.add("database", sheet, person=users["bo"].id)
    with pytest.raises(Refused, match="Nobody could approve"):
        team.bo.actions.propose("file", action.payload)


def test_revoking_withdraws_a_pending_action_and_tells_its_conversation(site, team, users, mail):
    grant = team.owner.grants.add("database", "shop", person=users["ana"].id)
    site.scripted.queue_route(sources=["shop"], then_act=True, lookup="List the name of each customer")
    site.scripted.reply(
        NAMES["sql"], {"actions": [create_email_draft("finance", result=1, file="names.csv")]}
    )
    answer = team.ana.ask("List the name of each customer and email it to finance as a CSV")
    [action] = answer.actions
    team.owner.grants.revoke(grant.id)

    after = team.ana.actions.get(action.id)
    assert after.status == "withdrawn"
    assert after.payload == {}
    assert after.preview.summary == WITHHELD
    with pytest.raises(Conflict, match="may no longer"):
        team.owner.actions.approve(action.id, 1)
    wait_until(lambda: len(users["ana"].call("GET", f"conversations/{answer.conversation_id}/messages")) == 3)
    assert mail.received == []


def test_revoking_stops_an_approved_action_before_its_next_message(team, mail):
    rows = [{"to": to} for to in ("a@example.com", "b@example.com")]
    action = team.ana.actions.propose(
        "email", EMAIL_PAYLOAD | {"to": [row["to"] for row in rows], "each": rows}
    )
    mail.release.clear()
    team.pia.actions.approve(action.id, 1, wait=0)
    wait_until(lambda: mail.received)
    team.owner.grants.revoke(next(item.id for item in team.owner.grants.list() if item.name == "email"))
    mail.release.set()
    after = team.pia.actions.get(action.id, wait=60)
    assert after.status == "partly_done"
    assert "may no longer" in after.outcome
    assert len(mail.received) == 1


def test_each_person_has_an_outbox_that_follows_their_grants(team, users):
    grant = team.owner.grants.add("database", "shop", person=users["ana"].id)
    for person, payload in ((team.bo, {"name": "list.csv", "content": "Bo's"}), (team.ana, NAMES)):
        action = person.actions.propose("file", payload | {"name": "list.csv"})
        assert action.preview.warnings == []
        team.owner.actions.approve(action.id, 1, wait=60)
    assert b"".join(team.bo.outbox.file("list.csv")) == b"Bo's"
    assert b"Ada" in b"".join(team.ana.outbox.file("list.csv"))
    team.owner.grants.revoke(grant.id)
    assert team.ana.outbox.list() == team.pia.outbox.list() == []


def test_approvers_are_told_by_an_email_that_holds_no_content(site, team, users, mail, monkeypatch):
    monkeypatch.setattr(site.app.settings, "public_url", "https://insightflow.example.com")
    team.owner.action_rules.change("email", notify=True)
    for name in ("ana", "raj"):
        team.owner.grants.add("database", "shop", person=users[name].id)
    action = team.ana.actions.propose("email", EMAIL_PAYLOAD | {"attachments": [NAMES]})
    wait_until(lambda: mail.received and not site.app.is_busy())
    [notice] = mail.received
    assert notice.recipients == [users["raj"].email]
    assert notice.text == (
        "Ana asks for approval of an action: email.\n\n"
        "Sign in to see it and decide: https://insightflow.example.com/approvals/\n"
    )
    assert team.raj.actions.get(action.id).status == "pending"

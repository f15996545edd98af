"""Accounts, passwords, groups and tokens, on both kinds of store."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count
from threading import Event

import httpx2
import pytest

from insightflow.api.middleware import authentication
from insightflow.auth import credentials
from insightflow.auth.sessions import BrowserInfo
from insightflow.client import Client
from insightflow.db.tables import metadata
from insightflow.db.tables.base import now
from insightflow.db.tables.grants import uses
from insightflow.errors import Conflict, InvalidInput, NotFound, NotSignedIn, Refused
from insightflow.schemas.people import NewToken
from insightflow.schemas.sessions import PasswordChange
from tests.api.resources import create_user_resources, script_stock_queries
from tests.support.people import PASSWORD, create_browser_client, extract_link_code, register_user, with_token
from tests.support.research import FakeSearchProvider
from tests.support.scripted import Stall
from tests.support.server import wait_until

_numbers = count()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site_settings(request):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    with FakeSearchProvider() as provider:
        yield {"database_url": url, "heartbeat_seconds": 0.05, **provider.settings}


@pytest.fixture
def browser(site):
    with ExitStack() as stack:
        yield lambda **headers: stack.enter_context(create_browser_client(site.server, **headers))


@pytest.fixture
def ana(site):
    return register_user(site.server, f"Ana{next(_numbers)}")


def sign_in(browser, email, password=PASSWORD):
    return browser.post("session", json={"email": email, "password": password})


def accept_invitation(browser, invitation, password=PASSWORD):
    return browser.post(
        "session/password", json={"code": extract_link_code(invitation.url), "password": password}
    )


def get_status(http):
    return http.get("conversations").status_code


def dump_tables(site, *skipped):
    with site.app.store.read() as connection:
        tables = [table for table in metadata.sorted_tables if table.name not in skipped]
        return {table.name: str(connection.execute(table.select()).all()) for table in tables}


def test_owner_keeps_conversations_after_setting_a_password(site, browser):
    solo_session = site.client.sessions.current()
    assert solo_session.team is False
    assert solo_session.passwords is False
    assert solo_session.user.has_password is False
    conversation = site.client.ask("Hello").conversation_id
    with pytest.raises(InvalidInput, match="email address first"):
        site.client.sessions.change_password(PASSWORD)

    site.client.people.change("owner", name="Olga", email="olga@example.com")
    site.client.sessions.change_password(PASSWORD)
    assert sign_in(olga := browser(), "olga@example.com").json()["user"]["name"] == "Olga"
    assert [item["id"] for item in olga.get("conversations").json()] == [conversation]


def test_an_invitation_works_once_and_then_the_password_does(site, browser):
    invitation = site.client.people.invite(" Bo@Example.com ", name="Bo", role="approver")
    assert invitation.person.status == "invited"
    assert invitation.person.email == "bo@example.com"
    bo, code = browser(), {"code": extract_link_code(invitation.url)}
    assert bo.post("session/invitation", json=code).json()["name"] == "Bo"
    assert bo.post("session", json=code).status_code == sign_in(bo, "bo@example.com", "").status_code == 401
    assert "at least 12" in accept_invitation(bo, invitation, "too short").json()["message"]

    with ThreadPoolExecutor(2) as pool:
        responses = pool.map(
            lambda item: accept_invitation(item, invitation, "cafe\u0301 in the morning"), [bo, browser()]
        )
    assert sorted(response.status_code for response in responses) == [200, 401]
    session = sign_in(browser(), "BO@example.com", "caf\u00e9 in the morning").json()
    assert session["user"]["role"] == "approver"
    assert session["team"] is True
    store_dump = str(dump_tables(site))
    assert "$argon2id$" in store_dump
    assert "in the morning" not in store_dump
    assert code["code"] not in store_dump


def test_a_bad_invitation_makes_no_account(site, ana):
    before = site.client.people.list()
    for error, email, options in [
        (Conflict, ana.email.upper(), {}),
        (InvalidInput, "not an address", {}),
        (InvalidInput, "cy@example.com", {"name": "Cy\nBcc: x@example.com"}),
        (NotFound, "cy@example.com", {"groups": ["No such group"]}),
    ]:
        with pytest.raises(error):
            site.client.people.invite(email, **options)
    assert site.client.people.list() == before


def test_guessing_is_throttled_alike_whether_or_not_the_account_exists(site, browser, ana):
    def send_guesses(email):
        guesser = browser(**{"X-Forwarded-For": "203.0.113.9"})
        return [sign_in(guesser, email, guess) for guess in [*"abcde", PASSWORD]]

    real, unknown = send_guesses(ana.email), send_guesses("nobody@example.com")
    assert [item.status_code for item in real] == [401] * 5 + [429]
    assert [item.json() for item in real] == [item.json() for item in unknown]
    assert 0 < int(real[-1].headers["retry-after"]) <= 900
    assert sign_in(browser(**{"X-Forwarded-For": "203.0.113.10"}), ana.email).status_code == 200


def test_reset_revokes_every_credential(site, browser, ana):
    sign_in(signed_in := browser(), ana.email)
    first, second = site.client.people.reset(ana.email), site.client.people.reset(ana.id)
    assert get_status(signed_in) == get_status(ana.http) == sign_in(browser(), ana.email).status_code == 401
    assert accept_invitation(browser(), first).status_code == 401
    assert accept_invitation(browser(), second).json()["user"]["id"] == ana.id


def test_request_concurrent_with_a_reset_creates_no_credential(site, ana):
    services = site.app.services
    authenticated = services.tokens.authenticate_token(ana.token)
    site.client.people.reset(ana.id)
    for attempt in (
        lambda: services.tokens.create_token(authenticated, NewToken(name="Way back")),
        lambda: services.sessions.create_sign_in_link(authenticated, "http://localhost"),
        lambda: services.sessions.change_password(
            authenticated, PasswordChange(password=PASSWORD), BrowserInfo()
        ),
    ):
        with pytest.raises(NotSignedIn):
            attempt()


def test_body_delayed_until_after_a_demotion_is_rejected(site, ana, monkeypatch):
    monkeypatch.setattr(authentication, "RECHECK_SECONDS", 0)
    site.client.people.change(ana.id, role="admin")
    tokens = site.app.services.tokens
    identify, authenticated = tokens.authenticate_token, Event()
    monkeypatch.setattr(tokens, "authenticate_token", lambda token: (identify(token), authenticated.set())[0])

    def body():
        yield b'{"name": '
        assert authenticated.wait(60)
        site.client.people.change(ana.id, role="member")
        yield b'"Too late"}'

    response = ana.http.post("groups", content=body(), headers={"Content-Type": "application/json"})
    assert response.status_code == 401
    assert "Too late" not in [group.name for group in site.client.groups.list()]


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(browser, ana):
    sign_in(current_browser := browser(), ana.email)
    sign_in(other_browser := browser(), ana.email)
    change = {"password": "five other words in a row"}
    assert current_browser.put("account/password", json=change).status_code == 403
    assert current_browser.put("account/password", json=change | {"current": PASSWORD}).status_code == 204
    assert get_status(current_browser) == 200
    assert get_status(other_browser) == 401
    assert get_status(ana.http) == 200
    assert sign_in(other_browser, ana.email, change["password"]).status_code == 200


def test_a_sign_in_is_listed_and_an_admin_can_revoke_it(site, browser, ana):
    sign_in(laptop := browser(**{"User-Agent": "Laptop", "X-Forwarded-For": "203.0.113.7"}), ana.email)
    newest, earlier = laptop.get("sign-ins").json()
    assert newest["browser"] == "Laptop"
    assert newest["address"] == "203.0.113.7"
    assert newest["current"] is True
    assert earlier["current"] is False
    site.client.sessions.revoke(site.client.sessions.list(ana.email)[0].id)
    assert get_status(laptop) == 401


def test_a_token_is_kept_hashed_and_ends_when_it_expires_or_is_revoked(site, ana, monkeypatch):
    with Client(ana.url, ana.token) as ana_client:
        issued = ana_client.tokens.create("Reports", scopes=["read"], days=2)
        with Client(ana.url, issued.token) as reports:
            assert reports.sources.list() == []
            assert reports.sessions.current().user.id == ana.id
            with pytest.raises(Refused, match="scope `full`"):
                reports.tokens.create("Wider", scopes=["full"])
            assert ana_client.tokens.list()[0].used_at
            assert issued.token not in str(dump_tables(site))
            with monkeypatch.context() as later, pytest.raises(NotSignedIn):
                later.setattr(credentials, "now", lambda: now() + timedelta(days=2))
                reports.sources.list()
            ana_client.tokens.revoke(issued.id)
            with pytest.raises(NotSignedIn):
                reports.sources.list()


def test_demotion_applies_to_the_next_request_and_revokes_invitations(site, browser, ana):
    site.client.people.change(ana.id, role="admin")
    with Client(ana.url, ana.token) as ana_client:
        invitation = ana_client.people.invite("way.back@example.com", role="admin")
        site.client.people.change(ana.id, role="member")
        with pytest.raises(Refused):
            ana_client.people.list()
    assert accept_invitation(browser(), invitation).status_code == 401


def test_a_home_cannot_be_left_without_an_admin(site, ana):
    site.client.people.change(ana.id, role="admin")
    with Client(ana.url, ana.token) as ana_client:
        for attempt in (
            lambda: site.client.people.change("owner", role="member"),
            lambda: site.client.people.change("owner", disabled=True),
            lambda: site.client.people.remove("owner"),
            lambda: ana_client.people.remove("owner"),
            lambda: ana_client.people.reset("owner"),
            lambda: ana_client.people.change("owner", email="mine@example.com"),
            lambda: ana_client.people.remove(ana.id),
        ):
            with pytest.raises(Refused):
                attempt()


def test_groups_are_kept_by_name_and_each_change_is_audited(site, ana):
    groups, after = site.client.groups, site.server.call("GET", "audit?newest_first=true")[0]["id"]
    groups.create("Sales")
    with pytest.raises(Conflict):
        groups.create(" SALES ")
    assert groups.add("sales", ana.email) == groups.add("Sales", ana.id)
    assert [item.id for item in groups.rename("Sales", "Trade").members] == [ana.id]
    assert site.client.people.change(ana.id, role="approver").groups == ["Trade"]
    assert groups.remove("Trade", ana.id).members == []
    groups.delete("Trade")
    entries = site.server.call("GET", f"audit?after={after}")
    assert [entry["event"] for entry in entries] == [
        "group_created",
        "group_joined",
        "group_renamed",
        "person_changed",
        "group_left",
        "group_removed",
    ]
    assert entries[3]["actor"] == "owner"
    assert entries[3]["detail"] == {"person": ana.id, "role": "approver"}


@pytest.fixture
def stalled(site, monkeypatch):
    monkeypatch.setattr(authentication, "RECHECK_SECONDS", 0)
    site.scripted.queue_route("general").reply(stall := Stall(after="Paris."))
    yield stall
    stall.release.set()


def test_revoking_a_token_closes_its_open_stream(ana, stalled):
    issued = ana.call("POST", "tokens", json={"name": "Asking"})
    with with_token(ana, issued["token"]).stream("What is the capital of France?") as events:
        assert stalled.reached.wait(60)
        ana.call("DELETE", f"tokens/{issued['id']}")
        with pytest.raises(httpx2.RemoteProtocolError):
            list(events)


def test_disabling_revokes_access_cancels_work_and_keeps_data(site, browser, ana, stalled):
    site.server.call("POST", "grants", json={"kind": "action", "name": "file", "person": ana.id})
    action = ana.call("POST", "actions", json={"kind": "file", "payload": {"name": "a.txt", "content": "A"}})
    sign_in(signed_in := browser(), ana.email)
    with ana.stream("What is the capital of France?") as events:
        turn_id = next(events).data["turn_id"]
        assert stalled.reached.wait(60)
        assert site.client.people.change(ana.id, disabled=True).status == "disabled"
        with pytest.raises(httpx2.RemoteProtocolError):
            list(events)
    assert get_status(signed_in) == get_status(ana.http) == sign_in(browser(), ana.email).status_code == 401
    assert site.client.actions.get(action["id"]).is_final

    site.client.people.change(ana.id, disabled=False)
    assert get_status(signed_in) == get_status(ana.http) == 401
    sign_in(signed_in, ana.email)
    assert wait_until(lambda: signed_in.get(f"turns/{turn_id}").json().get("status")) == "cancelled"


def test_removal_deletes_what_was_private_and_keeps_what_was_shared(site, ana):
    script_stock_queries(site.scripted)
    site.client.groups.create("Nobody yet")
    for kind in ("file", "email", "schedule"):
        site.server.call("POST", "grants", json={"kind": "action", "name": kind, "person": ana.id})
    ana.call("DELETE", f"grants/{create_user_resources(ana, 'quillwort', site.server)['grant']}")
    shared = ana.add_document("handover.txt", "The spare key is with reception.")
    ana.call("POST", "grants", json={"kind": "document", "name": shared["id"], "everyone": True})

    site.client.people.remove(ana.email)
    # The user's proposed actions and shares remain in these tables.
    remaining = dump_tables(site, "audit_log", "actions", "action_attempts", "uses")
    assert [table for table, rows in remaining.items() if "quillwort" in rows] == []
    with site.app.store.read() as connection:
        other_uses = connection.execute(uses.select().where(uses.c.action_id.is_(None))).all()
    assert "quillwort" not in str(other_uses)
    assert [hit.document for hit in site.client.search("spare key gate code")] == ["handover.txt"]
    [removed_user] = [item for item in site.client.people.list(removed=True) if item.id == ana.id]
    assert removed_user.status == "removed"
    assert removed_user.email is None
    assert ana.id not in json.dumps(site.server.call("GET", "colleagues"))
    assert site.client.people.invite(ana.email).person.id != ana.id

"""Single sign-on through the HTTP API, against a provider whose tokens the tests alter."""

import time
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from insightflow.admin.diagnostics import run_checks
from insightflow.auth.saved_settings import SavedSettings
from insightflow.auth.sessions import BrowserInfo, SessionService
from insightflow.auth.sso import accounts, confirmation, service
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.schemas.sessions import SsoCallback
from insightflow.settings import Settings
from insightflow.settings.sso import SsoSettings
from tests.support.oidc import FakeIdentityProvider, generate_key
from tests.support.people import PASSWORD, create_browser_client, extract_link_code, register_user, with_token


@pytest.fixture
def provider(site):
    with FakeIdentityProvider() as provider:
        defaults = dict.fromkeys(SsoSettings.model_fields) | {"oidc_allowed_domains": "Example.com"}
        save_settings(site, **defaults | provider.settings)
        yield provider


@pytest.fixture
def browser(site):
    with create_browser_client(site.server) as browser:
        yield browser


@pytest.fixture
def claims(request):
    """A verified user whom no other test has."""
    name = f"user{abs(hash(request.node.name))}"
    return {"sub": name, "email": f"{name}@example.com", "email_verified": True, "name": "Ana Silva"}


@pytest.fixture
def sign_in(provider, browser):
    def run_flow(claims, **options):
        return complete_flow(browser, provider.authorize(start_flow(browser), claims, **options))

    return run_flow


def save_settings(site, **values):
    site.server.call("PATCH", "settings", json={"values": values})


def start_flow(browser):
    return browser.post("session/sso").raise_for_status().json()["url"]


def complete_flow(browser, callback):
    return browser.post("session/sso/callback", json=callback)


def get_user(response):
    assert response.is_success, response.text
    return response.json()["user"]


def get_person(site, user):
    return next(person for person in site.server.call("GET", "people") if person["id"] == user["id"])


def assert_rejected(response, expected):
    assert not response.is_success
    assert expected in response.json()["message"]
    assert "set-cookie" not in response.headers


def test_first_sign_in_creates_a_member(site, browser, sign_in, claims):
    user = get_user(sign_in(claims))
    assert get_user(browser.get("session")) == user
    assert user["role"] == "member"
    assert user["name"] == "Ana Silva"
    assert get_person(site, user)["status"] == "active"
    assert_rejected(browser.put("account/password", json={"password": PASSWORD}), "uses single sign-on")


def test_authorization_request_uses_pkce_and_a_private_cookie(site, provider, browser):
    response = browser.post("session/sso")
    query = parse_qs(urlsplit(response.json()["url"]).query)
    assert query["code_challenge_method"] == ["S256"]
    assert query["redirect_uri"] == [f"{site.server.url}/sso/"]
    assert "HttpOnly" in response.headers["set-cookie"]


def test_account_is_identified_by_issuer_and_subject(site, sign_in, claims):
    user = get_user(sign_in(claims))
    renamed = get_user(sign_in(claims | {"email": "renamed@example.com"}))
    assert renamed["id"] == user["id"]
    assert renamed["email"] == "renamed@example.com"

    successor = claims | {"sub": "successor", "email": "renamed@example.com"}
    assert_rejected(sign_in(successor), "linked to another user")
    site.server.call("POST", f"people/{user['id']}/reset")
    assert get_user(sign_in(successor))["id"] == user["id"]


def test_same_subject_of_another_issuer_is_another_user(site, browser, sign_in, claims):
    user = get_user(sign_in(claims))
    with FakeIdentityProvider() as other:
        save_settings(site, **other.settings)
        callback = other.authorize(start_flow(browser), claims | {"email": "other@example.com"})
        assert get_user(complete_flow(browser, callback))["id"] != user["id"]


def test_existing_account_is_linked_only_by_a_verified_address(site, sign_in):
    invited = site.server.call("POST", "people", json={"email": "kim@partner.test"})["person"]
    claims = {"sub": "kim", "email": "Kim@partner.test"}
    assert_rejected(sign_in(claims), "no verified email")
    assert_rejected(sign_in(claims | {"email_verified": "false"}), "no verified email")
    other_address = {"email": "kim@other.test", "email_verified": True}
    assert_rejected(sign_in(claims, userinfo=other_address), "no verified email")
    assert not sign_in(
        claims | {"email": "\N{KELVIN SIGN}im@partner.test", "email_verified": True}
    ).is_success

    save_settings(site, oidc_trust_email=True)
    assert_rejected(sign_in(claims | {"email_verified": False}), "no verified email")
    assert get_user(sign_in(claims))["id"] == invited["id"]


@pytest.mark.parametrize("email", ["a@other.test", "a@sub.example.com", "a@example.com.other.test"])
def test_other_domains_get_no_account(sign_in, claims, email):
    assert_rejected(sign_in(claims | {"email": email}), "oidc_allowed_domains")


def test_disabled_and_removed_users_cannot_sign_in_until_invited(site, sign_in, claims):
    path = f"people/{get_user(sign_in(claims))['id']}"
    site.server.call("PATCH", path, json={"disabled": True})
    assert_rejected(sign_in(claims), "disabled")
    site.server.call("DELETE", path)
    assert_rejected(sign_in(claims), "was removed")
    invited = site.server.call("POST", "people", json={"email": claims["email"]})["person"]
    assert get_user(sign_in(claims))["id"] == invited["id"]


def test_role_groups_and_attributes_follow_claims(site, sign_in, claims):
    for name in ("Sales", "Finance"):
        site.server.call("POST", "groups", json={"name": name})
    save_settings(
        site,
        oidc_groups_claim="groups",
        oidc_role_claim="realm.roles",
        oidc_admin_values="it, root",
        oidc_approver_values="lead",
        oidc_attribute_claims="region=https://example.com/region, store",
    )
    userinfo = {"groups": ["sales", "Unknown"], "https://example.com/region": ["EU", "US"], "store": 7}
    user = get_user(sign_in(claims | {"realm": {"roles": ["lead", "root"]}}, userinfo=userinfo))
    person = get_person(site, user)
    assert person["role"] == "admin"
    assert person["groups"] == ["Sales"]
    assert person["attributes"] == {"region": ["EU", "US"], "store": ["7"]}

    assert get_user(sign_in(claims | {"realm": {"roles": "lead"}}))["role"] == "approver"
    assert_rejected(sign_in(claims | {"store": "x" * 300}), "claim store")
    person = get_person(site, get_user(sign_in(claims)))
    assert person["role"] == "member"
    assert person["groups"] == []
    assert person["attributes"] == {}


def test_unmapped_role_and_groups_are_kept(site, sign_in, claims):
    site.server.call("POST", "groups", json={"name": "Kept"})
    site.server.call("POST", "people", json={"email": claims["email"], "role": "admin", "groups": ["Kept"]})
    person = get_person(site, get_user(sign_in(claims)))
    assert person["role"] == "admin"
    assert person["groups"] == ["Kept"]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"exp": int(time.time()) - 600}, "expired"),
        ({"aud": "another-client"}, "'aud'"),
        ({"aud": ["insightflow", "another-client"], "azp": "another-client"}, "'azp'"),
        ({"iss": "https://other.test"}, "'iss'"),
        ({"nonce": "of-an-earlier-sign-in"}, "'nonce'"),
    ],
)
def test_invalid_id_token_is_rejected(sign_in, claims, overrides, expected):
    assert_rejected(sign_in(claims | overrides), expected)


def test_userinfo_of_another_subject_is_rejected(sign_in, claims):
    assert_rejected(sign_in(claims, userinfo={"sub": "other"}), "does not match")


def test_rotated_key_is_accepted_and_the_retired_key_is_not(provider, sign_in, claims):
    user = get_user(sign_in(claims))
    retired_key, provider.key = provider.key, generate_key()
    assert get_user(sign_in(claims)) == user
    assert_rejected(sign_in(claims, key=retired_key), "invalid ID token")
    assert_rejected(sign_in(claims, key=generate_key(provider.key.kid)), "bad_signature")


def test_callback_works_once_and_only_in_its_browser(site, provider, browser, claims):
    callback = provider.authorize(start_flow(browser), claims)
    with create_browser_client(site.server) as other:
        assert_rejected(complete_flow(other, callback), "another browser")
        own_callback = provider.authorize(start_flow(other), claims)
        assert_rejected(complete_flow(other, callback), "another browser")
        assert_rejected(complete_flow(other, own_callback | {"code": callback["code"]}), "rejected the code")

        other.cookies = dict(browser.cookies)
        assert complete_flow(browser, callback).is_success
        assert_rejected(complete_flow(other, callback), "already completed")


def test_flow_expires(provider, sign_in, claims, monkeypatch):
    monkeypatch.setattr(service, "FLOW_LIFETIME", timedelta(seconds=-1))
    assert_rejected(sign_in(claims), "has expired")


def test_providers_error_is_shown(provider, browser, claims):
    state = provider.authorize(start_flow(browser), claims)["state"]
    assert_rejected(complete_flow(browser, {"state": state, "error": "access_denied"}), "access_denied")


def test_another_replica_completes_the_flow(site, provider, browser, claims):
    callback, settings = provider.authorize(start_flow(browser), claims), site.app.settings
    with closing(Store(settings)) as store:
        replica = service.SsoService(settings, store, SessionService(settings, store))
        flow_cookie = browser.cookies[replica.cookie_name].strip('"')
        cookie = replica.complete_sign_in(SsoCallback(**callback), flow_cookie, BrowserInfo())
    assert site.app.services.sessions.authenticate_cookie(cookie).email == claims["email"]


def test_owner_is_never_taken_over_or_locked_out(site, browser, sign_in, claims):
    owner, member = site.server, register_user(site.server, "Bo")
    owner.call("PATCH", "people/owner", json={"email": "olga@example.com"})
    invitation = owner.call("POST", "people", json={"email": "cy@example.com"})
    save_settings(site, password_sign_in=False)
    owner.call("PUT", "account/password", json={"password": PASSWORD})

    assert_rejected(sign_in(claims | {"email": "olga@example.com"}), "owner cannot")
    user = get_user(sign_in(claims | {"sub": "owner"}))
    assert get_user(sign_in(claims | {"sub": "owner", "email": "olga@example.com"})) == user

    member_login = {"email": member.email, "password": PASSWORD}
    assert_rejected(browser.post("session", json=member_login), "turned off")
    acceptance = {"code": extract_link_code(invitation["url"]), "password": PASSWORD}
    assert_rejected(browser.post("session/password", json=acceptance), "turned off")
    link = {"code": extract_link_code(owner.call("POST", "session/links")["url"])}
    for body in (link, {"email": "olga@example.com", "password": PASSWORD}):
        assert get_user(browser.post("session", json=body))["id"] == "owner"

    save_settings(site, oidc_issuer=None)
    assert get_user(browser.post("session", json=member_login))["id"] == member.id


def test_secret_is_sent_in_the_body_if_the_provider_requires_it(provider, sign_in, claims):
    provider.metadata = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    assert get_user(sign_in(claims))["email"] == claims["email"]


def test_secret_does_not_follow_a_changed_issuer(site, provider, tmp_path):
    save_settings(site, oidc_issuer=f"{provider.origin}/other")
    assert site.app.settings.oidc_client_secret is None
    saved = SavedSettings(Settings(home=tmp_path, oidc_client_secret="from the environment"))
    assert saved.fixed_by["oidc_issuer"] == "INSIGHTFLOW_OIDC_CLIENT_SECRET"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("oidc_issuer", "http://login.example.com"),
        ("oidc_client_id", None),
        ("oidc_scopes", "email"),
        ("oidc_allowed_domains", "@example.com"),
        ("oidc_attribute_claims", "email=mail"),
    ],
)
def test_invalid_setting_is_rejected(site, provider, name, value):
    assert_rejected(site.server.http.patch("settings", json={"values": {name: value}}), f"{name}: must")


def test_connection_test_names_the_cause(site, provider):
    def get_detail():
        return site.server.call("POST", "sso/test")["detail"]

    assert "publishes signing keys" in get_detail()
    save_settings(site, oidc_client_secret="wrong")
    assert "oidc_client_secret" in get_detail()
    provider.metadata = {"authorization_endpoint": "javascript:void(0)"}
    assert "authorization_endpoint" in get_detail()
    provider.metadata = {"issuer": "https://other.test"}
    assert "does not match" in get_detail()
    save_settings(site, oidc_issuer=f"{provider.origin}/missing")
    assert "HTTP 404" in get_detail()


def test_doctor_reports_an_unreachable_provider(tmp_path):
    with FakeIdentityProvider() as stopped:
        settings = Settings(home=tmp_path, **stopped.settings)
    with closing(run_checks(settings)) as checks:
        check = next(check for check in checks if check.name == "Single sign-on")
    assert check.status == "fault"
    assert "cannot be reached" in check.detail


@pytest.fixture
def advance_clock(monkeypatch):
    def advance_clock(**duration):
        for module in (accounts, confirmation):
            monkeypatch.setattr(module, "now", lambda: now() + timedelta(**duration))

    return advance_clock


def test_access_ends_unless_the_provider_confirms_the_user(site, browser, sign_in, claims, advance_clock):
    get_user(sign_in(claims))
    token = browser.post("tokens", json={"name": "script", "scopes": ["full"]}).json()["token"]
    with with_token(site.server, token).http as script:
        advance_clock(hours=11)
        assert browser.get("sources").status_code == 200

        advance_clock(hours=13)
        assert browser.get("sources").status_code == 401
        assert script.get("sources").status_code == 200
        link_code = extract_link_code(script.post("session/links").json()["url"])
        assert_rejected(browser.post("session", json={"code": link_code}), "confirm your account")

        advance_clock(days=8)
        assert_rejected(script.get("sources"), "confirm your account")

        get_user(sign_in(claims))
        assert script.get("sources").status_code == 200


def test_a_usable_password_needs_no_confirmation(site, sign_in, claims, advance_clock):
    member = register_user(site.server, claims["sub"])
    get_user(sign_in(claims))
    advance_clock(days=8)
    assert member.http.get("sources").status_code == 200
    save_settings(site, password_sign_in=False)
    assert_rejected(member.http.get("sources"), "confirm your account")

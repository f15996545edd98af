from contextlib import closing
from datetime import timedelta

import httpx2
import pytest

from insightflow.auth import credentials as credentials_module
from insightflow.auth.callers import OWNER
from insightflow.auth.sessions import BrowserInfo, SessionService
from insightflow.auth.tokens import TokenService
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.db.tables.sessions import credentials
from insightflow.errors import NotSignedIn
from tests.support.people import WEB_APP_HEADERS, extract_link_code
from tests.support.server import wait_until


def sign_in(browser, code, **headers):
    return browser.post("session", json={"code": code}, headers=WEB_APP_HEADERS | headers)


@pytest.fixture
def browser(site):
    with httpx2.Client(base_url=f"{site.server.url}/api/v1/", trust_env=False) as browser:
        yield browser


@pytest.fixture
def signed_in(site, browser):
    sign_in(browser, extract_link_code(site.client.sessions.link().url)).raise_for_status()
    return browser


def test_a_link_becomes_a_cookie_once_and_only_by_post(site, browser):
    link = site.client.sessions.link()
    assert link.url == f"{site.server.url}/#code={extract_link_code(link.url)}"
    assert browser.get("session", params={"code": extract_link_code(link.url)}).json()["user"] is None

    response = sign_in(browser, extract_link_code(link.url))
    attributes = set(response.headers["set-cookie"].split("; ")[1:])
    assert attributes == {"HttpOnly", "SameSite=strict", "Path=/api/v1", "Max-Age=2592000"}
    assert browser.get("session").json()["user"]["id"] == "owner"

    again = sign_in(browser, extract_link_code(link.url))
    assert again.status_code == 401
    assert "insightflow open" in again.json()["message"]


def test_the_cookie_is_secure_behind_a_tls_proxy(site, browser):
    origin = site.server.url.replace("http:", "https:")
    assert (
        "Secure"
        in sign_in(browser, extract_link_code(site.client.sessions.link().url), Origin=origin).headers[
            "set-cookie"
        ]
    )


def test_codes_and_cookies_are_not_interchangeable_or_stored_in_plaintext(site, signed_in):
    code, [(name, secret)] = extract_link_code(site.client.sessions.link().url), signed_in.cookies.items()
    assert signed_in.get("conversations", headers={"Cookie": f"{name}={code}"}).status_code == 401
    assert sign_in(signed_in, secret).status_code == 401
    with site.app.store.read() as connection:
        stored = str(connection.execute(credentials.select()).all())
    assert "cookie" in stored
    assert code not in stored
    assert secret not in stored


def test_a_cookie_works_only_from_the_apps_own_pages(site, signed_in):
    assert signed_in.post("conversations", headers=WEB_APP_HEADERS).status_code == 201
    for headers in (
        {},
        WEB_APP_HEADERS | {"Origin": "http://127.0.0.1:1"},
        WEB_APP_HEADERS | {"Sec-Fetch-Site": "same-site"},
    ):
        assert signed_in.post("conversations", headers=headers).status_code == 403
    assert signed_in.get("conversations", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert len(signed_in.get("conversations").json()) == 1


def test_another_page_cannot_sign_a_browser_in(site, browser):
    assert (
        browser.post("session", json={"code": extract_link_code(site.client.sessions.link().url)}).status_code
        == 403
    )


def test_a_cookie_cannot_make_a_link(signed_in):
    assert signed_in.post("session/links", headers=WEB_APP_HEADERS).status_code == 403
    assert signed_in.post("session/links", headers=WEB_APP_HEADERS | {"Authorization": ""}).status_code == 401


def test_signing_out_ends_the_cookie_on_the_server_too(signed_in):
    [(name, secret)] = signed_in.cookies.items()
    assert signed_in.delete("session", headers=WEB_APP_HEADERS).status_code == 204
    assert not signed_in.cookies
    old_cookie = {"Cookie": f"{name}={secret}"}
    assert signed_in.get("conversations", headers=old_cookie).status_code == 401
    assert signed_in.get("session", headers=old_cookie).json()["user"] is None


def test_links_and_cookies_expire(site, signed_in, monkeypatch):
    code = extract_link_code(site.client.sessions.link().url)
    monkeypatch.setattr(credentials_module, "now", lambda: now() + timedelta(minutes=11))
    assert sign_in(signed_in, code).status_code == 401
    assert signed_in.get("conversations").status_code == 200
    monkeypatch.setattr(credentials_module, "now", lambda: now() + timedelta(days=31))
    assert signed_in.get("conversations").status_code == 401


def test_a_cookie_survives_a_restart_but_not_a_new_token_and_is_named_for_its_home(site, settings, store):
    TokenService(settings, store)
    first = SessionService(settings, store)
    secret = first.sign_in_with_link(
        extract_link_code(first.create_sign_in_link(OWNER, "http://localhost").url), BrowserInfo()
    )
    with closing(Store(settings)) as reopened:
        second = SessionService(settings, reopened)
        assert second.cookie_name == first.cookie_name
        assert second.authenticate_cookie(secret) == OWNER
    assert first.cookie_name != site.app.services.sessions.cookie_name

    (store.home / "token").unlink()
    with pytest.raises(NotSignedIn):
        SessionService(settings, store).authenticate_cookie(secret)


def test_an_open_tab_counts_as_use(site, signed_in):
    activity = site.app.services.activity
    before = activity._last_active_at
    signed_in.get("session")
    assert wait_until(lambda: activity._last_active_at > before)


@pytest.mark.parametrize("path", ["/", "/api/v1/health", "/api/v1/conversations", "/api/v1/nothing"])
def test_every_response_has_the_security_headers(site, browser, path):
    headers = browser.get(site.server.url + path).headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["referrer-policy"] == "same-origin"
    assert path == "/" or headers["cache-control"] == "no-store"

"""Test users: `register_user` adds one through a running server, `insert_user` directly in a store."""

from copy import copy

import httpx2

from insightflow.auth.callers import Caller
from insightflow.auth.tokens import TokenService
from insightflow.db.tables.base import new_id
from insightflow.db.tables.people import people
from insightflow.settings import Settings

PASSWORD = "four plain words together"
WEB_APP_HEADERS = {"X-Requested-With": "InsightFlow"}


def build_email_address(name):
    return f"{name.lower().replace(' ', '.')}@example.com"


def insert_user(store, name, role="member"):
    """Returns the user's `Caller`. The account counts as accepted, but no password matches it."""
    tokens, row = (
        TokenService(Settings(home=store.home), store),
        {"id": new_id(), "name": name, "email": build_email_address(name), "role": role},
    )
    with store.write() as connection:
        connection.execute(people.insert().values(**row, password_hash="unusable"))
    return tokens.get_caller(row["id"])


def create_browser_client(server, **headers):
    """Returns a client that keeps cookies and sends the web app's headers."""
    return httpx2.Client(
        base_url=f"{server.url}/api/v1/",
        headers=WEB_APP_HEADERS | headers,
        timeout=120,
        trust_env=False,
    )


def extract_link_code(url):
    return url.rpartition("=")[2]


def with_token(server, token):
    """Returns a copy of `server` that authenticates with `token`, with one connection per request."""
    client = copy(server)
    client.token = token
    client.http = create_browser_client(server, Authorization=f"Bearer {token}", Connection="close")
    return client


def register_user(server, name, role="member", *, scopes=("full",), groups=()):
    """Invites a user and accepts with PASSWORD. Returns `server` with their token, id and email."""
    new = {"name": name, "email": build_email_address(name), "role": role, "groups": list(groups)}
    invitation = server.call("POST", "people", json=new)
    with create_browser_client(server) as browser:
        acceptance = {"code": extract_link_code(invitation["url"]), "password": PASSWORD}
        browser.post("session/password", json=acceptance).raise_for_status()
        issued = (
            browser.post("tokens", json={"name": "tests", "scopes": list(scopes)}).raise_for_status().json()
        )
    person = with_token(server, issued["token"])
    person.id, person.email = invitation["person"]["id"], new["email"]
    person.caller = Caller(
        person.id, is_admin=role == "admin", is_approver=role == "approver", name=name, email=person.email
    )
    return person

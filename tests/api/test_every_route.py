"""Calls every route anonymously, as a member, and as another member who knows the real ids.

A new route fails these tests until `routes.py` lists its access level.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

import pytest

from tests.api.resources import create_organisation_resources, create_user_resources, script_stock_queries
from tests.api.routes import CASES, EVERY_SCOPE
from tests.support.people import PASSWORD, create_browser_client, register_user, with_token
from tests.support.research import FakeSearchProvider
from tests.support.server import wait_until

OWNER_MARKER, ANA_MARKER = "zebrawood", "quillwort"
NONEXISTENT_RESOURCES = defaultdict(lambda: "0" * 32, password=PASSWORD)
PLACEHOLDER = re.compile(r"{(\w+)}")


@dataclass
class Team:
    owner: object
    ana: object
    bo: object
    owner_resources: dict
    ana_resources: dict


@pytest.fixture(scope="module")
def provider():
    with FakeSearchProvider() as provider:
        yield provider


@pytest.fixture(scope="module")
def site_settings(provider):
    return provider.settings


@pytest.fixture(scope="module")
def team(site, provider, tmp_path_factory):
    script_stock_queries(site.scripted)
    owner = site.server
    owner.call("POST", "groups", json={"name": "Nobody yet"})
    ana, bo = register_user(owner, "Ana"), register_user(owner, "Bo")
    grants = {
        kind: owner.call("POST", "grants", json={"kind": "action", "name": kind, "everyone": True})
        for kind in ("file", "email", "schedule")
    }
    ana_resources, owner_resources = (
        create_user_resources(ana, ANA_MARKER, owner),
        create_user_resources(owner, OWNER_MARKER, owner),
    )
    # Only creating a schedule needs this grant, and it would expose the address book to members.
    owner.call("DELETE", f"grants/{grants['email']['id']}")
    directory = tmp_path_factory.mktemp("organisation")
    shared = create_organisation_resources(
        owner, OWNER_MARKER, owner_resources["marked_turn"], directory, provider.origin
    )
    return Team(owner, ana, bo, owner_resources | shared, ana_resources | shared)


def send_case(http, case, resources):
    """Return the response, and its text without the values that the request contained."""
    request_values = []

    def substitute(text):
        request_values.extend(resources[name] for name in PLACEHOLDER.findall(text))
        return PLACEHOLDER.sub(lambda match: resources[match[1]], text)

    method, path = substitute(case.request).split(" /", 1)
    body = json.loads(substitute(json.dumps(case.body)))
    if body and "file" in body:
        response = http.request(method, path, files={"file": (body.pop("file"), b"Hello.")}, data=body)
    else:
        response = http.request(method, path, json=body)
    text = response.text
    for name in sorted(request_values, key=len, reverse=True):
        text = text.replace(name, "")
    return response, text


def select_cases(*kinds):
    return [case for case in CASES if case.access in kinds]


def normalize_route(request):
    return PLACEHOLDER.sub("{}", request.partition("?")[0])


def snapshot_visible_data(person, resources):
    seen = [case for case in select_cases("anyone", "private", "own") if case.request.startswith("GET")]
    # Ignore `used_at`, which these requests update.
    return {c.request: re.sub(r'"used_at":[^,]+', "", send_case(person.http, c, resources)[1]) for c in seen}


def test_every_route_is_classified(site):
    paths = site.server.call("GET", "openapi.json")["paths"]
    served = {f"{method.upper()} {path.removeprefix('/api/v1')}" for path in paths for method in paths[path]}
    assert {normalize_route(case.request) for case in CASES} == {
        *map(normalize_route, served),
        "GET /openapi.json",
    }


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Basic {token}"])
def test_anonymous_caller_can_only_sign_in(team, header):
    headers = {"Authorization": header.format(token=team.owner.token)} if header else {}
    with create_browser_client(team.owner, **headers) as anonymous:
        replies = {case.request: send_case(anonymous, case, team.ana_resources) for case in CASES}
        assert anonymous.post("mcp", json={}).status_code == 401
    accepted = [request for request, (response, _) in replies.items() if response.status_code != 401]
    assert accepted == [case.request for case in select_cases("open")]
    assert not any(
        ANA_MARKER in text or OWNER_MARKER in text or "Ana" in text for _, text in replies.values()
    )


@pytest.mark.parametrize("scope", EVERY_SCOPE.split())
def test_admin_token_is_limited_to_the_routes_of_its_scope(team, scope):
    token = team.owner.call("POST", "tokens", json={"name": scope, "scopes": [scope]})["token"]
    http, allowed_routes = with_token(team.owner, token).http, set()
    for method, path in {tuple(normalize_route(case.request).split(" /")) for case in CASES}:
        if "lacks the scope" not in http.request(method, path.replace("{}", "0")).text:
            allowed_routes.add(f"{method} /{path}")
    assert allowed_routes == {normalize_route(case.request) for case in CASES if scope in case.scopes.split()}


def test_members_and_approvers_are_refused_every_admins_route(team):
    accepted = [
        (case.request, response.status_code)
        for person in (team.ana, register_user(team.owner, "Cy", "approver"))
        for case in select_cases("admin")
        if (response := send_case(person.http, case, team.ana_resources)[0]).status_code != 403
    ]
    assert accepted == []
    assert {
        send_case(team.ana.http, case, team.ana_resources)[0].status_code for case in select_cases("approver")
    } == {403}


def find_isolation_violations(site, other_user, resource_owner, resources, markers, kinds):
    """List violations: `resources` must appear not to exist to `other_user`, and must remain unchanged."""
    before, prompts, violations = (
        snapshot_visible_data(resource_owner, resources),
        len(site.scripted.prompts),
        [],
    )
    for case in select_cases(*kinds):
        response, text = send_case(other_user.http, case, resources)
        if any(word in text.lower() for word in markers):
            violations.append(f"{case.request} leaks: {text[:300]}")
        if (
            case.access != "anyone"
            and response.status_code != send_case(other_user.http, case, NONEXISTENT_RESOURCES)[0].status_code
        ):
            violations.append(f"{case.request} reveals existence: {response.status_code} {text[:300]}")
    violations += [
        f"A prompt leaks: {p}" for p in site.scripted.prompts[prompts:] if any(w in p for w in markers)
    ]
    after = snapshot_visible_data(resource_owner, resources)
    return violations + [f"{request} changed" for request in before if before[request] != after[request]]


def test_member_cannot_read_or_change_another_members_resources(site, team):
    markers, kinds = [ANA_MARKER, OWNER_MARKER], ["anyone", "private", "own", "approver"]
    assert find_isolation_violations(site, team.bo, team.ana, team.ana_resources, markers, kinds) == []


@pytest.mark.parametrize("source", ["source", "database"])
def test_member_cannot_read_or_change_an_admins_resources(site, team, source):
    resources = team.owner_resources | {"source": team.owner_resources[source]}
    assert (
        find_isolation_violations(site, team.bo, team.owner, resources, [OWNER_MARKER], ["private", "own"])
        == []
    )


def test_an_admin_cannot_read_what_is_private_to_a_member(site, team):
    assert (
        find_isolation_violations(site, team.owner, team.ana, team.ana_resources, [ANA_MARKER], ["private"])
        == []
    )
    # Admins can see a user's actions, schedules and shares, but not their questions or private data.
    overseen = ("GET /actions", "GET /schedules", "GET /outbox", "GET /audit")
    lists = [
        c
        for c in select_cases("anyone", "admin")
        if c.request.startswith("GET") and not c.request.startswith(overseen)
    ]
    assert [
        case.request
        for case in lists
        if ANA_MARKER in send_case(team.owner.http, case, team.ana_resources)[1]
    ] == []


def test_member_can_use_their_own_resources(team):
    """The control: shows that the rejections above are not caused by malformed requests."""
    seen = snapshot_visible_data(team.ana, team.ana_resources)
    assert sum(ANA_MARKER in text for text in seen.values()) > 25
    failed = []
    for case in select_cases("anyone", "private", "own"):
        response, text = send_case(team.ana.http, case, team.ana_resources)
        # 409 is expected when, for example, an earlier case has replaced the version being decided.
        if (not response.is_success and response.status_code != 409) or OWNER_MARKER in text:
            failed.append((case.request, response.status_code, text[:200]))
    assert failed == []
    assert wait_until(lambda: team.ana.call("GET", "sources") == [])

import pytest
from pydantic import ValidationError

from insightflow.settings import Settings
from tests.support.people import PASSWORD, create_browser_client, extract_link_code

PUBLIC = "https://insightflow.example.com"


@pytest.fixture(scope="module")
def site_settings():
    return {"public_url": "https://InsightFlow.example.com:443/", "trusted_proxies": ["192.0.2.0/24"]}


def test_links_use_the_public_url_and_the_cookie_is_secure(site):
    invitation = site.client.people.invite("ana@example.com")
    assert invitation.url.startswith(f"{PUBLIC}/#invite=")
    assert site.client.sessions.link().url.startswith(f"{PUBLIC}/#code=")
    # The proxy may rewrite Host. It is not in `trusted_proxies`, so X-Forwarded-For is ignored.
    with create_browser_client(site.server, Origin=PUBLIC, **{"X-Forwarded-For": "203.0.113.7"}) as browser:
        response = browser.post(
            "session/password", json={"code": extract_link_code(invitation.url), "password": PASSWORD}
        )
    assert "Secure" in response.headers["set-cookie"]
    assert [item.address for item in site.client.sessions.list("ana@example.com")] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("insightflow.example.com", PUBLIC, 200),
        ("insightflow.example.com", "http://insightflow.example.com", 403),
        ("insightflow.example.com", "https://other.example.com", 403),
        ("other.example.com", PUBLIC, 403),
    ],
)
def test_only_the_public_host_and_origin_are_accepted(site, host, origin, status):
    assert (
        site.server.http.get("conversations", headers={"Host": host, "Origin": origin}).status_code == status
    )


def test_probes_and_scrapers_are_exempt_from_the_host_check(site):
    by_address = {"Host": "192.0.2.7:8000"}
    with create_browser_client(site.server, **by_address) as anonymous:
        assert [anonymous.get(path).status_code for path in ("health", "metrics", "session")] == [
            200,
            403,
            403,
        ]
    assert site.server.http.get("metrics", headers=by_address).status_code == 200


@pytest.mark.parametrize(
    "url", ["example.com", "ftp://example.com", f"{PUBLIC}/app", "https://a:b@example.com"]
)
def test_a_public_url_is_an_origin(url):
    with pytest.raises(ValidationError, match="with no path"):
        Settings(public_url=url)

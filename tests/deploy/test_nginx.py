"""The real server behind a real nginx with TLS, on the configuration that is shipped."""

import os
import shutil
import socket
import ssl
import subprocess

import httpx2
import pytest
import trustme

from insightflow.app import App
from insightflow.settings import Settings
from tests.support.actions import create_shop_database
from tests.support.people import WEB_APP_HEADERS, extract_link_code
from tests.support.postgres import ROOT, find_free_port
from tests.support.scripted import ScriptedModel, Stall
from tests.support.server import read_events, run_server, wait_until

MAIN_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    include site.conf;
}
"""


def find_nginx():
    directories = [os.environ["PATH"], "/usr/sbin", *map(str, ROOT.glob(".tools/*/*bin"))]
    executable = shutil.which("nginx", path=os.pathsep.join(directories))
    assert executable, "nginx is not installed. Run ./scripts/install-servers."
    return executable


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Site:
    def __init__(self, directory):
        self.directory, self.port, self.plain_port = directory, find_free_port(), find_free_port()
        self.url = f"https://localhost:{self.port}"
        authority, self._trust = trustme.CA(), ssl.create_default_context()
        authority.configure_trust(self._trust)
        certificate = authority.issue_cert("localhost")
        certificate.cert_chain_pems[0].write_to_path(directory / "fullchain.pem")
        certificate.private_key_pem.write_to_path(directory / "privkey.pem")

    def start(self, upstream):
        """Start nginx on the shipped configuration, with only addresses and paths replaced."""
        site = (ROOT / "deploy/nginx.conf").read_text()
        for shipped, replacement in {
            "insightflow:8000": upstream.removeprefix("http://"),
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/nginx/tls": str(self.directory),
            "/dev/stdout": str(self.directory / "access.log"),
        }.items():
            assert shipped in site
            site = site.replace(shipped, replacement)
        (self.directory / "site.conf").write_text(site)
        (self.directory / "nginx.conf").write_text(
            f"user {self.directory.owner()} {self.directory.group()};{MAIN_CONFIG}"
        )
        return subprocess.Popen([find_nginx(), "-e", "stderr", "-p", self.directory, "-c", "nginx.conf"])

    def client(self, **headers):
        return httpx2.Client(
            base_url=f"{self.url}/api/v1/", headers=headers, verify=self._trust, timeout=60, trust_env=False
        )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("nginx"))
    with ScriptedModel() as site.model:
        overrides = {"home": site.directory / "home", "public_url": site.url, "document_megabytes": 5}
        with (
            App(Settings(_env_file=None, **overrides, **site.model.settings)) as app,
            run_server(app) as site.server,
        ):
            nginx = site.start(site.server.url)
            try:
                wait_until(lambda: nginx.poll() is not None or is_listening(site.port))
                assert nginx.poll() is None, "nginx did not start."
                yield site
            finally:
                nginx.terminate()
                nginx.wait()


@pytest.fixture
def browser(site):
    """A client that signs in with a link, and then authenticates by cookie."""
    link = site.server.call("POST", "session/links")["url"]
    assert link.startswith(f"{site.url}/#")
    with site.client(Origin=site.url, **WEB_APP_HEADERS) as browser:
        browser.signed_in = browser.post("session", json={"code": extract_link_code(link)}).raise_for_status()
        yield browser


def test_the_cookie_is_for_tls_only_and_signs_in(site, browser):
    attributes = browser.signed_in.headers["set-cookie"].lower().split("; ")
    assert {"secure", "httponly", "samesite=strict"} <= set(attributes)
    assert browser.get("conversations").status_code == 200
    assert browser.post("conversations", headers={"Origin": "https://example.com"}).status_code == 403
    with site.client() as anonymous:
        assert anonymous.get("conversations").status_code == 401


def test_a_client_cannot_choose_the_address_that_is_recorded(site):
    code = extract_link_code(site.server.call("POST", "session/links")["url"])
    with site.client(**WEB_APP_HEADERS, **{"X-Forwarded-For": "203.0.113.9"}) as browser:
        browser.post("session", json={"code": code}).raise_for_status()
        assert [row["address"] for row in browser.get("sign-ins").json() if row["current"]] == ["127.0.0.1"]


def test_a_stream_arrives_while_the_model_still_writes_and_replays_after_a_drop(site, browser):
    site.server.connect("shop", create_shop_database(site.directory / "shop.sqlite"))
    site.model.reply_when("", stall := Stall("SELECT name FROM ", "customers WHERE city = 'Leeds'"))
    question = {"message": "Tell me about customers whose city sounds like Leeds", "mode": "sql"}
    with browser.stream("POST", "chat", json=question, headers={"Accept": "text/event-stream"}) as response:
        events = read_events(response)
        turn_id = next(events).data["turn_id"]
        last = next(event for event in events if event.data.get("agent") == "analyst")
        assert stall.reached.wait(60)
    stall.release.set()
    with browser.stream(
        "GET", f"turns/{turn_id}/events", headers={"Last-Event-ID": str(last.id)}
    ) as response:
        first, *_, complete, done = read_events(response)
    assert first.id == last.id + 1
    assert complete.event == "complete"
    assert done.event == "done"
    assert complete.data["queries"][0]["rows"]


def test_an_upload_is_bound_by_the_products_limit_and_not_by_nginxs(browser):
    content = b"The gate code is 4417." + b" " * 3_000_000
    added = browser.post("documents", files={"file": ("gate.txt", content)}).raise_for_status().json()
    path = f"documents/{added['id']}"
    wait_until(lambda: browser.get(path).json()["status"] in ("searchable", "complete"))
    assert browser.get(f"{path}/file").content == content
    refused = browser.post("documents", files={"file": ("big.txt", content * 3)})
    assert refused.status_code == 413
    assert refused.json()["code"] == "too_large"


def test_plain_http_is_redirected_and_searches_are_not_logged(site, browser):
    redirect = httpx2.get(f"http://127.0.0.1:{site.plain_port}/board", trust_env=False)
    assert redirect.status_code == 308
    assert redirect.headers["location"] == "https://127.0.0.1/board"
    browser.get("conversations", params={"search": "redundancies"})
    browser.get("memories")
    log = site.directory / "access.log"
    wait_until(lambda: "/memories" in log.read_text())
    assert "redundancies" not in log.read_text()

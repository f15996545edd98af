"""Connectors in a running server, through the client and the CLI."""

import json

import pytest
from typer.testing import CliRunner

from insightflow.cli import connectors as commands
from insightflow.errors import Conflict, Unavailable
from tests.support.confluence import TOKEN, USERNAME, Page
from tests.support.drives import SECRET, run_webdav
from tests.support.drives import USERNAME as DRIVE_USERNAME
from tests.support.librarian import build_cited_reply
from tests.support.people import register_user

ALL_NAMES = ["Gate.html", "Home.html", "Vans.html"]


@pytest.fixture
def handbook(client, confluence):
    client.connectors.add(**confluence.build_config())
    assert client.connectors.wait("handbook").problem is None
    confluence.requests.clear()


def run_sync(client, name="handbook", **options):
    client.connectors.sync(name, **options)
    return client.connectors.wait(name)


def list_names(client, collection="handbook"):
    return sorted(document.name for document in client.documents.list(collection=collection))


def test_only_changes_are_fetched(client, confluence, handbook):
    assert list_names(client) == ALL_NAMES
    gate_id = client.documents.get("Gate.html").id
    confluence.pages["2"] = Page("Main gate", "<p>The gate code is 9902.</p>", version=2)
    confluence.pages["4"] = Page("Canteen")
    del confluence.pages["3"]
    assert run_sync(client).problem is None
    assert confluence.list_fetched_ids() == ["2", "4"]
    assert list_names(client) == ["Canteen.html", "Home.html", "Main gate.html"]
    client.documents.wait(client.documents.get(gate_id))
    assert b"9902" in b"".join(client.documents.file(gate_id))


def test_a_citation_links_to_the_original(model_and_server, client, confluence, handbook):
    model, _ = model_and_server
    for document in client.documents.list():
        client.documents.wait(document)
    model.queue_route("documents", sources=["handbook"])
    model.reply_when("4417", build_cited_reply("The gate code is 4417 <The gate code>."))
    [citation] = client.ask("What is the gate code?").citations
    assert citation.url == f"{confluence.url}/spaces/ENG/pages/2"
    assert client.search("gate code 4417")[0].url == citation.url


def test_newly_restricted_pages_are_deleted_even_if_the_listing_then_fails(client, confluence, handbook):
    confluence.pages["2"].groups = ["security"]
    confluence.intercept = lambda _, query: "cursor" in query and (500, {})
    assert "HTTP 500" in run_sync(client).problem
    assert list_names(client) == ["Home.html", "Vans.html"]
    confluence.intercept = lambda *_: None
    assert run_sync(client).problem is None
    assert list_names(client) == ["Home.html"]


def test_outages_and_incomplete_listings_delete_nothing(client, confluence, handbook):
    confluence.intercept = lambda *_: (502, {})
    assert "HTTP 502" in run_sync(client).problem
    confluence.intercept = lambda *_: None
    confluence.pages["2"].is_indexed = confluence.pages["3"].is_indexed = False
    assert run_sync(client).problem is None
    confluence.pages["1"].is_indexed = False
    assert "no page that this account can view" in run_sync(client).problem
    assert list_names(client) == ALL_NAMES


def test_a_space_whose_pages_all_become_invisible_is_emptied(client, confluence, handbook):
    for page in confluence.pages.values():
        page.is_visible = False
    assert "no page that this account can view" in run_sync(client).problem
    assert list_names(client) == []


def test_a_failed_page_keeps_its_old_version_and_is_retried(client, confluence, handbook):
    confluence.pages["1"].version = confluence.pages["2"].version = 2
    confluence.intercept = lambda path, _: path == "content/1" and (500, {})
    assert run_sync(client).problem.startswith("Home.html: ")
    assert list_names(client) == ALL_NAMES
    confluence.intercept = lambda *_: None
    assert run_sync(client).problem is None
    assert confluence.list_fetched_ids() == ["1", "2", "1"]


def test_an_empty_drive_needs_confirmation_and_the_grant_survives(model_and_server, client, tmp_path):
    _, server = model_and_server
    ana, path = register_user(server, "Ana"), tmp_path / "keys.txt"
    path.write_text("Keys are in the safe")
    with run_webdav(tmp_path, set()) as url:
        client.connectors.add("drive", "webdav", url, username=DRIVE_USERNAME, secret=SECRET)
        client.connectors.wait("drive")
        assert ana.call("GET", "documents") == []
        server.call("POST", "grants", json={"kind": "collection", "name": "drive", "everyone": True})
        path.unlink()
        assert "--allow-empty" in run_sync(client, "drive").problem
        assert list_names(client, "drive") == ["keys.txt"]
        assert run_sync(client, "drive", allow_empty=True).document_count == 0
        path.write_text("Keys are at the desk")
        run_sync(client, "drive")
        assert [document["url"] for document in ana.call("GET", "documents")] == [f"{url}/keys.txt"]
        client.collections.delete("drive")
        assert client.connectors.list() == []
        client.connectors.add("drive", "webdav", url, username=DRIVE_USERNAME, secret=SECRET)
        assert client.connectors.wait("drive").document_count == 1
        assert ana.call("GET", "documents") == []


def test_an_unreadable_directory_keeps_its_documents_and_the_rest_syncs(client, tmp_path):
    (tmp_path / "north").mkdir()
    (tmp_path / "north/vans.txt").write_text("Vans are blue")
    with run_webdav(tmp_path, failing_paths := set()) as url:
        client.connectors.add("drive", "webdav", url, username=DRIVE_USERNAME, secret=SECRET)
        client.connectors.wait("drive")
        failing_paths |= {"north", "north/vans.txt"}
        (tmp_path / "keys.txt").write_text("Keys are in the safe")
        assert "north denied access" in run_sync(client, "drive").problem
    assert list_names(client, "drive") == ["keys.txt", "vans.txt"]


def test_conflicts_are_refused(client, confluence, handbook):
    for name in ("handbook", "documents"):
        with pytest.raises(Conflict, match="already a collection"):
            client.connectors.add(**confluence.build_config(name))
    with pytest.raises(Conflict, match="would come back"):
        client.documents.delete("Gate.html")


def test_a_secret_is_replaced_only_by_one_that_works(model_and_server, client, confluence, handbook):
    with pytest.raises(Unavailable, match="denied access"):
        client.connectors.update("handbook", secret="wrong")
    assert run_sync(client).problem is None
    confluence.token = "rotated-token"
    assert "denied access" in run_sync(client).problem
    client.connectors.update("handbook", secret=confluence.token)
    assert client.connectors.wait("handbook").problem is None
    assert confluence.token not in model_and_server[1].http.get("connectors").text


def test_the_commands(model_and_server, client, confluence, monkeypatch):
    def run_command(*arguments):
        result = CliRunner().invoke(commands.connectors, [*arguments, "--json"], input=f"{TOKEN}\n")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    monkeypatch.setenv("INSIGHTFLOW_URL", model_and_server[1].url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", model_and_server[1].token)
    added = run_command("add", "wiki", "confluence", confluence.url, "--scope", "ENG", "--username", USERNAME)
    assert added["document_count"] == 3
    assert run_command("update", "wiki", "--every", "5")["interval_minutes"] == 5
    del confluence.pages["3"]
    assert run_command("sync", "wiki")["document_count"] == 2
    run_command("delete", "wiki")
    assert run_command("list") == []
    assert client.documents.list() == []

"""A full disk and a kill, on a real server."""

import pytest

from tests.support.disk import simulate_full_disk
from tests.support.documents import build_sections
from tests.support.scripted import ScriptedModel, Stall
from tests.support.server import ServerProcess, wait_until

CODE = "The gate code is 4417"


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    with ServerProcess(tmp_path_factory.mktemp("home"), model.env) as server:
        server.add_document("gate.txt", CODE)
        yield server


def upload_document(server, name, text):
    return server.http.post("documents", files={"file": (name, text.encode())})


def wait_until_finished(server, name):
    def get_if_finished():
        document = server.call("GET", f"documents/{name}")
        return (document["status"] == "complete" or document["error"]) and document

    return wait_until(get_if_finished)


def get_top_hit(server, query):
    return server.call("POST", "search", json={"query": query})["hits"][0]["text"]


@pytest.mark.parametrize("size", [300_000, 3_000_000], ids=["held in memory", "spooled"])
def test_an_upload_to_a_full_disk_is_refused_and_the_old_version_stays(server, size):
    with simulate_full_disk(server.process.pid, 200_000):
        response = upload_document(server, "gate.txt", "x" * size)
    assert response.status_code == 503
    assert "File too large" in response.json()["message"]
    assert wait_until_finished(server, "gate.txt")["size"] == len(CODE)
    assert get_top_hit(server, "4417") == CODE


def test_indexing_on_a_full_disk_loses_nothing_and_resumes_once_space_is_freed(server, model):
    def was_embedded(marker):
        return any(marker in text for batch in model.embedded for text in batch)

    stall = Stall()
    model.on_embed = lambda batch: stall if any("m0x" in text for text in batch) else None
    upload_document(server, "terms.md", build_sections(100, "Term"))
    assert stall.reached.wait(60)
    with simulate_full_disk(server.process.pid, 0):
        stall.release.set()
        wait_until(lambda: was_embedded("m70x"))
        assert server.call("GET", "documents/terms.md")["progress"] == 0
        response = server.http.patch("documents/terms.md", json={"name": "other.md"})
        assert response.status_code == 503
        assert "disk" in response.json()["message"]
    if error := wait_until_finished(server, "terms.md")[
        "error"
    ]:  # space was freed in time to record the error
        assert "disk full" in error
        server.call("POST", "documents/terms.md/retry")
    assert wait_until_finished(server, "terms.md")["status"] == "complete"
    assert "m99x" in get_top_hit(server, "m99x")


def test_a_file_is_parsed_again_after_a_kill_during_parsing(server):
    upload_document(server, "rules.md", build_sections(600))
    wait_until(lambda: server.call("GET", "documents/rules.md")["status"] != "pending")
    server.kill()
    server.start()
    assert wait_until_finished(server, "rules.md")["passages"] == 600
    assert "m599x" in get_top_hit(server, "m599x")
    assert get_top_hit(server, "4417") == CODE

import pytest

from insightflow.errors import TooLarge
from tests.support.documents import build_pdf
from tests.support.server import wait_until


def test_a_document_is_added_found_highlighted_renamed_and_removed(server):
    file = build_pdf("Nothing here.", "Ring the bell twice. The gate code is 4417.")
    added = server.call("POST", "documents", files={"file": ("gate.pdf", file)}, data={"collection": "Site"})
    wait_until(lambda: server.call("GET", "documents/gate.pdf")["status"] == "complete")
    assert server.call("GET", "collections") == [{"name": "Site", "documents": 1, "can_manage": True}]

    [hit] = server.call("POST", "search", json={"query": "gate code 4417", "limit": 1})["hits"]
    assert hit["document"] == "gate.pdf"
    assert hit["page"] == 2
    route = f"documents/{hit['document_id']}/passages/{hit['passage_id']}"
    highlight = server.call("GET", route, params={"quote": "The gate code is 4417."})
    assert highlight["text"][highlight["start"] : highlight["end"]] == "The gate code is 4417."
    assert highlight["boxes"] == [
        pytest.approx({"left": 0.25, "top": 0.176, "right": 0.42, "bottom": 0.19}, abs=0.015)
    ]
    assert server.http.get(route, params={"quote": "9902"}).status_code == 404

    assert server.call("PATCH", f"documents/{added['id']}", json={"name": "door.pdf"})["name"] == "door.pdf"
    assert server.http.get("documents/door.pdf/file").content == file
    server.call("DELETE", "documents/door.pdf")
    assert server.call("GET", "documents") == []
    assert server.ask("What is the gate code?", mode="documents")["status"] == "not_found"


def test_an_answer_names_unread_content_and_a_stale_version(server, scripted):
    server.add_document("gate [1].md", "The gate code is ~~1111~~ 4417.")
    scripted.reply_when("from the passages", "The gate code is 4417.")
    answer = server.ask("What is the gate code?", mode="documents")
    assert answer["status"] == "answered"
    assert answer["text"].endswith(r"gate \[1\].md: Struck-out text was left out.")

    update = server.call("POST", "documents", files={"file": ("gate [1].md", b"~~All of it~~")})
    assert update["replaced"]
    wait_until(lambda: server.call("GET", f"documents/{update['id']}")["status"] == "failed")
    answer = server.ask("Which code opens the gate?", mode="documents")
    assert answer["status"] == "answered"
    assert "cite the previous version, because the newest one could not be read." in answer["text"]


def test_an_original_is_only_ever_a_download(server):
    added = server.add_document("../Müller <b>.html", "<script>alert(1)</script><p>Hello</p>")
    headers = server.http.get(f"documents/{added['id']}/file").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"] == "attachment; filename*=utf-8''M%C3%BCller%20%3Cb%3E.html"
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["content-security-policy"][:7] == "sandbox"


def test_an_attachment_needs_its_conversation_and_is_deleted_with_it(app, server):
    def attach(conversation_id):
        files = {"file": ("gate.txt", b"The gate code is 4417")}
        return server.http.post("documents", files=files, data={"conversation_id": conversation_id})

    assert attach("no-such-conversation").status_code == 404
    conversation = server.call("POST", "conversations")["id"]
    document = attach(conversation).json()["id"]
    server.call("DELETE", f"conversations/{conversation}")
    assert server.http.get(f"documents/{document}").status_code == 404
    assert list((app.settings.home / "documents").iterdir()) == []


def test_an_upload_has_the_limit_of_a_document_and_not_that_of_other_requests(app, server):
    files = {"file": ("big.pdf", b"x" * 20_000_000)}
    assert server.http.post("documents", files=files).status_code == 202
    app.settings.document_megabytes = 0.5
    refused = server.http.post("documents", files={"file": ("big.pdf", b"x" * 1_600_000)}).json()
    assert refused["code"] == TooLarge.code
    assert "INSIGHTFLOW_DOCUMENT_MEGABYTES" in refused["message"]

import shutil
from io import BytesIO
from threading import Event

import pytest

from insightflow.auth.callers import OWNER
from insightflow.documents import ingestion
from insightflow.documents.files import FileStore
from tests.support.documents import build_sections
from tests.support.scripted import Fail, Stall
from tests.support.server import ServerProcess, wait_until

CODE = "The gate code is 4417"


@pytest.fixture
def paused_parser(harness, monkeypatch):
    """Pauses the parsing of a long file after its first passages have been saved."""
    stall = Stall()

    def wait_for_quiet():
        if harness.count_points() > 100 and [
            document.status for document in harness.documents.list_documents(OWNER)
        ] == ["reading"]:
            stall.reached.set()
            stall.release.wait(60)

    monkeypatch.setattr(ingestion, "_BATCH_SIZE", 100)
    monkeypatch.setattr(harness.models.priority, "wait_until_idle", wait_for_quiet)
    yield stall
    stall.release.set()


def build_embed_hook(number, outcome):
    """An `on_embed` hook that returns `outcome` for the batch that has passage `number`."""
    return lambda texts: outcome if any(f"m{number}x" in text for text in texts) else None


def test_keywords_come_before_vectors(harness, scripted):
    stall = Stall()
    scripted.on_embed = lambda texts: stall if CODE in texts[0] else None
    document = harness.wait_for_status(harness.upload("gate.txt", CODE), "searchable")
    assert [(hit.passage.text, hit.similarity) for hit in harness.search("4417")] == [(CODE, None)]
    assert harness.documents.is_busy()
    stall.release.set()
    assert harness.wait_for_status(document).progress == 1
    assert harness.search("4417")[0].similarity > 0
    assert not harness.documents.is_busy()


def test_search_sees_the_old_version_until_the_new_one_is_fully_parsed(harness, paused_parser):
    harness.upload_and_wait("rules.md", CODE)
    document = harness.upload("rules.md", build_sections(300))
    assert paused_parser.reached.wait(60)
    assert harness.search_texts("marker") == [CODE]
    paused_parser.release.set()
    assert harness.wait_for_status(document).passages == harness.count_points() == 300
    assert CODE not in harness.search_texts("gate code")


def test_removal_in_the_middle_of_parsing_leaves_nothing(harness, paused_parser):
    harness.upload("rules.md", build_sections(300))
    assert paused_parser.reached.wait(60)
    harness.documents.delete_document(OWNER, "rules.md")
    paused_parser.release.set()
    harness.wait_until_idle()
    assert harness.count_points() == 0
    assert harness.list_files() == []
    assert harness.find_files_containing("marker of") == []


def test_a_file_removed_and_added_again_during_parsing_is_fully_indexed(harness, paused_parser):
    harness.upload("rules.md", build_sections(300))
    assert paused_parser.reached.wait(60)
    harness.documents.delete_document(OWNER, "rules.md")
    document = harness.upload("rules.md", build_sections(300))
    paused_parser.release.set()
    assert harness.wait_for_status(document).status == "complete"
    assert len(harness.documents.list_passages(OWNER, document.id)) == harness.count_points() == 300


def test_parsing_restarts_after_a_shutdown(harness, paused_parser):
    document = harness.upload("rules.md", build_sections(300))
    assert paused_parser.reached.wait(60)
    harness.jobs.stopping.set()
    paused_parser.release.set()
    harness.restart()
    assert harness.wait_for_status(document).passages == harness.count_points() == 300


def test_embedding_resumes_where_a_kill_stopped_it(tmp_path, scripted):
    stall = Stall()
    scripted.on_embed = build_embed_hook(70, stall)
    with ServerProcess(tmp_path / "home", scripted.env) as server:
        server.call("POST", "documents", files={"file": ("rules.md", build_sections(100).encode())})
        assert stall.reached.wait(60)
        server.kill()
        scripted.on_embed, scripted.embedded = lambda texts: None, []
        server.start()
        wait_until(lambda: server.call("GET", "documents/rules.md")["status"] == "complete")
        assert sum("marker" in text for texts in scripted.embedded for text in texts) == 100 - 64
        assert "m99x" in server.call("POST", "search", json={"query": "m99x"})["hits"][0]["text"]


def test_an_embedder_that_fails_on_the_second_batch_fails_visibly_and_can_be_retried(harness, scripted):
    scripted.on_embed = build_embed_hook(70, Fail(400, "out of memory"))
    document = harness.upload_and_wait("rules.md", build_sections(100))
    assert document.status == "searchable"
    assert "out of memory" in document.error

    scripted.on_embed = lambda texts: None
    document = harness.wait_for_status(harness.documents.retry_document(OWNER, document.id))
    assert document.status == "complete"
    assert document.error is None
    assert harness.index.count(harness.documents.get_index_collection().name, with_vectors=True) == 100


def test_indexing_waits_while_a_question_is_answered(harness, scripted, monkeypatch):
    priority, waiting = harness.models.priority, Event()
    wait = priority.wait_until_idle
    monkeypatch.setattr(priority, "wait_until_idle", lambda: (waiting.set(), wait()))
    with priority.track_question():
        document = harness.upload("gate.txt", CODE)
        assert waiting.wait(60)
        assert harness.documents.get_document(OWNER, document.id).status == "reading"
        assert harness.count_points() == 0
        assert harness.documents.list_unparsed_names(OWNER) == ["gate.txt"]
    assert harness.wait_for_status(document).status == "complete"
    assert harness.documents.list_unparsed_names(OWNER) == []


def test_a_new_embedding_model_of_the_same_dimensions_is_rebuilt_then_swapped(harness, scripted):
    gate = harness.upload_and_wait("gate.txt", CODE)
    old, stall = harness.documents.get_index_collection(), Stall()
    scripted.listed.append({"id": "another"})
    scripted.on_embed = lambda texts: stall if CODE in texts[0] else None
    harness.restart(embedding_model="openai:another")
    assert stall.reached.wait(60)
    vans = harness.wait_for_status(harness.upload("vans.txt", "Vans are blue"), "searchable")
    assert harness.documents.get_index_collection() == old
    assert [hit.similarity for hit in harness.search("gate vans")] == [None, None]

    stall.release.set()
    assert harness.wait_for_status(gate).status == harness.wait_for_status(vans).status == "complete"
    new = harness.documents.get_index_collection()
    assert new.embedder != old.embedder
    assert harness.index.list_collections() == [new.name]
    assert harness.search("Vans are blue")[0].similarity > 0.7


def test_a_lost_index_is_rebuilt_before_the_first_search(harness):
    document = harness.upload_and_wait("gate.txt", CODE)
    harness.close()
    shutil.rmtree(harness.store.home / "index")
    harness.open()
    assert harness.search_texts("4417") == [CODE]
    harness.wait_for_status(document)
    assert harness.search("4417")[0].similarity > 0


def test_a_start_deletes_partial_uploads_but_keeps_unknown_originals(harness):
    directory = harness.store.home / "documents"
    (directory / "upload.part").write_text(CODE)
    (directory / "unknown").mkdir()
    (directory / "unknown" / "original").write_text(CODE)
    harness.restart()
    wait_until(lambda: harness.list_files() == [directory / "unknown" / "original"])


def test_a_sweep_keeps_an_upload_in_progress(store):
    files = FileStore(store, 1)
    with files.stage_file("gate.txt", "text", BytesIO(b"4417")) as received:
        files.delete_temporary_files()
        assert received.path.read_bytes() == b"4417"

"""Name conflicts, stale versions, embedder outages and parser upgrades."""

import pytest
from PIL import Image

from insightflow.auth.callers import OWNER, Caller
from insightflow.documents import files, reparsing, tasks
from insightflow.errors import Conflict
from insightflow.schemas.answers import Citation
from tests.support.documents import build_pdf, build_scanned_page, draw_text
from tests.support.scripted import Fail, Stall
from tests.support.server import wait_until

CODE = "The gate code is 4417"


def build_citation(harness, document, page=None):
    passage = next(p for p in harness.documents.list_passages(OWNER, document.id) if p.page == page)
    return Citation(
        n=1,
        document=document.name,
        page=page,
        quote=passage.text,
        document_id=document.id,
        passage_id=passage.id,
    )


@pytest.mark.parametrize("name", ["notes.txt", "notes.csv"])
def test_if_exists_decides_what_a_different_file_of_the_same_name_does(harness, name):
    first = harness.upload_and_wait(name, "code\n4417\n")
    assert not harness.upload(name, "code\n4417\n", if_exists="fail").replaced
    with pytest.raises(Conflict, match="different file"):
        harness.upload(name, "code\n9902\n", if_exists="fail")

    copy = harness.upload_and_wait(name, "code\n9902\n", if_exists="keep_both")
    assert copy.name == name.replace(".", " (2).")
    assert harness.upload(name, "code\n9902\n", if_exists="keep_both").id == copy.id

    replacement = harness.upload(name, "code\n1234\n")
    assert replacement.id == first.id
    assert replacement.replaced


def test_a_citation_of_a_stale_version_has_a_caveat(harness):
    document = harness.upload_and_wait("gate.pdf", build_pdf(CODE))
    citations = [build_citation(harness, document, 1)]
    assert harness.documents.get_caveats(citations) == []
    harness.upload_and_wait("gate.pdf", build_pdf("The gate code is 9902", encrypt="secret"))
    assert harness.documents.get_caveats(citations * 2) == [
        "gate.pdf: Answers cite the previous version, because the newest one could not be read."
    ]


def test_only_a_citation_of_the_page_with_unread_content_has_a_caveat(harness):
    def draw_page(canvas):
        build_scanned_page(Image.effect_noise((400, 400), 60))(canvas)
        draw_text(canvas, "Received 4 May", 10, 700)

    document = harness.upload_and_wait("gate.pdf", build_pdf(CODE, draw_page))
    [warning] = document.warnings
    assert harness.documents.get_caveats([build_citation(harness, document, 1)]) == []
    assert harness.documents.get_caveats([build_citation(harness, document, 2)]) == [f"gate.pdf: {warning}"]


def test_an_upload_during_an_embedder_outage_is_found_by_keyword_and_vectors_follow(
    harness, scripted, monkeypatch
):
    scripted.on_embed = lambda texts: Fail(400, "no such model")
    monkeypatch.setattr(tasks, "_SWEEP_SECONDS", 0.5)
    harness.restart()
    document = harness.upload_and_wait("gate.txt", CODE)
    assert document.status == "searchable"
    assert "no such model" in document.error
    assert harness.search_texts("4417") == [CODE]

    scripted.on_embed = lambda texts: None
    assert harness.wait_for_status(document, "complete").error is None
    assert harness.search("4417")[0].similarity > 0
    assert len(harness.index.list_collections()) == 1


def upgrade_parser(harness, monkeypatch):
    harness.close()
    for module in (files, reparsing):
        monkeypatch.setattr(module, "PARSER_VERSION", module.PARSER_VERSION + 1)


@pytest.mark.parametrize("caller", [OWNER, Caller("member", is_admin=False)], ids=["admin", "member"])
def test_a_parser_upgrade_reparses_without_a_gap_in_search(any_store_harness, scripted, monkeypatch, caller):
    library = any_store_harness
    document = library.upload_and_wait("gate.txt", CODE, caller)
    [old] = library.search("4417", caller)
    upgrade_parser(library, monkeypatch)
    stall = Stall()
    scripted.on_embed = lambda texts: stall if CODE in texts[0] else None
    library.open()
    assert stall.reached.wait(60)
    assert library.search("4417", caller) == [old]
    assert library.documents.get_document(caller, document.id) == document

    stall.release.set()
    wait_until(lambda: library.count_points() == 1)
    [new] = library.search("4417", caller)
    assert new.passage.id != old.passage.id
    assert new.similarity == old.similarity
    assert library.documents.get_highlight(caller, document.id, old.passage.id, "code is 4417").text == CODE
    assert library.upload("gate.txt", CODE, caller) == document


def test_a_failed_reparse_keeps_the_old_text_and_has_a_caveat(harness, monkeypatch):
    document = harness.upload_and_wait("gate.pdf", build_pdf(CODE, "Vans are blue"))
    upgrade_parser(harness, monkeypatch)
    harness.open(document_pages=1)
    harness.wait_for_status(document, "failed")
    assert CODE in harness.search_texts("4417")
    [caveat] = harness.documents.get_caveats([build_citation(harness, document, 1)])
    assert "an earlier release" in caveat

import pytest

from insightflow.auth.callers import OWNER, Caller
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused, TooLarge
from tests.support.documents import DocumentHarness, build_pdf
from tests.support.scripted import Stall

CODE = "The gate code is 4417"


def test_a_document_is_kept_once_replaced_by_its_new_version_and_removed_without_trace(any_store_harness):
    first = any_store_harness.upload_and_wait("gate.txt", CODE)
    assert any_store_harness.upload_and_wait("gate.txt", CODE) == first
    assert any_store_harness.list_names() == ["gate.txt"]
    assert any_store_harness.search_texts() == [CODE]
    assert any_store_harness.count_points() == 1
    assert "original" in any_store_harness.find_files_containing("4417")

    edited = any_store_harness.upload_and_wait("gate.txt", CODE.replace("4417", "9902"))
    assert edited.id == first.id
    assert edited.size == first.size
    assert any_store_harness.search_texts() == ["The gate code is 9902"]
    assert any_store_harness.count_points() == 1
    assert len(any_store_harness.list_files()) == 1

    any_store_harness.documents.delete_document(OWNER, "Gate.txt")
    assert any_store_harness.list_names() == []
    assert any_store_harness.search_texts() == []
    assert any_store_harness.count_points() == 0
    assert any_store_harness.list_files() == []
    assert any_store_harness.find_files_containing("gate code") == []


def test_removal_in_the_middle_of_embedding_leaves_nothing(harness, scripted):
    stall = Stall()
    harness.upload_and_wait("other.txt", "Vans are blue")
    scripted.on_embed = lambda texts: stall if CODE in texts[0] else None
    harness.upload("gate.txt", CODE)
    assert stall.reached.wait(60)
    harness.documents.delete_document(OWNER, "gate.txt")
    stall.release.set()
    harness.wait_until_idle()
    assert harness.search_texts("gate code") == ["Vans are blue"]
    assert harness.count_points() == 1
    assert len(harness.list_files()) == 1
    assert harness.find_files_containing("gate code") == []


def test_files_of_one_name_from_two_directories_are_both_kept(harness):
    north = harness.upload_and_wait("prices.txt", "North charges 10", origin="/north/prices.txt")
    harness.upload_and_wait("prices.txt", "South charges 20", origin="/south/prices.txt")
    harness.upload_and_wait("prices.txt", "South charges 25", origin="/south/prices.txt")
    assert harness.search_texts() == ["North charges 10", "South charges 25"]
    with pytest.raises(Conflict, match=rf"{north.id} \(/north/prices.txt\)"):
        harness.documents.delete_document(OWNER, "prices.txt")
    harness.documents.delete_document(OWNER, north.id)
    assert harness.search_texts() == ["South charges 25"]


def test_identical_content_is_stored_and_found_once_and_outlives_one_of_its_names(harness):
    harness.upload_and_wait("gate.txt", CODE)
    [before] = harness.search("gate")
    assert harness.upload("copy.txt", CODE).status == "complete"
    assert harness.search_texts() == [CODE]
    assert harness.count_points() == 1
    assert len(harness.list_files()) == 1
    harness.documents.delete_document(OWNER, "gate.txt")
    assert [hit.passage.document for hit in harness.search("gate")] == ["copy.txt"]

    harness.documents.delete_document(OWNER, "copy.txt")
    harness.upload_and_wait("again.txt", CODE)
    assert [hit.passage.id for hit in harness.search("gate")] == [before.passage.id]


def test_a_bad_file_affects_no_other_and_a_bad_new_version_keeps_the_old_one(harness):
    harness.upload_and_wait("gate.pdf", build_pdf(CODE))
    locked = harness.upload("gate.pdf", build_pdf("The gate code is 9902", encrypt="secret"))
    blank = harness.upload("blank.txt", " \n")
    assert harness.upload_and_wait("note.txt", "Vans are blue").status == "complete"
    locked = harness.wait_for_status(locked)
    assert locked.status == "failed"
    assert locked.warnings == ["Answers cite the previous version, because the newest one could not be read."]
    assert "needs a password" in locked.error
    assert harness.wait_for_status(blank).error == "No text was found in it."
    assert harness.search_texts() == [CODE, "Vans are blue"]


def test_collections_and_names_narrow_a_search_and_can_be_changed(harness):
    documents = harness.documents
    harness.upload_and_wait("gate.txt", CODE, collection="Security")
    harness.upload_and_wait("vans.txt", "Vans are blue")
    assert harness.search_texts(sources=["security"]) == [CODE]

    assert documents.rename_document(OWNER, "vans.txt", "Fleet", collection="Security").name == "Fleet.txt"
    assert harness.search_texts(sources=["Fleet.txt"]) == ["Vans are blue"]
    assert [(collection.name, collection.documents) for collection in documents.list_collections(OWNER)] == [
        ("Security", 2)
    ]
    with pytest.raises(Conflict, match="already a document"):
        documents.rename_document(OWNER, "Fleet.txt", "gate.txt")

    documents.delete_collection(OWNER, "Security")
    assert harness.list_names() == []
    assert harness.count_points() == 0
    assert harness.list_files() == []


def test_an_attachment_belongs_to_one_conversation_and_is_deleted_with_it(harness):
    ada = Caller("ada")
    attached = harness.upload_and_wait("gate.txt", CODE, ada, conversation_id="one")
    assert harness.search_texts(caller=ada, conversation_id="one") == [CODE]
    assert harness.search_texts(caller=ada, conversation_id="two") == []
    assert harness.search_texts(caller=ada, sources=[attached.id]) == []
    assert harness.search_texts(conversation_id="one") == harness.list_names() == []
    with pytest.raises(NotFound):
        harness.documents.get_file(OWNER, attached.id)

    harness.documents.delete_attachments(ada, "one")
    assert harness.count_points() == 0
    assert harness.list_files() == []


def test_a_members_uploads_and_attachments_share_one_quota(any_store_harness):
    any_store_harness.restart(upload_quota_megabytes=0.001)
    ada, text = Caller("ada"), "word " * 120
    any_store_harness.upload_and_wait("first.txt", text, ada)
    any_store_harness.upload_and_wait("same.txt", text, ada)
    for target in ({}, {"conversation_id": "one"}):
        with pytest.raises(TooLarge, match=r"limit is 0\.001 MB.*UPLOAD_QUOTA_MEGABYTES"):
            any_store_harness.upload("second.txt", text.upper(), ada, **target)
    assert len(any_store_harness.list_files()) == 1

    any_store_harness.documents.delete_document(ada, "same.txt")
    assert any_store_harness.upload_and_wait("first.txt", text.upper(), ada).status == "complete"
    assert any_store_harness.upload_and_wait("own.txt", text, Caller("bo")).status == "complete"
    assert (
        any_store_harness.upload_and_wait("large.txt", text * 2, conversation_id="one").status == "complete"
    )


def test_an_invalid_upload_is_refused_immediately(settings):
    library = DocumentHarness(settings).open(document_megabytes=0.001)
    try:
        for name, content, origin, error, reason in [
            ("a.txt", "x" * 1001, None, TooLarge, "limit of 0.001 MB"),
            ("a.txt", "", None, InvalidInput, "is empty"),
            ("a.doc", "x", None, InvalidInput, "Save it as .docx"),
            ("a.exe", "x", None, InvalidInput, "not a kind of file"),
            ("a.txt", "x", f"{settings.home}/../{settings.home.name}/a.txt", Refused, "own home"),
        ]:
            with pytest.raises(error, match=reason):
                library.upload(name, content, origin=origin)
        assert library.list_names() == []
        assert library.list_files() == []
    finally:
        library.close()


def test_chinese_codes_and_accents_are_the_first_hit(harness):
    files = {
        "三码": ("check.txt", "请核对三码信息".encode()),
        "INV-2024-0017": ("first.txt", b"Invoice INV-2024-0017 is overdue"),
        "INV-2024-0018": ("second.txt", b"Invoice INV-2024-0018 is overdue"),
        "Müller": ("key.txt", "Herr Müller has the key".encode("cp1252")),
    }
    for document in [harness.upload(*file) for file in files.values()]:
        harness.wait_for_status(document)
    assert {query: harness.search(query)[0].passage.document for query in files} == {
        query: name for query, (name, _) in files.items()
    }

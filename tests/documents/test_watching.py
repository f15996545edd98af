import os

import pytest

from insightflow.auth.callers import OWNER, Caller
from insightflow.errors import Conflict, InvalidInput, Refused
from tests.support.server import wait_until


@pytest.fixture
def directory(tmp_path):
    directory = tmp_path / "policies"
    directory.mkdir()
    (directory / "gate.txt").write_text("The gate code is 4417")
    return directory


def add_watch(harness, directory):
    added = harness.documents.watches.add_watch(OWNER, str(directory))
    for document in harness.documents.list_documents(OWNER):
        harness.wait_for_status(document)
    return added


def get_problem(harness):
    return harness.documents.watches.list_watches(OWNER)[0].problem or ""


@pytest.mark.parametrize("collection", ["policies", "rules"])
def test_watching_again_applies_the_changes_made_while_unwatched(harness, directory, collection):
    (directory / "vans.txt").write_text("Vans are blue")
    harness.documents.watches.remove_watch(OWNER, add_watch(harness, directory).id)
    harness.upload_and_wait("other.txt", "Keys are in the safe", origin=f"{directory}-old/other.txt")
    (directory / "gate.txt").unlink()
    harness.documents.watches.add_watch(OWNER, str(directory), collection)
    assert harness.search_texts("gate") == ["Keys are in the safe", "Vans are blue"]
    assert harness.list_names(collection=collection) == ["vans.txt"]


def test_edits_renames_and_deletions_are_followed(harness, directory):
    add_watch(harness, directory)
    [first] = harness.documents.list_documents(OWNER, collection="policies")
    with pytest.raises(Conflict, match="would come back"):
        harness.documents.delete_document(OWNER, "gate.txt")

    before = (directory / "gate.txt").stat()
    (directory / "gate.txt").write_text("The gate code is 9902")
    os.utime(directory / "gate.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    wait_until(lambda: harness.search_texts("gate") == ["The gate code is 9902"])

    (directory / "site").mkdir()
    (directory / "gate.txt").rename(directory / "site" / "door.txt")
    wait_until(lambda: harness.list_names() == ["door.txt"])
    assert harness.documents.get_document(OWNER, "door.txt").id == first.id

    (directory / "site" / "door.txt").unlink()
    wait_until(lambda: not harness.list_names() and not harness.list_files())
    assert harness.count_points() == 0


def test_an_unavailable_directory_keeps_its_documents(harness, directory):
    add_watch(harness, directory)
    away = directory.rename(directory.with_name("away"))
    wait_until(lambda: "cannot be read" in get_problem(harness))
    directory.mkdir()  # as an unmounted drive leaves it
    wait_until(lambda: "is empty" in get_problem(harness))
    assert harness.search_texts() == ["The gate code is 4417"]

    (away / "vans.txt").write_text("Vans are blue")
    away.rename(directory)
    wait_until(lambda: harness.list_names() == ["gate.txt", "vans.txt"] and not get_problem(harness))


def test_changes_made_while_the_server_was_down_are_found_at_start(harness, directory):
    added = add_watch(harness, directory)
    harness.close()
    (directory / "gate.txt").unlink()
    (directory / "vans.txt").write_text("Vans are blue")
    harness.open()
    wait_until(lambda: harness.list_names() == ["vans.txt"])
    harness.wait_for_status(harness.documents.get_document(OWNER, "vans.txt"))

    assert harness.documents.is_busy()
    harness.documents.watches.remove_watch(OWNER, added.id)
    assert not harness.documents.is_busy()
    assert harness.search_texts() == ["Vans are blue"]


def test_the_home_lock_files_and_links_that_lead_outside_are_never_documents(
    harness, directory, tmp_path_factory
):
    home, outside = harness.store.home, tmp_path_factory.mktemp("outside") / "private.txt"
    for path in (
        outside,
        home / "notes.txt",
        directory / ".hidden.txt",
        directory / "~$draft.docx",
        directory / "a.exe",
    ):
        path.write_text("private")
    (directory / "outside.txt").symlink_to(outside)
    (directory / "home.txt").symlink_to(home / "notes.txt")
    os.mkfifo(directory / "pipe.txt")
    add_watch(harness, home.parent)
    assert harness.list_names() == ["gate.txt"]

    for caller, path, error in [
        (OWNER, home / "documents", Refused),
        (OWNER, directory, Conflict),
        (OWNER, outside, InvalidInput),
        (Caller("ada"), outside.parent, Refused),
    ]:
        with pytest.raises(error):
            harness.documents.watches.add_watch(caller, str(path))

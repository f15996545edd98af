import os

import pytest

from insightflow.auth.callers import OWNER
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused


def build_note(content, name="note.txt"):
    return {"name": name, "content": content}


def read_outbox_file(stack, name="note.txt"):
    return stack.actions.outbox.get_path(OWNER, name).read_text(encoding="utf-8-sig")


def test_a_file_holds_a_text_or_a_querys_result(stack, shop):
    action = stack.propose("file", {"name": "due.csv", "source": "shop", "sql": "SELECT id FROM debts"})
    assert stack.actions.outbox.list_files(OWNER) == []

    assert stack.approve(action).files == ["due.csv"]
    stack.run_action("file", build_note("", "Ghi chú.md"))

    assert read_outbox_file(stack, "due.csv") == "id\n10\n11\n"
    assert read_outbox_file(stack, "Ghi chú.md") == ""


def test_nothing_outside_the_outbox_can_be_written_or_downloaded(build_stack, tmp_path):
    stack = build_stack(start=False)
    private = tmp_path / "private.txt"
    private.write_text("private")
    (stack.settings.home / "outbox" / "link.txt").symlink_to(private)

    for name in (
        "../secret.key",
        str(private),
        "a/b.txt",
        "..\\a.txt",
        "..",
        ".lock",
        "",
        "a\x00",
        "x" * 300,
    ):
        with pytest.raises(InvalidInput):
            stack.propose("file", build_note("x", name))
        with pytest.raises(NotFound):
            stack.actions.outbox.get_path(OWNER, name)
    with pytest.raises(Refused, match="link"):
        stack.propose("file", build_note("x", "link.txt"))
    assert stack.actions.outbox.list_files(OWNER) == []


def test_a_file_is_replaced_only_where_the_preview_said_so(stack):
    unaware = stack.propose("file", build_note("unaware"))
    stack.run_action("file", build_note("first"))
    aware, overtaken = stack.propose("file", build_note("second")), stack.propose("file", build_note("third"))
    assert unaware.preview.warnings == []
    assert aware.preview.warnings == ["This replaces the existing note.txt."]

    assert [stack.approve(each).status for each in (unaware, aware, overtaken)] == [
        "failed",
        "done",
        "failed",
    ]
    assert read_outbox_file(stack) == "second"


def test_an_edit_that_would_replace_a_file_must_be_seen_before_it_is_approved(stack):
    stack.run_action("file", build_note("first"))
    action = stack.propose("file", build_note("second", "other.txt"))

    with pytest.raises(Conflict, match="saved as version 2"):
        stack.approve(action, {"name": "note.txt"})

    assert read_outbox_file(stack) == "first"
    assert stack.approve(stack.actions.get_action(OWNER, action.id)).status == "done"
    assert read_outbox_file(stack) == "second"


def test_a_write_that_fails_leaves_the_old_file_whole(stack, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    stack.run_action("file", build_note("first"))
    monkeypatch.setattr(os, "fsync", disk_full)

    failed = stack.run_action("file", build_note("second"))

    assert failed.status == "failed"
    assert read_outbox_file(stack) == "first"
    assert "No space left" in failed.outcome
    assert [file.name for file in stack.actions.outbox.list_files(OWNER)] == ["note.txt"]

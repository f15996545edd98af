"""`memories`."""

from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import print_listing, print_result


def list_memories(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.memories.list()
    rows = [(item.id, item.created_at, item.text, " ".join(item.replaces)) for item in items]
    print_listing(items, as_json, ["Id", "Noted", "Text", "Replaces"], rows, "Nothing is remembered.")


memories = create_list_group(list_memories, "List, edit and delete what is remembered about you.")


@memories.command("edit")
def edit_memory(memory: IdArgument, text: str, as_json: JsonOption = False) -> None:
    """Replace its text."""
    with open_client() as client:
        edited = client.memories.edit(memory, text)
    print_result(edited, as_json, f"It now reads: {edited.text}")


@memories.command("undo")
def undo_replacement(memory: IdArgument, as_json: JsonOption = False) -> None:
    """Restore the memories that it replaced."""
    with open_client() as client:
        restored = client.memories.undo(memory)
    print_result(
        restored, as_json, "\n".join(f"Restored: {item.text}" for item in restored) or "It replaced nothing."
    )


@memories.command("delete")
def delete_memory(memory: IdArgument, as_json: JsonOption = False) -> None:
    """Forget it."""
    with open_client() as client:
        client.memories.delete(memory)
    print_result({"deleted": memory}, as_json, "Forgotten.")

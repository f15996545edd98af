"""`users groups`."""

from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import JsonOption
from insightflow.cli.output import print_listing, print_result
from insightflow.schemas.people import Group


def list_groups(as_json: JsonOption = False) -> None:
    """List them."""
    with open_client() as client:
        items = client.groups.list()
    rows = [(item.name, _format_members(item)) for item in items]
    print_listing(items, as_json, ["Group", "Members"], rows, "There are no groups.")


groups = create_list_group(list_groups, "Manage groups, which can hold grants.")


@groups.command("create")
def create_group(name: str, as_json: JsonOption = False) -> None:
    """Make an empty group."""
    with open_client() as client:
        _print_group(client.groups.create(name), as_json)


@groups.command("rename")
def rename_group(group: str, name: str, as_json: JsonOption = False) -> None:
    """Rename a group. Its grants stay."""
    with open_client() as client:
        _print_group(client.groups.rename(group, name), as_json)


@groups.command("delete")
def delete_group(group: str, as_json: JsonOption = False) -> None:
    """Delete a group. Its members lose what was granted to it."""
    with open_client() as client:
        client.groups.delete(group)
    print_result({"deleted": group}, as_json, f"Deleted {group}.")


@groups.command("add")
def add_member(group: str, person: str, as_json: JsonOption = False) -> None:
    """Put a person in a group."""
    with open_client() as client:
        _print_group(client.groups.add(group, person), as_json)


@groups.command("remove")
def remove_member(group: str, person: str, as_json: JsonOption = False) -> None:
    """Take a person out of a group."""
    with open_client() as client:
        _print_group(client.groups.remove(group, person), as_json)


def _format_members(group: Group) -> str:
    return ", ".join(member.name for member in group.members) or "nobody"


def _print_group(group: Group, as_json: bool) -> None:
    print_result(group, as_json, f"{group.name}: {_format_members(group)}.")

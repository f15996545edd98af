"""Builds command groups that run `list` when no subcommand is given."""

from collections.abc import Callable

import typer

from insightflow.cli.options import JsonOption


def create_list_group(list_command: Callable[[bool], None], help: str) -> typer.Typer:
    group = typer.Typer(help=help)
    group.command("list")(list_command)

    @group.callback(invoke_without_command=True)
    def run_default_command(context: typer.Context, as_json: JsonOption = False) -> None:
        if context.invoked_subcommand is None:
            list_command(as_json)
        elif as_json:
            raise typer.BadParameter(f"Put --json after `{context.invoked_subcommand}`.")

    return group

"""The command reference."""

from inspect import cleandoc

from typer.core import TyperArgument, TyperGroup
from typer.main import get_command

from insightflow.cli import COMMANDS, _build_app

INTRODUCTION = """# Commands

Each follows `insightflow`, and `--help` explains its options. Those that print a result also take `--json`.
[The command line](cli.md) covers scripting and exit statuses.

| Command | Does |
|---|---|
"""


def get_cli_command(name):
    return get_command(_build_app(name)).commands[name]


def format_usage(parameter):
    if isinstance(parameter, TyperArgument):
        text = (parameter.metavar or parameter.name.upper()).strip("[].") + "..." * (parameter.nargs == -1)
    else:
        value = "" if parameter.is_flag else f" {parameter.metavar or parameter.opts[0].lstrip('-').upper()}"
        text = "/".join([parameter.opts[0], *parameter.secondary_opts]) + value
    return text if parameter.required else f"[{text}]"


def render_rows(path, command):
    words = [path, *(format_usage(p) for p in command.params if "--json" not in p.opts and not p.hidden)]
    summary = " ".join(cleandoc(command.help or "").partition("\n\n")[0].split())
    is_group = isinstance(command, TyperGroup)
    assert summary or is_group, f"The command {path} has no help."
    if not is_group or command.invoke_without_command:
        yield "| `{}` | {} |\n".format(" ".join(words).replace("|", "\\|"), summary.replace("|", "\\|"))
    for name, subcommand in command.commands.items() if is_group else ():
        if not (name == "list" and command.invoke_without_command and len(subcommand.params) == 1):
            yield from render_rows(f"{path} {name}", subcommand)


def render_commands_page():
    return INTRODUCTION + "".join(
        row for name in COMMANDS for row in render_rows(name, get_cli_command(name))
    )

"""`draft` and `import-dbt`: propose additions to a source's teaching."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption, SourceArgument
from insightflow.cli.output import build_text, error_console, print_result
from insightflow.cli.teach import format_teaching
from insightflow.client import Client
from insightflow.errors import InvalidInput
from insightflow.schemas.databases import TeachingProposal
from insightflow.strings import format_count

AcceptOption = Annotated[
    bool, typer.Option("--accept", help="Add all of it. Without this, nothing is saved.")
]

_EXCLUDED_DIRECTORIES = ("target", "dbt_packages", "logs", "node_modules")
# A profile holds credentials, and a package list can hold a token.
_EXCLUDED_STEMS = ("profiles", "packages", "package-lock", "dependencies", "dbt_project")


def draft_teaching(
    source: SourceArgument,
    tables: Annotated[
        list[str] | None, typer.Option("--table", metavar="TABLE", help="Only this table. Can be repeated.")
    ] = None,
    accept: AcceptOption = False,
    as_json: JsonOption = False,
) -> None:
    """Have the model draft descriptions and metrics, and print them as YAML for `teach --merge`."""
    with open_client() as client:
        with error_console.status("Drafting") as status:
            proposal = client.sources.draft_teaching(source, tables or [])
            while proposal.remaining_tables:
                status.update(f"Drafting: {format_count(len(proposal.remaining_tables), 'table')} left")
                batch = client.sources.draft_teaching(source, proposal.remaining_tables)
                used_names = {name for metric in proposal.additions.metrics for name in metric.folded_names}
                proposal.additions.tables |= batch.additions.tables
                proposal.additions.metrics += [
                    m for m in batch.additions.metrics if used_names.isdisjoint(m.folded_names)
                ]
                proposal.warnings += batch.warnings
                proposal.remaining_tables = batch.remaining_tables
        _present_proposal(client, source, proposal, accept, as_json)


def import_dbt(
    source: SourceArgument,
    path: Annotated[Path, typer.Argument(exists=True, help="A dbt project's directory, or a manifest.json.")],
    accept: AcceptOption = False,
    as_json: JsonOption = False,
) -> None:
    """Read descriptions, relationships and accepted values from dbt, and print them as YAML."""
    paths = (
        {str(each.relative_to(path)): each for each in _find_dbt_files(path)}
        if path.is_dir()
        else {path.name: path}
    )
    files = {name: _read_text(each) for name, each in paths.items()}
    with open_client() as client:
        _present_proposal(client, source, client.sources.preview_dbt(source, files), accept, as_json)


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text.") from None


def _find_dbt_files(root: Path) -> Iterator[Path]:
    for directory, subdirectories, names in root.walk():
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not name.startswith(".")
            and not (directory == root and name in _EXCLUDED_DIRECTORIES)
            and not (directory / name / "pyvenv.cfg").exists()
        )
        for path in (directory / name for name in sorted(names)):
            if path.suffix in (".yml", ".yaml", ".md") and path.stem not in _EXCLUDED_STEMS:
                yield path


def _present_proposal(
    client: Client, source: str, proposal: TeachingProposal, accept: bool, as_json: bool
) -> None:
    is_empty = not proposal.additions.model_dump(exclude_defaults=True)
    if accept and not is_empty:
        client.sources.merge_teaching(source, proposal.additions)
    if as_json:
        print_result(proposal, as_json)
        return
    print(format_teaching(proposal.additions), end="")
    unmatched = (
        [f"Matched no visible table or column: {', '.join(proposal.unmatched)}."]
        if proposal.unmatched
        else []
    )
    for warning in (*unmatched, *proposal.warnings):
        error_console.print(build_text(warning, "yellow"))
    outcome = (
        f"Added to {source}."
        if accept
        else f"Nothing was saved. Use --accept, or `insightflow teach {source} FILE --merge` with this YAML."
    )
    error_console.print(build_text("There is nothing to add." if is_empty else outcome))

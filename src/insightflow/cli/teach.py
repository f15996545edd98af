"""`teach`: imports and exports a source's teaching as YAML."""

from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from pydantic import ValidationError

from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption, SourceArgument
from insightflow.cli.output import print_result
from insightflow.errors import InvalidInput
from insightflow.schemas.databases import Teaching
from insightflow.schemas.validation import describe_errors
from insightflow.strings import format_count


class _StringLoader(yaml.BaseLoader):
    """Loads every scalar as a string, so that a column named `no` or `2024` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # A duplicate key would silently override the first, which may have hidden a table or column.
        names = [str(key.value) for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if names.index(names[index]) < index:
                raise yaml.MarkedYAMLError(problem=f"{key.value} appears twice", problem_mark=key.start_mark)
        return {key: value for key, value in super().construct_mapping(node, deep).items() if value != ""}


def teach_source(
    source: SourceArgument,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Replaces all that was taught. Without it, print that."),
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Add only the entries of FILE that the source lacks.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Teach a database its descriptions, terms, metrics, filters, joins and queries, and what to hide."""
    if merge and not file:
        raise typer.BadParameter("--merge needs a FILE.")
    new_teaching = read_teaching(file) if file else None
    with open_client() as client:
        save = client.sources.merge_teaching if merge else client.sources.teach
        teaching = client.sources.teaching(source) if new_teaching is None else save(source, new_teaching)
    if file or as_json:
        sections = {
            "table": teaching.tables,
            "term": teaching.terms,
            **({"metric": teaching.metrics} if teaching.metrics else {}),
            "join": teaching.joins,
            "verified question": teaching.verified,
        }
        print_result(
            teaching,
            as_json,
            f"Taught {source}: {', '.join(format_count(len(v), k) for k, v in sections.items())}.",
        )
    else:
        print(format_teaching(teaching), end="")


def format_teaching(teaching: Teaching) -> str:
    return yaml.safe_dump(teaching.model_dump(exclude_defaults=True), sort_keys=False, allow_unicode=True)


def read_teaching(file: Path) -> Teaching:
    try:
        content = yaml.load(file.read_bytes(), _StringLoader)
        if content is None:
            raise InvalidInput(f"{file} is empty. To forget all that was taught, write {{}} in it.")
        return Teaching.model_validate(content)
    except yaml.YAMLError as error:
        raise InvalidInput(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise InvalidInput(f"{file} cannot be used. {'; '.join(describe_errors(error))}.") from None

"""Parses a dbt project's property files, or its manifest. No Jinja is executed."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, ValidationError, model_validator

from insightflow.errors import InvalidInput, TooLarge

MAX_YAML_NODES = 1_000_000  # per file, with aliases expanded

_DOC_START = re.compile(r"\{%-?\s*docs\s+(\w+)\s*-?%\}")
_DOC_END = re.compile(r"\{%-?\s*enddocs\s*-?%\}")
_DOC_CALL = re.compile(r"""\{\{-?\s*doc\((?:\s*["']\w+["']\s*,)?\s*["'](\w+)["']\s*\)\s*-?\}\}""")
_RAW_TAG = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")
_REFERENCE = re.compile(r"""\b(ref|source)\(\s*["']([^"']+)["'](?:\s*,\s*["']([^"']+)["'])?""")
_RESOURCE_TYPES = ("model", "seed", "snapshot")

type Reference = tuple[str, str]  # a source's name, or "" for a model; then the table's name


@dataclass
class DbtColumn:
    description: str = ""
    accepted_values: list[str] = field(default_factory=list)
    targets: list[tuple[Reference, str]] = field(default_factory=list)  # with the referenced column


@dataclass
class DbtTable:
    reference: Reference
    schema: str  # empty if only dbt's profile knows it
    identifier: str
    description: str
    columns: dict[str, DbtColumn]


@dataclass
class DbtProject:
    tables: list[DbtTable] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _Properties(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def drop_nulls(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: each for key, each in value.items() if each is not None}
        return value


class _TestArguments(_Properties):
    model: str = ""
    column_name: str = ""
    to: str = ""
    field: str = ""
    values: list[Any] | str = []  # a string is a Jinja expression


class _Column(_Properties):
    name: str = ""
    description: str = ""
    tests: list[str | dict[str, Any]] = Field([], validation_alias=AliasChoices("data_tests", "tests"))


class _Table(_Column):
    identifier: str = Field(
        "", validation_alias=AliasChoices("identifier", "alias", AliasPath("config", "alias"))
    )
    schema_name: str = Field("", validation_alias="schema")
    columns: list[_Column] | dict[str, _Column] = []


class _Source(_Properties):
    name: str
    schema_name: str = Field("", validation_alias="schema")
    tables: list[_Table] = []


class _PropertyFile(_Properties):
    models: list[_Table] = []
    seeds: list[_Table] = []
    snapshots: list[_Table] = []
    sources: list[_Source] = []


class _Node(_Table):
    resource_type: str
    source_name: str = ""
    attached_node: str = ""
    test_name: str = Field("", validation_alias=AliasPath("test_metadata", "name"))
    test_arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("test_metadata", "kwargs"))


class _Manifest(_Properties):
    nodes: dict[str, _Node]
    sources: dict[str, _Node] = {}


def parse_project(files: Mapping[str, str]) -> DbtProject:
    """`files` maps paths to their text. A manifest has everything, so with one the others are ignored."""
    paths = sorted(files, key=lambda path: not path.endswith(".json"))
    project, docs = DbtProject(), _collect_docs(files)
    for path in paths:
        name = PurePosixPath(path)
        try:
            if name.suffix == ".json":
                project = _parse_manifest(_Manifest.model_validate(json.loads(files[path])))
                break
            if name.suffix in (".yml", ".yaml") and name.stem != "dbt_project":
                _add_property_file(project, _load_yaml(path, files[path]), docs)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not a valid dbt file. {_describe_error(error)}") from None
    if not project.tables:
        raise InvalidInput("The files define no dbt model, seed, snapshot or source.")
    return project


def _describe_error(error: Exception) -> str:
    if isinstance(error, ValidationError):
        detail = error.errors()[0]
        return f"{'.'.join(map(str, detail['loc'])) or 'The top level'}: {detail['msg']}."
    return " ".join(str(error).split())


def _load_yaml(path: str, text: str) -> _PropertyFile:
    content = yaml.safe_load(text)
    pending, node_count = [content], 0
    while pending:
        node = pending.pop()
        children = [*node.values()] if isinstance(node, dict) else node if isinstance(node, list) else []
        if (node_count := node_count + len(children)) > MAX_YAML_NODES:
            raise TooLarge(f"{path} has more than {MAX_YAML_NODES:,} values.")
        pending += children
    return _PropertyFile.model_validate(content if isinstance(content, dict) else {})


def _collect_docs(files: Mapping[str, str]) -> dict[str, str]:
    return {
        start[1]: _RAW_TAG.sub("", block[start.end() :])
        for path, text in files.items()
        if path.endswith(".md")
        for block in _DOC_END.split(text)[:-1]
        if (start := _DOC_START.search(block))
    }


def _add_property_file(project: DbtProject, file: _PropertyFile, docs: dict[str, str]) -> None:
    entries = [(entry, "", "") for entry in (*file.models, *file.seeds, *file.snapshots)]
    entries += [(entry, s.name, s.schema_name or s.name) for s in file.sources for entry in s.tables]
    for entry, source_name, schema in entries:
        for item in (entry, *_list_columns(entry)):
            missing_docs = [name for name in _DOC_CALL.findall(item.description) if name not in docs]
            if missing_docs or "{{" in _DOC_CALL.sub("", item.description):
                label = entry.name if item is entry else f"{entry.name}.{item.name}"
                reason = f"the doc block {missing_docs[0]}" if missing_docs else "Jinja. Import the manifest"
                project.warnings.append(f"The description of {label} needs {reason}.")
                item.description = ""
            item.description = _DOC_CALL.sub(lambda call: docs[call[1]], item.description)
        table = _build_table(entry, source_name, schema)
        project.tables.append(table)
        for item in (entry, *_list_columns(entry)):
            for test_name, arguments in _iter_tests(item):
                column_name = arguments.column_name or ("" if item is entry else item.name)
                _add_test(table, column_name, test_name, arguments)


def _iter_tests(item: _Column) -> Iterator[tuple[str, _TestArguments]]:
    for test in item.tests:
        if isinstance(test, dict):
            for name, options in [(test["test_name"], test)] if "test_name" in test else test.items():
                if name in ("accepted_values", "relationships") and isinstance(options, dict):
                    arguments = options.get("arguments")  # dbt 1.10 moved them under this key
                    yield (
                        name,
                        _TestArguments.model_validate(
                            options | arguments if isinstance(arguments, dict) else options
                        ),
                    )


def _parse_manifest(manifest: _Manifest) -> DbtProject:
    tables = {
        node_id: _build_table(node, node.source_name, node.schema_name)
        for node_id, node in (manifest.nodes | manifest.sources).items()
        if node.resource_type in (*_RESOURCE_TYPES, "source")
    }
    by_reference = {table.reference: table for table in tables.values()}
    for node in manifest.nodes.values():
        if node.test_name in ("accepted_values", "relationships"):
            arguments = _TestArguments.model_validate(node.test_arguments)
            if table := tables.get(node.attached_node) or by_reference.get(_parse_reference(arguments.model)):
                _add_test(table, arguments.column_name, node.test_name, arguments)
    return DbtProject(list(tables.values()))


def _list_columns(entry: _Table) -> list[_Column]:
    columns = entry.columns.values() if isinstance(entry.columns, dict) else entry.columns
    return [column for column in columns if column.name]


def _build_table(entry: _Table, source_name: str, schema: str) -> DbtTable:
    columns = {c.name.strip('"`'): DbtColumn(_compact_text(c.description)) for c in _list_columns(entry)}
    description = _compact_text(entry.description)
    return DbtTable((source_name, entry.name), schema, entry.identifier or entry.name, description, columns)


def _compact_text(markdown: str) -> str:
    """Drop the padding and rules of Markdown tables, which would take up every prompt."""
    return " ".join(" ".join(line for line in markdown.splitlines() if line.strip("|-: \t")).split())


def _add_test(table: DbtTable, column_name: str, test_name: str, arguments: _TestArguments) -> None:
    if not column_name:
        return
    column = table.columns.setdefault(column_name.strip('"`'), DbtColumn())
    if test_name == "relationships":
        column.targets.append((_parse_reference(arguments.to), arguments.field.strip('"`')))
    elif isinstance(arguments.values, list):
        values = (
            str(v).lower() if isinstance(v, bool) else str(v) for v in arguments.values if v is not None
        )
        column.accepted_values = list(dict.fromkeys([*column.accepted_values, *values]))


def _parse_reference(text: str) -> Reference:
    if not (call := _REFERENCE.search(text)):
        return "", text
    return (call[2], call[3] or "") if call[1] == "source" else ("", call[3] or call[2])

"""Matches the resources of a dbt project to the visible tables and columns of a source."""

from insightflow.datasources.dbt.project import DbtProject, DbtTable, Reference
from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.schemas.databases import ColumnLesson, TableLesson, Teaching, TeachingProposal
from insightflow.sql.catalog import Catalog, Join, Table


def match_project(project: DbtProject, catalog: Catalog) -> TeachingProposal:
    matches = _match_tables(project.tables, catalog)
    by_reference = {resource.reference: table for resource, table in matches}
    matched_ids = {id(resource) for resource, _ in matches}
    unmatched = [_format_reference(each.reference) for each in project.tables if id(each) not in matched_ids]
    declared_references = {resource.reference for resource in project.tables}
    teaching = Teaching()
    for resource, table in matches:
        entry = teaching.tables[table.key] = TableLesson(description=resource.description)
        for name, properties in resource.columns.items():
            if not (column := table.get_column(name)):
                unmatched.append(f"{_format_reference(resource.reference)}.{name}")
                continue
            entry.columns[column.name] = ColumnLesson(
                description=properties.description, accepted_values=properties.accepted_values
            )
            for reference, target_name in properties.targets:
                target = by_reference.get(reference)
                if reference not in declared_references:  # a model needs no property file
                    target = _get_only(catalog.resolve_tables(reference[1]))
                if target and (target_column := target.get_column(target_name)):
                    join = Join(table.key, (column.name,), target.key, (target_column.name,), "taught")
                    teaching.joins.append(format_join_condition(join, catalog))
                else:
                    unmatched.append(f"{_format_reference(reference)}.{target_name}")
    return TeachingProposal(
        additions=teaching, unmatched=list(dict.fromkeys(unmatched)), warnings=project.warnings
    )


def _match_tables(resources: list[DbtTable], catalog: Catalog) -> list[tuple[DbtTable, Table]]:
    """Match by schema and name, then by name alone, since the project may target a development schema."""
    matches: dict[str, tuple[DbtTable, Table]] = {}
    pending = sorted(resources, key=lambda resource: bool(resource.reference[0]))  # models before sources
    for uses_schema in (True, False):
        unmatched = []
        for resource in pending:
            table = _get_only(catalog.resolve_tables(resource.identifier, resource.schema * uses_schema))
            if table and table.key not in matches and (resource.schema or not uses_schema):
                matches[table.key] = resource, table
            else:
                unmatched.append(resource)
        pending = unmatched
    return list(matches.values())


def _get_only(tables: list[Table]) -> Table | None:
    return tables[0] if len(tables) == 1 else None


def _format_reference(reference: Reference) -> str:
    return ".".join(filter(None, reference))

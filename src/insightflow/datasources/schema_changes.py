"""Lists pending schema changes and applies an admin's decisions on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from insightflow.datasources.schema_snapshot import ColumnState, SchemaSnapshot, TableState
from insightflow.errors import InvalidInput
from insightflow.schemas.databases import ColumnLesson, SchemaChange, SchemaDecision, TableLesson, Teaching
from insightflow.sql.catalog import Catalog


def list_changes(snapshot: SchemaSnapshot, teaching: Teaching, catalog: Catalog) -> list[SchemaChange]:
    """`catalog` must exclude hidden tables and columns."""
    return [*_list_pending(snapshot), *_list_broken_rules(snapshot, teaching, catalog)]


def apply_decisions(
    decisions: Sequence[SchemaDecision],
    changes: Sequence[SchemaChange],
    snapshot: SchemaSnapshot,
    teaching: Teaching,
) -> tuple[SchemaSnapshot, Teaching]:
    kinds = {(change.table, change.column): change.kind for change in reversed(changes)}
    teaching = teaching.model_copy(deep=True)
    for decision in decisions:
        key, column = decision.table, decision.column
        match kinds.pop((key, column), None), decision.decision:
            case None, _:
                raise InvalidInput(f"{_format_name(key, column)} is not waiting for a decision.")
            case "broken_filter", "accept":
                raise InvalidInput(
                    f"The default filter of {key} cannot run. Edit or remove it in the teaching."
                )
            case "missing", "hide":
                raise InvalidInput(f"{_format_name(key, column)} no longer exists, so it cannot be hidden.")
            case "missing", "accept" if column is None:
                del teaching.tables[key]
                snapshot = SchemaSnapshot({k: table for k, table in snapshot.tables.items() if k != key})
            case "missing", "accept":
                del teaching.tables[key].columns[column or ""]
            case _:
                snapshot = _clear_pending(snapshot, key, column)
                if decision.decision == "hide":
                    entry = teaching.tables.setdefault(key, TableLesson())
                    target = entry if column is None else entry.columns.setdefault(column, ColumnLesson())
                    target.hidden = True
    return snapshot, teaching


def apply_taught_decisions(snapshot: SchemaSnapshot, before: Teaching, after: Teaching) -> SchemaSnapshot:
    """Clear the pending flag of each table or column whose `hidden` value is newly set in `after`."""
    for change in list(_list_pending(snapshot)):
        old_hidden_flag, hidden_flag = (
            _get_hidden_mark(each, change.table, change.column) for each in (before, after)
        )
        if hidden_flag not in (None, old_hidden_flag):
            snapshot = _clear_pending(snapshot, change.table, change.column)
    return snapshot


def _get_hidden_mark(teaching: Teaching, key: str, column: str | None) -> bool | None:
    entry = teaching.tables.get(key, TableLesson())
    return entry.hidden if column is None else entry.columns.get(column, ColumnLesson()).hidden


def _clear_pending(snapshot: SchemaSnapshot, key: str, column: str | None) -> SchemaSnapshot:
    if column is not None:
        return snapshot.update_columns([(key, column)], is_pending=False)
    return SchemaSnapshot(snapshot.tables | {key: replace(snapshot.tables[key], is_pending=False)})


def _format_name(key: str, column: str | None) -> str:
    return key if column is None else f"{key}.{column}"


def _list_pending(snapshot: SchemaSnapshot) -> Iterator[SchemaChange]:
    for key, table in snapshot.present_tables.items():
        if table.is_pending:
            yield _describe_pending(key, None, table, all(c.is_hidden for c in table.columns.values()))
        for name, column in table.columns.items():
            if column.is_pending:
                yield _describe_pending(key, name, column, column.is_hidden)


def _describe_pending(
    key: str, column: str | None, state: TableState | ColumnState, is_hidden: bool
) -> SchemaChange:
    former_name = state.former_names[-1] if state.former_names else None
    noun = "table" if column is None else "column"
    origin = (
        f"Probably the {noun} that was named {former_name}" if former_name else f"A new or replaced {noun}"
    )
    outcome = "It stays hidden if you accept it" if is_hidden else "It is hidden until you accept it"
    return SchemaChange(
        table=key,
        column=column,
        kind="renamed" if former_name else "new",
        former_name=former_name,
        description=f"{origin}. {outcome}.",
    )


def _list_broken_rules(
    snapshot: SchemaSnapshot, teaching: Teaching, catalog: Catalog
) -> Iterator[SchemaChange]:
    tables = snapshot.present_tables
    advice = "and no longer exists. Check whether something new replaces it. Accept to forget its teaching."
    for key, entry in teaching.tables.items():
        hidden_columns = [name for name, column in entry.columns.items() if column.hidden]
        if key not in tables:
            if entry.hidden or hidden_columns or entry.default_filter:
                description = f"This table had hidden data or a default filter, {advice}"
                yield SchemaChange(table=key, kind="missing", description=description)
            continue
        for name in hidden_columns:
            if name not in tables[key].columns:
                description = f"This column was hidden, {advice}"
                yield SchemaChange(table=key, column=name, kind="missing", description=description)
        if key in catalog.by_key and catalog.by_key[key].has_broken_filter:
            description = (
                f"Its default filter, {entry.default_filter}, no longer fits the table. "
                "Queries on the table fail until you edit or remove the filter."
            )
            yield SchemaChange(table=key, kind="broken_filter", description=description)

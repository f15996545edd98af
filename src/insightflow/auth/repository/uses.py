"""Records the sources, columns and documents behind an answer, action or pin.

The conditions here apply later changes of grants and column visibility to those stored results.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import (
    ORGANIZATION,
    Condition,
    can_use_document,
    can_use_source,
    has_full_access,
    is_managed_by,
)
from insightflow.auth.repository.restrictions import copy_restrictions, covers_use, record_restrictions
from insightflow.db.column_references import ANY, Reference, find_references
from insightflow.db.query_inputs import SourceInput, list_inputs, rename_inputs
from insightflow.db.tables.actions import actions
from insightflow.db.tables.base import new_id
from insightflow.db.tables.board import pins
from insightflow.db.tables.conversations import turns
from insightflow.db.tables.databases import hidden_columns, sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import uses
from insightflow.db.tables.reports import reports
from insightflow.schemas.answers import COMBINED_SOURCE, Citation, Query

_IS_TARGET_ROW = uses.c.table_name.is_(None)
_HIDDEN_SINCE = (hidden_columns.c.source_id == uses.c.target) & (hidden_columns.c.revision > uses.c.revision)
_IS_COLUMN_HIDDEN = (
    sa.exists()
    .where(
        _HIDDEN_SINCE,
        uses.c.table_name.in_([hidden_columns.c.table_name, ANY]),
        uses.c.column_name.in_([hidden_columns.c.column_name, ANY]),
    )
    .correlate(uses)
)

# For a query on `turns`: a column of one of its sources was hidden later, and its trace may show it.
TRACE_WITHHELD = (
    sa.exists().where(uses.c.turn_id == turns.c.id, _IS_TARGET_ROW, _HIDDEN_SINCE).correlate(turns)
)
# For a query on `pins`. A pinned `*` does not count: it refreshes without the hidden columns.
PIN_WITHHELD = (
    sa.exists()
    .where(uses.c.pin_id == pins.c.id, uses.c.column_name != ANY, _IS_COLUMN_HIDDEN)
    .correlate(pins)
)
# For a query on `actions`: a source name in its payload now belongs to another source.
ACTION_SOURCE_REPLACED = (
    sa.exists()
    .where(
        uses.c.action_id == actions.c.id,
        sa.func.lower(sources.c.name) == sa.func.lower(uses.c.source_name),
        sources.c.id != uses.c.target,
    )
    .correlate(actions)
)


@dataclass(frozen=True)
class Evidence:
    sources: Collection[str] = ()  # names, in their stored spelling
    documents: Collection[str] = ()  # ids
    statements: Collection[tuple[str, str]] = ()  # source name and SQL

    @classmethod
    def from_results(cls, queries: Iterable[Query], citations: Iterable[Citation]) -> Self:
        return cls(
            documents={citation.document_id for citation in citations if citation.document_id},
            statements={(query.source, query.sql) for query in queries},
        )

    def expand_inputs(self) -> Evidence:
        """Replace each cross-source statement with the statements and documents that it reads."""
        statements, document_ids = set(), {*self.documents}
        for name, sql in self.statements:
            for item in list_inputs(sql) if name == COMBINED_SOURCE else [SourceInput(name, sql)]:
                if isinstance(item, SourceInput):
                    statements.add((item.source, item.sql))
                else:
                    document_ids.add(item.document_id)
        return Evidence({*self.sources} - {COMBINED_SOURCE}, document_ids, statements)


def record_uses(connection: sa.Connection, evidence: Evidence, **subject: str) -> None:
    """`subject` is `turn_id`, `action_id` or `pin_id`."""
    evidence = evidence.expand_inputs()
    for name in {*evidence.sources, *(name for name, _ in evidence.statements)}:
        statements = [sql for source_name, sql in evidence.statements if source_name == name]
        _record_source(connection, name, statements, subject)
    if evidence.documents:
        record_document_uses(connection, documents.c.id.in_(evidence.documents), **subject)
    elif evidence.sources or evidence.statements:
        record_restrictions(connection, **subject)


def record_document_uses(connection: sa.Connection, where: Condition, **subject: str) -> None:
    """The passages of a spreadsheet show every visible column of its source."""
    _record_targets(connection, documents, where, subject)
    record_whole_source_uses(
        connection, sources.c.document_id.in_(sa.select(documents.c.id).where(where)), **subject
    )


def record_whole_source_uses(connection: sa.Connection, where: Condition, **subject: str) -> None:
    _record_targets(
        connection, sources, where, subject, source_name=sources.c.name, revision=sources.c.revision
    )
    targets = sa.select(uses).filter_by(**subject).where(_IS_TARGET_ROW)
    for row in connection.execute(
        targets.where(uses.c.target.in_(sa.select(sources.c.id).where(where)))
    ).all():
        _record_columns(connection, row._mapping, {(ANY, ANY)}, subject)
    record_restrictions(connection, **subject)


def update_input_names(connection: sa.Connection, source: str, sql: str, **subject: str) -> str:
    """Return the stored `sql` of `subject`, with the current source names if it is a cross-source query."""
    return (
        rename_inputs(sql, find_renamed_sources(connection, **subject)) if source == COMBINED_SOURCE else sql
    )


def find_renamed_sources(connection: sa.Connection, **subject: str) -> dict[str, str]:
    """Map the name under which `subject` used a source to that source's current name."""
    query = (
        sa.select(uses.c.source_name, sources.c.name)
        .filter_by(**subject)
        .join(sources, sources.c.id == uses.c.target)
        .where(uses.c.source_name != sources.c.name)
    )
    return {row.source_name: row.name for row in connection.execute(query)}


def copy_action_uses(connection: sa.Connection, turn_id: str) -> None:
    """Adds the uses of the turn's actions, such as an earlier turn's result, to the turn."""
    names = ["target", "keeper", "table_name", "column_name", "revision"]
    query = (
        sa.select(actions.c.turn_id, *uses.c[*names])
        .join_from(uses, actions)
        .where(actions.c.turn_id == turn_id)
    )
    connection.execute(uses.insert().from_select(["turn_id", *names], query))
    record_restrictions(connection, turn_id=turn_id)


def copy_uses(connection: sa.Connection, origin: tuple[str, str], destination: tuple[str, str]) -> None:
    """Each subject is a column of `uses` and an id. Rows that `destination` already has are skipped."""
    names = ["target", "keeper", "source_name", "table_name", "column_name", "revision"]
    rows = sa.select(sa.literal(destination[1]), *uses.c[*names])
    missing = sa.except_(*(rows.where(uses.c[column] == value) for column, value in (origin, destination)))
    connection.execute(uses.insert().from_select([destination[0], *names], missing))
    copy_restrictions(connection, origin, destination)


def _record_source(
    connection: sa.Connection, name: str, statements: list[str], subject: dict[str, str]
) -> None:
    # Prefer a row from earlier in the turn: it has the earlier revision, and survives a rename.
    query = (
        sa.select(uses, sources.c.kind)
        .filter_by(source_name=name, **subject)
        .outerjoin(sources, sources.c.id == uses.c.target)
    )
    if not (row := connection.execute(query).mappings().first()):
        has_name = (sources.c.name == name) | (sources.c.name_key == name.casefold())
        values = sa.select(*sources.c["id", "keeper", "revision"]).where(has_name)
        # A source that was renamed or removed meanwhile gets an unknown id, so that only admins see it.
        target, keeper, revision = connection.execute(values).first() or (new_id(), ORGANIZATION, 0)
        connection.execute(
            uses.insert().values(target=target, keeper=keeper, revision=revision, source_name=name, **subject)
        )
        row = connection.execute(query).mappings().one()
    if row["kind"]:
        references = {reference for sql in statements for reference in find_references(sql, row["kind"])}
        _record_columns(connection, row, references, subject)


def _record_targets(
    connection: sa.Connection,
    table: sa.Table,
    where: Condition,
    subject: dict[str, str],
    **values: sa.Column[Any],
) -> None:
    recorded = sa.select(uses.c.target).filter_by(**subject)
    query = sa.select(*map(sa.literal, subject.values()), table.c.id, table.c.keeper, *values.values())
    unrecorded = query.where(where, table.c.id.not_in(recorded))
    connection.execute(uses.insert().from_select([*subject, "target", "keeper", *values], unrecorded))


def _record_columns(
    connection: sa.Connection, target_row: sa.RowMapping, references: set[Reference], subject: dict[str, str]
) -> None:
    if references:
        shared = {name: target_row[name] for name in ("target", "keeper", "revision")}
        rows = [{"table_name": table, "column_name": column} for table, column in references]
        connection.execute(uses.insert().values(**shared, **subject), rows)


@lru_cache(maxsize=1024)
def is_turn_withheld(caller: Caller, *, offered: bool = False) -> Condition:
    """For a query on `turns`: it used data that is now hidden, or that `caller` may not use.

    `offered` means that the turn's owner shared it with `caller`, which covers the owner's private data.
    """
    lacks_target = (
        _lacks_access(caller) & (uses.c.keeper != turns.c.owner) if offered else _lacks_access(caller)
    )
    return sa.exists().where(uses.c.turn_id == turns.c.id, _is_unusable(lacks_target)).correlate(turns)


@lru_cache(maxsize=1024)
def is_action_withheld(caller: Caller) -> Condition:
    """For a query on `actions`. Proposing one shares the proposer's private data with its approvers."""
    lacks_target = _lacks_access(caller) & (uses.c.keeper != actions.c.proposed_by)
    return sa.exists().where(uses.c.action_id == actions.c.id, _is_unusable(lacks_target)).correlate(actions)


def can_use_pin_inputs(caller: Caller, can_edit: Condition) -> Condition:
    """For a query on `pins`: `caller` may use every input. If `can_edit`, removed inputs do not count."""
    lacks_input = sa.exists().where(uses.c.pin_id == pins.c.id, _IS_TARGET_ROW, _lacks_access(caller))
    target_exists = sa.or_(
        *(sa.exists().where(table.c.id == uses.c.target).correlate(uses) for table in (sources, documents))
    )
    return ~lacks_input.correlate(pins) | (can_edit & ~lacks_input.where(target_exists).correlate(pins))


@lru_cache(maxsize=1024)
def is_report_withheld(caller: Caller) -> Condition:
    """For a query on `reports`."""
    is_unusable = _is_unusable(_lacks_access(caller))
    return sa.exists().where(uses.c.report_id == reports.c.id, is_unusable).correlate(reports)


def _is_unusable(lacks_target: Condition) -> Condition:
    return sa.case((_IS_TARGET_ROW, lacks_target), else_=_IS_COLUMN_HIDDEN)


def _lacks_access(caller: Caller) -> Condition:
    """A removed target remains accessible only to its `keeper`."""
    # A pin stores no rows: it runs again with the access of whoever opens it.
    covers_rows = sa.or_(has_full_access(caller), uses.c.pin_id.is_not(None), covers_use(caller))
    return ~sa.or_(
        is_managed_by(caller, uses.c.keeper),
        sa.exists().where(sources.c.id == uses.c.target, can_use_source(caller), covers_rows).correlate(uses),
        sa.exists().where(documents.c.id == uses.c.target, can_use_document(caller)).correlate(uses),
    )

"""Queries on the sources and documents that a turn used."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import can_use_document, can_use_source, is_in_conversation_scope
from insightflow.auth.repository.sample import SAMPLE_OWNER, has_real_data
from insightflow.auth.repository.uses import (
    TRACE_WITHHELD,
    Evidence,
    copy_action_uses,
    is_turn_withheld,
    record_document_uses,
    record_uses,
    record_whole_source_uses,
)
from insightflow.db.tables.conversations import turns
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import uses
from insightflow.schemas.answers import Answer, Question

type NewNames = Mapping[str, str]  # current source name by stored name


class Redaction(NamedTuple):
    is_answer_withheld: bool
    is_trace_withheld: bool


def get_redaction(connection: sa.Connection, caller: Caller, turn_id: str) -> Redaction:
    row = connection.execute(_build_redaction_query(caller), {"turn": turn_id}).first()
    return Redaction(*row) if row else Redaction(is_answer_withheld=True, is_trace_withheld=True)


# Cached because the query runs for every batch of every event stream.
@lru_cache(maxsize=1024)
def _build_redaction_query(caller: Caller) -> sa.Select[bool, bool]:
    return sa.select(is_turn_withheld(caller), TRACE_WITHHELD).where(turns.c.id == sa.bindparam("turn"))


def has_withheld_turn(connection: sa.Connection, caller: Caller, conversation_id: str) -> bool:
    query = sa.select(turns.c.id).where(turns.c.conversation_id == conversation_id, is_turn_withheld(caller))
    return connection.scalar(query.limit(1)) is not None


def record_answer_uses(connection: sa.Connection, caller: Caller, answer: Answer) -> None:
    record_uses(connection, Evidence.from_results(answer.queries, answer.citations), turn_id=answer.turn_id)
    # A table list, a clarification or a cancelled draft has no evidence, so everything accessible counts.
    if "analyst" in answer.agents and not answer.queries:
        is_accessible = is_in_conversation_scope(sources, answer.conversation_id) & can_use_source(caller)
        record_whole_source_uses(connection, is_accessible, turn_id=answer.turn_id)
    if "librarian" in answer.agents and not (
        answer.citations or answer.queries or answer.status == "not_found"
    ):
        is_accessible = is_in_conversation_scope(documents, answer.conversation_id) & can_use_document(caller)
        record_document_uses(connection, is_accessible, turn_id=answer.turn_id)
    if answer.actions:  # "Email that" forwards an earlier turn's evidence
        copy_action_uses(connection, answer.turn_id)


def find_new_names(connection: sa.Connection, turn_ids: Collection[str]) -> Mapping[str, NewNames]:
    """For each of `turn_ids`, return the sources that it used and that have been renamed since."""
    query = (
        sa.select(uses.c.turn_id, uses.c.source_name, sources.c.name)
        .join_from(uses, sources, sources.c.id == uses.c.target)
        .where(uses.c.turn_id.in_(turn_ids), uses.c.source_name != sources.c.name)
    )
    new_names: dict[str, dict[str, str]] = {turn_id: {} for turn_id in turn_ids}
    for turn_id, stored_name, name in connection.execute(query):
        new_names[turn_id][stored_name] = name
    return new_names


def uses_sample_data(connection: sa.Connection, caller: Caller, request: Question, answer: Answer) -> bool:
    """Whether `answer` is based on the fictional sample company."""
    cited = [name for query in answer.queries for name in query.list_source_names()]
    cited += [c.document_id or "" for c in answer.citations]
    # Without evidence, as in a table list, the sources that the agents could access decide.
    if not cited and not {"analyst", "librarian"} & {*answer.agents}:
        return False
    names = [name.lower() for name in cited or request.sources or ()]

    def has_sample_row(table: sa.Table, *columns: str) -> sa.Exists:
        is_named = sa.or_(*(sa.func.lower(table.c[column]).in_(names) for column in columns))
        is_used = is_named if names else ~has_real_data(caller, answer.conversation_id)
        return sa.exists().where(table.c.owner == SAMPLE_OWNER, is_used)

    document_columns = ("id",) if cited else ("id", "name", "collection")
    query = sa.select(has_sample_row(sources, "name") | has_sample_row(documents, *document_columns))
    return bool(connection.scalar(query))

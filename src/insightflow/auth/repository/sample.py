"""Conditions that separate the sample data, whose `owner` is `SAMPLE_OWNER`, from real data."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import (
    Condition,
    can_use_document,
    can_use_source,
    is_in_conversation_scope,
)
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents

SAMPLE_OWNER = "sample"


def has_real_data(caller: Caller, conversation_id: str | None) -> Condition:
    """Counts only data that `caller` may use, so that the result reveals nothing about other users' data."""

    def has_real_rows(table: sa.Table, usable: Condition) -> sa.Exists:
        is_real = table.c.owner != SAMPLE_OWNER
        return (
            sa.exists()
            .where(is_real, is_in_conversation_scope(table, conversation_id), usable)
            .correlate(None)
        )

    return has_real_rows(sources, can_use_source(caller)) | has_real_rows(documents, can_use_document(caller))


def is_default_candidate(caller: Caller, table: sa.Table, conversation_id: str | None) -> Condition:
    """Excludes the sample once real data exists. A question can still select it explicitly."""
    return (table.c.owner != SAMPLE_OWNER) | ~has_real_data(caller, conversation_id)

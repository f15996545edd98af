"""Queries on the source and documents of the sample company."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import can_use_document, can_use_source
from insightflow.auth.repository.sample import SAMPLE_OWNER, has_real_data
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents
from insightflow.sample.sales import COMPANY
from insightflow.schemas.welcome import SampleState


def get_sample_state(connection: sa.Connection, caller: Caller) -> SampleState:
    source = connection.scalar(
        sa.select(sources.c.name).where(sources.c.owner == SAMPLE_OWNER, can_use_source(caller))
    )
    collection = connection.scalar(
        sa.select(documents.c.collection)
        .where(documents.c.owner == SAMPLE_OWNER, can_use_document(caller))
        .limit(1)
    )
    is_added = bool(source or collection)
    return SampleState(
        company=COMPANY,
        added=is_added,
        set_aside=is_added and bool(connection.scalar(sa.select(has_real_data(caller, None)))),
        source=source,
        collection=collection,
    )


def list_sample_document_ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(documents.c.id).where(documents.c.owner == SAMPLE_OWNER)))

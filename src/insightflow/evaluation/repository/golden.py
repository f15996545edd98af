"""Queries on saved golden questions."""

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.databases import sources
from insightflow.db.tables.golden import golden_questions
from insightflow.schemas.evaluation import MAX_QUESTIONS, Golden
from insightflow.schemas.review import SavedGolden


def list_golden_questions(connection: sa.Connection) -> list[SavedGolden]:
    """Each question has its sources' current names. A deleted source keeps its stored name."""
    names_by_id = dict(connection.execute(sa.select(sources.c.id, sources.c.name)).all())
    query = golden_questions.select().order_by(golden_questions.c.created_at).limit(MAX_QUESTIONS)
    return [_build_saved_golden(row, names_by_id) for row in connection.execute(query).mappings()]


def upsert_golden_question(
    connection: sa.Connection, store: Store, golden_id: str, golden: Golden, source_ids: dict[str, str]
) -> None:
    values = {"golden": golden.model_dump(mode="json", exclude_defaults=True), "source_ids": source_ids}
    connection.execute(store.upsert(golden_questions, id=golden_id, **values))


def delete_golden_question(connection: sa.Connection, golden_id: str) -> bool:
    return (
        connection.execute(golden_questions.delete().where(golden_questions.c.id == golden_id)).rowcount == 1
    )


def _build_saved_golden(row: sa.RowMapping, names_by_id: dict[str, str]) -> SavedGolden:
    question = SavedGolden(**row)
    golden = question.golden
    new_names = {name: names_by_id.get(source_id, name) for name, source_id in row["source_ids"].items()}
    golden.source = golden.source and new_names.get(golden.source, golden.source)
    golden.sources = golden.sources and [new_names.get(name, name) for name in golden.sources]
    return question

"""Queries on the model call log."""

from dataclasses import asdict

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.models import ModelCall, model_calls
from insightflow.schemas.answers import Usage


def insert_call(store: Store, call: ModelCall) -> None:
    row = asdict(call)
    del row["id"]
    with store.write() as connection:
        connection.execute(model_calls.insert(), row)


def get_turn_usage(store: Store, turn_id: str) -> Usage:
    columns = ("prompt_tokens", "cached_tokens", "completion_tokens", "seconds")
    sums = (sa.func.coalesce(sa.func.sum(model_calls.c[name]), 0).label(name) for name in columns)
    query = sa.select(sa.func.count().label("model_calls"), *sums).where(model_calls.c.turn_id == turn_id)
    with store.read() as connection:
        return Usage.model_validate(connection.execute(query).mappings().one())

"""The LangGraph checkpoint saver, which persists the progress of each turn."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from langgraph.checkpoint.base import BaseCheckpointSaver

from insightflow.db.store import Store, configure_sqlite


@contextmanager
def open_checkpoints(store: Store) -> Iterator[BaseCheckpointSaver[str]]:
    if store.postgres_url:
        from insightflow.db.postgres_checkpoints import FencedPostgresSaver

        yield FencedPostgresSaver(store)
        return

    from langgraph.checkpoint.sqlite import SqliteSaver

    with closing(sqlite3.connect(store.home / "checkpoints.sqlite", check_same_thread=False)) as connection:
        configure_sqlite(connection, durable=False)
        yield SqliteSaver(connection)

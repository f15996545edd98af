"""The `memories` table."""

from collections.abc import Sequence
from uuid import uuid4

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.memory import memories
from insightflow.schemas.memory import Memory


class MemoryRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list_by_owner(self, owner: str) -> list[Memory]:
        """Newest first."""
        query = memories.select().where(memories.c.owner == owner).order_by(memories.c.created_at.desc())
        with self._store.read() as connection:
            return [Memory(**row) for row in connection.execute(query).mappings()]

    def add_memory(self, owner: str, text: str, replaced: Sequence[Memory]) -> None:
        """Insert `text` and delete `replaced`, whose texts stay on the new row for `restore_replaced`."""
        with self._store.write() as connection:
            connection.execute(memories.delete().where(memories.c.id.in_([old.id for old in replaced])))
            _insert_memory(connection, owner, text, [old.text for old in replaced])

    def restore_replaced(self, owner: str, memory_id: str, texts: Sequence[str]) -> None:
        with self._store.write() as connection:
            connection.execute(memories.update().where(memories.c.id == memory_id).values(replaces=[]))
            for text in texts:
                _insert_memory(connection, owner, text, [])

    def update_text(self, memory_id: str, text: str) -> None:
        with self._store.write() as connection:
            connection.execute(memories.update().where(memories.c.id == memory_id).values(text=text))

    def delete_memory(self, memory_id: str) -> None:
        with self._store.write() as connection:
            connection.execute(memories.delete().where(memories.c.id == memory_id))


def _insert_memory(connection: sa.Connection, owner: str, text: str, replaces: list[str]) -> None:
    connection.execute(memories.insert().values(id=str(uuid4()), owner=owner, text=text, replaces=replaces))

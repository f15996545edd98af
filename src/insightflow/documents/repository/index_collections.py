"""The `shelves` table, which lists the index's passage collections."""

from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.db.tables.documents import shelves
from insightflow.db.tables.processes import processes
from insightflow.documents.repository.base import Repository

NO_EMBEDDER = ""  # the `embedder` of a collection that holds keywords only


@dataclass(frozen=True)
class IndexCollectionRow:
    name: str
    embedder: str
    dimensions: int
    live: bool


class IndexCollectionRepository(Repository):
    def list_all(self) -> list[IndexCollectionRow]:
        query = sa.select(*shelves.c["name", "embedder", "dimensions", "live"])
        return self._fetch_all(IndexCollectionRow, query)

    def is_target(self, name: str) -> bool:
        return self._has_rows(shelves.c.name == name, shelves.c.wanted_by.is_not(None))

    def has_newer_target(self, embedder: str) -> bool:
        """Whether a live process that started after this one has chosen a model other than `embedder`."""
        this_process = processes.alias()
        return self._has_rows(
            shelves.c.embedder.not_in([embedder, NO_EMBEDDER]),
            shelves.c.wanted_by == processes.c.id,
            this_process.c.id == self._store.process_id,
            processes.c.joined_at > this_process.c.joined_at,
        )

    def set_target(self, row: IndexCollectionRow) -> None:
        """Upserts `row` as the only collection that receives vectors."""
        upsert = self._store.upsert(shelves, **vars(row) | {"wanted_by": self._store.process_id})
        self._execute_statements(shelves.update().values(wanted_by=None), upsert)

    def set_live(self, name: str) -> None:
        self._execute_statements(shelves.update().values(live=shelves.c.name == name))

    def delete_collection(self, name: str) -> None:
        self._execute_statements(shelves.delete().where(shelves.c.name == name))

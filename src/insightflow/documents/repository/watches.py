"""The `watches` table, and the columns of `documents` that track a watched file."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from pathlib import Path

import sqlalchemy as sa

from insightflow.auth.repository.grants import ORGANIZATION
from insightflow.db.tables.base import new_id
from insightflow.db.tables.documents import documents, watches
from insightflow.documents.repository.base import Repository

WATCHES_CHANGED = "watches"  # a store signal
_BATCH_SIZE = 1000


@dataclass(frozen=True)
class WatchRow:
    id: str
    path: str
    collection: str
    identity: str
    problem: str | None = None
    scanned_at: datetime | None = None


@dataclass(frozen=True)
class WatchedFile:
    id: str  # of its document
    origin: str
    stamp: str


_FILES = sa.select(*documents.c["id", "origin", "stamp"])


class WatchRepository(Repository):
    def get_watch(self, watch_id: str) -> WatchRow | None:
        return self._fetch_first(WatchRow, watches.select().where(watches.c.id == watch_id))

    def list_all(self) -> list[WatchRow]:
        return self._fetch_all(WatchRow, watches.select().order_by(watches.c.path))

    def create_watch(self, directory: Path, collection: str, identity: str) -> WatchRow:
        """Adopts an earlier watch's documents, so that the first scan detects files deleted in between."""
        watch = WatchRow(new_id(), str(directory), collection, identity)
        unwatched = _FILES.where(
            documents.c.stamp.is_not(None), documents.c.watch_id.is_(None), documents.c.keeper == ORGANIZATION
        )
        with self._store.write(signal=WATCHES_CHANGED) as connection:
            connection.execute(watches.insert().values(vars(watch)))
            ids = [r.id for r in connection.execute(unwatched) if Path(r.origin).is_relative_to(directory)]
            for batch in batched(ids, _BATCH_SIZE, strict=False):
                update = documents.update().where(documents.c.id.in_(batch))
                connection.execute(update.values(watch_id=watch.id, collection=collection))
        return watch

    def record_scan(self, watch_id: str, scanned_at: datetime, identity: str, problem: str | None) -> None:
        update = watches.update().where(watches.c.id == watch_id)
        self._execute_statements(update.values(scanned_at=scanned_at, identity=identity, problem=problem))

    def delete_watch(self, watch_id: str) -> None:
        self._execute_statements(watches.delete().where(watches.c.id == watch_id), signal=WATCHES_CHANGED)

    def list_files(self, watch_id: str) -> list[WatchedFile]:
        return self._fetch_all(WatchedFile, _FILES.where(documents.c.watch_id == watch_id))

    def move_file(self, document_id: str, origin: str, name: str) -> None:
        self._execute_statements(
            documents.update().where(documents.c.id == document_id).values(origin=origin, name=name)
        )

    def track_file(self, document_id: str, watch_id: str, stamp: str) -> None:
        update = documents.update().where(documents.c.id == document_id)
        with suppress(sa.exc.IntegrityError):  # the watch has just been removed
            self._execute_statements(update.values(watch_id=watch_id, stamp=stamp))

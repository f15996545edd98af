"""The child process that holds the Qdrant Edge shards. Calls are short, so that writes do not block search.

Search is exact. Building an HNSW graph would block every search for a minute at 100,000 points.
"""

import os
import pickle
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock

from insightflow.search.base import DENSE, KEYWORDS, Filter, Matches, Point, Vectors
from insightflow.search.keywords import encode_query, encode_text

_DRAFT = "draft"


class Shard:
    """One collection. Its directory holds numbered generations, of which the highest is live."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._live = max(_list_generations(directory), key=lambda path: int(path.name))
        for leftover in set(directory.iterdir()) - {self._live}:
            shutil.rmtree(leftover)
        self._shard = edge.EdgeShard.load(str(self._live))
        self._draft: edge.EdgeShard | None = None

    def add(self, points: Sequence[Point]) -> None:
        def build_vectors(point: Point) -> dict[str, Any]:
            dense = {} if point.vector is None else {DENSE: point.vector.tolist()}
            return {KEYWORDS: encode_text(point.text), **dense}

        edge_points = [edge.Point(point.id, build_vectors(point), dict(point.labels)) for point in points]
        self._shard.update(edge.UpdateOperation.upsert_points(edge_points))

    def set_vectors(self, ids: Sequence[str], vectors: Vectors) -> None:
        existing_ids = {str(record.id) for record in self._shard.retrieve(list(ids), False, False)}
        updates = [
            edge.PointVectors(id, {DENSE: vector.tolist()})
            for id, vector in zip(ids, vectors, strict=True)
            if id in existing_ids
        ]
        if updates:
            self._shard.update(edge.UpdateOperation.update_vectors(updates))

    def delete_batch(self, where: Filter, limit: int) -> int:
        request = edge.ScrollRequest(limit=limit, filter=_build_filter(where), with_payload=False)
        ids = [record.id for record in self._shard.scroll(request)[0]]
        if ids:
            # Deletion only marks a point, so its vector is zeroed first.
            blank: dict[str, Any] = {DENSE: [0.0] * _read_dimensions(self._live)}
            self._shard.update(
                edge.UpdateOperation.update_vectors([edge.PointVectors(i, blank) for i in ids])
            )
            self._shard.update(edge.UpdateOperation.delete_points(ids))
            with (self._live / "deleted").open("ab") as tombstones:
                tombstones.write(bytes(len(ids)))
        return len(ids)

    def needs_compaction(self) -> bool:
        """Whether at least a fifth of the stored points are deleted."""
        tombstones = self._live / "deleted"
        return tombstones.exists() and tombstones.stat().st_size * 4 >= self._shard.info().points_count

    def compact_batch(self, start: Any, limit: int) -> Any:
        """Copy a batch to the next generation, and switch to it after the last. Returns the next offset."""
        if start is None or self._draft is None:
            self._draft = _create_draft(
                self._directory, _read_dimensions(self._live), _read_labels(self._live)
            )
        records, next_offset = self._shard.scroll(
            edge.ScrollRequest(offset=start, limit=limit, with_payload=True, with_vector=True)
        )
        points = [edge.Point(record.id, record.vector or {}, record.payload) for record in records]
        self._draft.update(edge.UpdateOperation.upsert_points(points))
        self._draft.flush()
        if next_offset is None:
            self._draft.close()
            self._draft, old = None, self._live
            self._live = (self._directory / _DRAFT).rename(self._directory / str(int(old.name) + 1))
            self._shard.close()
            self._shard = edge.EdgeShard.load(str(self._live))
            shutil.rmtree(old)
        return next_offset

    def count(self, where: Filter | None, with_vectors: bool) -> int:
        extra = [edge.HasVectorCondition(DENSE)] if with_vectors else []
        return self._shard.count(edge.CountRequest(filter=_build_filter(where, *extra)))

    def search(self, text: str, vector: Vectors | None, limit: int, where: Filter | None) -> Matches:
        def query_nearest(query: Any, using: str, point_filter: edge.Filter | None) -> dict[str, float]:
            request = edge.QueryRequest(
                limit, query=edge.Query.Nearest(query, using=using), filter=point_filter
            )
            return {str(point.id): point.score for point in self._shard.query(request)}

        allowed = _build_filter(where)
        keyword = query_nearest(encode_query(text), KEYWORDS, allowed)
        if vector is None:
            return Matches(keyword, {})
        dense = query_nearest(vector.tolist(), DENSE, allowed)
        if keyword_only_ids := keyword.keys() - dense.keys():
            dense |= query_nearest(
                vector.tolist(), DENSE, _build_filter(None, edge.HasIdCondition(set(keyword_only_ids)))
            )
        return Matches(keyword, dense)

    def flush(self) -> None:
        self._shard.flush()

    def close(self) -> None:
        self._shard.close()


class ShardRegistry:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._open: dict[str, Shard] = {}

    def create(self, collection: str, dimensions: int, labels: Sequence[str]) -> None:
        directory = self._root / collection
        if not _list_generations(directory):
            _create_draft(directory, dimensions, labels).close()
            (directory / _DRAFT).rename(directory / "1")

    def list_collections(self) -> list[str]:
        return sorted(directory.name for directory in self._root.iterdir() if _list_generations(directory))

    def drop(self, collection: str) -> None:
        if shard := self._open.pop(collection, None):
            shard.close()
        directory = self._root / collection
        # Renamed first, so that a crash leaves no partial generation that looks live.
        for generation in _list_generations(directory):
            generation.rename(directory / f"dropped-{generation.name}")
        shutil.rmtree(directory, ignore_errors=True)

    def call_shard(self, collection: str, method: str, *arguments: object) -> object:
        if collection not in self._open:
            if not _list_generations(self._root / collection):
                raise LookupError(f"there is no collection named {collection}")
            self._open[collection] = Shard(self._root / collection)
        return getattr(self._open[collection], method)(*arguments)

    def write_shard(self, collection: str, method: str, *arguments: object) -> object:
        result = self.call_shard(collection, method, *arguments)
        self._open[collection].flush()
        return result


def _list_generations(directory: Path) -> list[Path]:
    return list(directory.glob("[0-9]*"))


def _read_dimensions(generation: Path) -> int:
    return int((generation / "shape").read_text().split()[0])


def _read_labels(generation: Path) -> list[str]:
    return (generation / "shape").read_text().split()[1:]


def _create_draft(directory: Path, dimensions: int, labels: Sequence[str]) -> edge.EdgeShard:
    path = directory / _DRAFT
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Cosine)},
        sparse_vectors={KEYWORDS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        wal_enabled=False,  # every write is flushed, and a log would keep the vectors of removed documents
    )
    shard = edge.EdgeShard.create(str(path), config)
    for label in labels:
        shard.update(edge.UpdateOperation.create_field_index(label, edge.PayloadSchemaType.Keyword))
    shard.flush()
    (path / "shape").write_text(" ".join([str(dimensions), *labels]))
    return shard


def _build_filter(where: Filter | None, *extra: Any) -> edge.Filter | None:
    must = [
        edge.FieldCondition(label, edge.MatchAny(list(values))) for label, values in (where or {}).items()
    ]
    return edge.Filter(must=[*must, *extra]) if must or extra else None


def serve_requests(root: Path) -> None:
    """Serve calls from standard input until it closes, which happens however the parent exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    root.mkdir(parents=True, exist_ok=True)
    shards = ShardRegistry(root)
    # The child of a killed server may still be finishing a call.
    with FileLock(root.with_suffix(".lock"), timeout=30):
        while True:
            try:
                method, arguments = pickle.load(sys.stdin.buffer)
            except EOFError, pickle.UnpicklingError:
                os._exit(0)
            reply: tuple[object, str | None]
            try:
                reply = (getattr(shards, method)(*arguments), None)
            except Exception as error:
                reply = (None, str(error))
            try:
                pickle.dump(reply, replies)
                replies.flush()
            except BrokenPipeError:
                os._exit(0)


if __name__ == "__main__":
    serve_requests(Path(sys.argv[1]))

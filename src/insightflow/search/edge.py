"""The index on Qdrant Edge, kept in a child process because its calls hold the GIL."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from insightflow.errors import Unavailable
from insightflow.search.base import Filter, Matches, Point, Vectors, split_into_slices

# A search waits for at most one batch of a write.
_BATCH_SIZE = 128


class EdgeIndex:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._write_lock = Lock()
        self._turnstile_lock = Lock()
        self._call_lock = Lock()

    def create(self, collection: str, dimensions: int, labels: Sequence[str]) -> None:
        with self._write_lock:
            self._call_child("create", collection, dimensions, list(labels))

    def list_collections(self) -> list[str]:
        return list(self._call_child("list_collections"))

    def drop(self, collection: str) -> None:
        with self._write_lock:
            self._call_child("drop", collection)

    def add(self, collection: str, points: Sequence[Point]) -> None:
        for batch in split_into_slices(len(points), _BATCH_SIZE):
            self._write_shard(collection, "add", points[batch])

    def set_vectors(self, collection: str, ids: Sequence[str], vectors: Vectors) -> None:
        for batch in split_into_slices(len(ids), _BATCH_SIZE):
            self._write_shard(collection, "set_vectors", ids[batch], vectors[batch])

    def delete(self, collection: str, where: Filter) -> None:
        while self._write_shard(collection, "delete_batch", where, _BATCH_SIZE):
            pass
        with self._write_lock:
            if self._call_child("call_shard", collection, "needs_compaction"):
                start = None
                while start := self._call_child(
                    "call_shard", collection, "compact_batch", start, _BATCH_SIZE
                ):
                    pass

    def count(self, collection: str, where: Filter | None = None, *, with_vectors: bool = False) -> int:
        return int(self._call_child("call_shard", collection, "count", where, with_vectors))

    def search(
        self, collection: str, text: str, vector: Vectors | None, *, limit: int, where: Filter | None = None
    ) -> Matches:
        matches: Matches = self._call_child("call_shard", collection, "search", text, vector, limit, where)
        return matches

    def close(self) -> None:
        with self._call_lock:
            self._closed = True
            self._stop_child()

    def _write_shard(self, collection: str, method: str, *arguments: object) -> Any:
        with self._write_lock:
            return self._call_child("write_shard", collection, method, *arguments)

    def _call_child(self, method: str, *arguments: object) -> Any:
        # Python's locks are not fair. With two, a busy writer cannot overtake a waiting search.
        with self._turnstile_lock:
            self._call_lock.acquire()
        try:
            result, error = self._send_request(pickle.dumps((method, arguments)))
        finally:
            self._call_lock.release()
        if error is not None:
            raise Unavailable(f"The search index failed: {error}")
        return result

    def _send_request(self, request: bytes) -> Any:
        if self._closed:
            raise Unavailable("The index is closed, as the server is stopping.")
        if self._child is None or self._child.poll() is not None:
            self._stop_child()
            command = [sys.executable, "-P", "-m", "insightflow.search.shards", str(self._directory)]
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._child.stdin and self._child.stdout
        try:
            self._child.stdin.write(request)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._stop_child()
            raise Unavailable("The index's process ended unexpectedly. Try again to restart it.") from error

    def _stop_child(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(OSError), child:
                pass  # leaving the block closes its pipes and waits for it

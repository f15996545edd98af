"""The index: named collections of points, searched by keyword (BM25) and by dense vector.

It stores ids, weights, vectors and labels, but no text. The store is the source of truth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# The names of a point's two vectors in Qdrant.
DENSE = "dense"
KEYWORDS = "keywords"

# A point matches if each named label has one of the listed values. An empty list matches nothing.
Filter = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Point:
    id: str  # a UUID, with hyphens
    text: str  # what keyword search matches
    labels: Mapping[str, str] = field(default_factory=dict)
    vector: Vectors | None = None  # or later, by `set_vectors`


@dataclass(frozen=True)
class Matches:
    """The two rankings of one search, as scores by point id, best first."""

    keyword: dict[str, float]
    dense: dict[str, float]  # cosines, of the nearest points and of every keyword match that has a vector


class Index(Protocol):
    """Thread-safe. Every write is idempotent, and durable once it returns."""

    def create(self, collection: str, dimensions: int, labels: Sequence[str]) -> None:
        """Create `collection` unless it exists. Its name may contain letters, digits, `-` and `_`."""

    def list_collections(self) -> list[str]: ...

    def drop(self, collection: str) -> None: ...

    def add(self, collection: str, points: Sequence[Point]) -> None:
        """Add any number of points, replacing those with the same ids."""

    def set_vectors(self, collection: str, ids: Sequence[str], vectors: Vectors) -> None:
        """Set one row of `vectors` on each of `ids`. Deleted points are skipped."""

    def delete(self, collection: str, where: Filter) -> None: ...

    def count(self, collection: str, where: Filter | None = None, *, with_vectors: bool = False) -> int: ...

    def search(
        self, collection: str, text: str, vector: Vectors | None, *, limit: int, where: Filter | None = None
    ) -> Matches:
        """The best `limit` points by keyword and by vector, among those that match `where`."""

    def close(self) -> None: ...


def split_into_slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]

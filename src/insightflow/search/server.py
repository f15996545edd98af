"""The index on a Qdrant server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse
from qdrant_edge import SparseVector

from insightflow.errors import Unavailable
from insightflow.search.base import DENSE, KEYWORDS, Filter, Matches, Point, Vectors, split_into_slices
from insightflow.search.keywords import encode_query, encode_text

# The server may hold other programs' collections, which must never be listed or dropped.
_PREFIX = "insightflow-"
_BATCH_SIZE = 256


class ServerIndex:
    def __init__(self, client: QdrantClient) -> None:
        self._client = client

    def create(self, collection: str, dimensions: int, labels: Sequence[str]) -> None:
        name = _PREFIX + collection
        with _translate_errors():
            if not self._client.collection_exists(name):
                try:
                    self._client.create_collection(
                        name,
                        {DENSE: models.VectorParams(size=dimensions, distance=models.Distance.COSINE)},
                        {KEYWORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                    )
                except UnexpectedResponse:
                    if not self._client.collection_exists(name):  # otherwise another process created it
                        raise
            for label in labels:
                self._client.create_payload_index(name, label, models.PayloadSchemaType.KEYWORD)

    def list_collections(self) -> list[str]:
        with _translate_errors():
            names = [collection.name for collection in self._client.get_collections().collections]
        return sorted(name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX))

    def drop(self, collection: str) -> None:
        with _translate_errors():
            self._client.delete_collection(_PREFIX + collection)

    def add(self, collection: str, points: Sequence[Point]) -> None:
        def build_point(point: Point) -> models.PointStruct:
            dense = {} if point.vector is None else {DENSE: point.vector.tolist()}
            vectors = {KEYWORDS: _convert_sparse_vector(encode_text(point.text)), **dense}
            return models.PointStruct(id=point.id, vector=vectors, payload=dict(point.labels))

        with _translate_errors():
            for batch in split_into_slices(len(points), _BATCH_SIZE):
                self._client.upsert(_PREFIX + collection, [build_point(point) for point in points[batch]])

    def set_vectors(self, collection: str, ids: Sequence[str], vectors: Vectors) -> None:
        name = _PREFIX + collection
        with _translate_errors():
            for batch in split_into_slices(len(ids), _BATCH_SIZE):
                existing_ids = {str(point.id) for point in self._client.retrieve(name, ids[batch], False)}
                updates = [
                    models.PointVectors(id=id, vector={DENSE: vector.tolist()})
                    for id, vector in zip(ids[batch], vectors[batch], strict=True)
                    if id in existing_ids
                ]
                if updates:
                    self._client.update_vectors(name, updates)

    def delete(self, collection: str, where: Filter) -> None:
        with _translate_errors():
            self._client.delete(_PREFIX + collection, _build_filter(where))

    def count(self, collection: str, where: Filter | None = None, *, with_vectors: bool = False) -> int:
        extra = [models.HasVectorCondition(has_vector=DENSE)] if with_vectors else []
        with _translate_errors():
            return self._client.count(_PREFIX + collection, _build_filter(where, *extra)).count

    def search(
        self, collection: str, text: str, vector: Vectors | None, *, limit: int, where: Filter | None = None
    ) -> Matches:
        def query_nearest(
            query: list[float] | models.SparseVector, using: str, point_filter: models.Filter
        ) -> dict[str, float]:
            with _translate_errors():
                response = self._client.query_points(
                    _PREFIX + collection,
                    query,
                    using,
                    query_filter=point_filter,
                    limit=limit,
                    with_payload=False,
                )
            return {str(point.id): point.score for point in response.points}

        keyword = query_nearest(_convert_sparse_vector(encode_query(text)), KEYWORDS, _build_filter(where))
        if vector is None:
            return Matches(keyword, {})
        dense = query_nearest(vector.tolist(), DENSE, _build_filter(where))
        if keyword_only_ids := keyword.keys() - dense.keys():
            dense |= query_nearest(
                vector.tolist(),
                DENSE,
                _build_filter(None, models.HasIdCondition(has_id=list(keyword_only_ids))),
            )
        return Matches(keyword, dense)

    def close(self) -> None:
        self._client.close()


def _convert_sparse_vector(weights: SparseVector) -> models.SparseVector:
    return models.SparseVector(indices=weights.indices, values=weights.values)


def _build_filter(where: Filter | None, *extra: models.Condition) -> models.Filter:
    must = [
        models.FieldCondition(key=label, match=models.MatchAny(any=list(values)))
        for label, values in (where or {}).items()
    ]
    return models.Filter(must=[*must, *extra])


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except ResponseHandlingException as error:
        raise Unavailable(
            f"Cannot reach the Qdrant server ({error.source}). Start it, or check INSIGHTFLOW_QDRANT_URL."
        ) from error
    except UnexpectedResponse as error:
        hint = " Check INSIGHTFLOW_QDRANT_API_KEY." if error.status_code in (401, 403) else ""
        detail = error.content.decode(errors="replace")[:200]
        raise Unavailable(f"The Qdrant server answered {error.status_code}: {detail}.{hint}") from error

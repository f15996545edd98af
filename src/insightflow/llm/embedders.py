"""The embedder interface, and the embedders that call a server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import batched

import numpy as np
from numpy.typing import ArrayLike, NDArray

from insightflow.errors import ModelUnavailable
from insightflow.llm.ollama import KEEP_ALIVE, InstalledModel
from insightflow.llm.tokens import estimate_tokens
from insightflow.llm.transport import Transport

Vectors = NDArray[np.float32]

# Model families that were trained with a query prefix and a passage prefix, and need them.
_PREFIXES = {"nomic-embed-text": ("search_query: ", "search_document: "), "e5-": ("query: ", "passage: ")}
_SERVER_WINDOW = 480  # under the 512 that most embedding servers take, since counts are estimates


class Embedder(ABC):
    batch_size = 32

    def __init__(self, name: str, window: int) -> None:
        self.name = name  # identifies the weights: vectors of different names are never compared
        self.window = window  # the maximum input length in tokens
        self._query_prefix, self._passage_prefix = next(
            (pair for family, pair in _PREFIXES.items() if family in name.lower()), ("", "")
        )

    @cached_property
    def dimensions(self) -> int:
        return len(self.embed_query("dimensions"))

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._embed_texts([text], self._query_prefix)[0]
        return vector

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        return self._embed_texts(texts, self._passage_prefix)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _compute_vectors(self, texts: list[str]) -> ArrayLike: ...

    def _embed_texts(self, texts: Sequence[str], prefix: str) -> Vectors:
        """A text longer than `window` gets the mean of its parts' vectors, so that none of it is dropped."""
        parts = [(row, part) for row, text in enumerate(texts) for part in self._split_text(text)]
        parts.sort(key=lambda item: len(item[1]))  # a batch is padded to its longest text
        batches = batched(parts, self.batch_size, strict=False)
        vectors = np.concatenate(
            [self._embed_batch([prefix + part for _, part in batch]) for batch in batches]
        )
        sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
        np.add.at(sums, [row for row, _ in parts], vectors)
        return _normalize_vectors(sums)

    def _embed_batch(self, texts: list[str]) -> Vectors:
        vectors = np.asarray(self._compute_vectors(texts), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ModelUnavailable(f"{self.name} did not give one vector for each of {len(texts)} texts.")
        return _normalize_vectors(vectors)

    def _split_text(self, text: str) -> list[str]:
        if len(text) * 4 <= self.window or self.count_tokens(text) <= self.window:
            return [text or " "]  # servers refuse an empty input
        middle = len(text) // 2
        split_offset = text.rfind(" ", middle // 2, middle + 1)
        split_offset = split_offset if split_offset > 0 else middle
        return self._split_text(text[:split_offset]) + self._split_text(text[split_offset:])


def _normalize_vectors(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return unit


class OpenAIEmbedder(Embedder):
    def __init__(self, name: str, model: str, transport: Transport) -> None:
        super().__init__(name, _SERVER_WINDOW)
        self._model, self._transport = model, transport

    def close(self) -> None:
        self._transport.close()

    def _compute_vectors(self, texts: list[str]) -> ArrayLike:
        reply = self._transport.request_json("embeddings", {"model": self._model, "input": texts})
        with self._transport.translate_errors():
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            return np.array([row["embedding"] for row in rows], np.float32)


class OllamaEmbedder(Embedder):
    def __init__(self, model: InstalledModel, transport: Transport) -> None:
        super().__init__(model.name, min(_SERVER_WINDOW, (model.window or 512) * 15 // 16))
        self._tag, self._transport = model.tag, transport

    def close(self) -> None:
        self._transport.close()

    def _compute_vectors(self, texts: list[str]) -> ArrayLike:
        body = {"model": self._tag, "input": texts, "truncate": False, "keep_alive": KEEP_ALIVE}
        reply = self._transport.request_json("api/embed", body)
        with self._transport.translate_errors():
            return np.array(reply["embeddings"], np.float32)

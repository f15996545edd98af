"""An ONNX embedding model, run in this process by FastEmbed."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from fastembed.text.custom_text_embedding import CustomTextEmbedding
from numpy.typing import ArrayLike
from tokenizers import Tokenizer

from insightflow.errors import Unavailable
from insightflow.llm.embedders import Embedder
from insightflow.llm.local import hardware
from insightflow.llm.local.files import POOLING

_MAX_TOKENS = 512  # attention cost is quadratic, and one vector represents a longer text poorly
_MINILM_MAX_TOKENS = 256  # its training length, though its files say 512


class LocalEmbedder(Embedder):
    batch_size = 4  # on a CPU, padding costs more than a larger batch saves

    def __init__(self, label: str, directory: Path, file: str) -> None:
        with (directory / file).open("rb") as weights:
            name = f"{label}@{hashlib.file_digest(weights, 'sha256').hexdigest()[:12]}"
        try:
            self._model = _load_model(name, directory, file)
            tokenizer = Tokenizer.from_file(directory / "tokenizer.json")
            limit = json.loads((directory / "tokenizer_config.json").read_bytes()).get("model_max_length")
        except Exception as error:  # ONNX Runtime's and the tokenizer's errors share no other base
            raise Unavailable(
                f"Cannot load {directory / file}: {error}. Download the model again."
            ) from error
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        super().__init__(
            name, min(limit or _MAX_TOKENS, _MINILM_MAX_TOKENS if "minilm" in name.lower() else _MAX_TOKENS)
        )
        self.window -= len(self._tokenizer.encode(self._passage_prefix).ids)  # includes the special tokens

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def close(self) -> None:
        """There are no resources to release."""

    def _compute_vectors(self, texts: list[str]) -> ArrayLike:
        return list(self._model.embed(texts, batch_size=len(texts)))


class _NonSpinningEmbedding(CustomTextEmbedding):
    """By default the runtime spin-waits after each query, on a core that the reranker needs."""

    @classmethod
    def add_extra_session_options(cls, session_options: Any, extra_options: dict[str, Any]) -> None:
        session_options.add_session_config_entry("session.force_spinning_stop", "1")


def _load_model(name: str, directory: Path, file: str) -> CustomTextEmbedding:
    pooling = directory / POOLING
    first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
    key = f"{name}/{file}"
    with suppress(ValueError):  # already registered by another home in this process
        TextEmbedding.add_custom_model(
            key,
            pooling=PoolingType.CLS if first_token else PoolingType.MEAN,
            normalization=False,
            sources=ModelSource(hf=name),
            dim=0,
            model_file=file,
        )
    return _NonSpinningEmbedding(
        key,
        cache_dir=str(directory),
        specific_model_path=str(directory),
        threads=hardware.count_cores(),
    )

"""A BERT cross-encoder, run by ONNX Runtime from its safetensors file."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import cached_assets_path
from tokenizers import Tokenizer, Truncation

from insightflow.db.home import write_atomically
from insightflow.errors import InvalidInput

_WINDOW = 384


class CrossEncoder:
    def __init__(self, directory: Path) -> None:
        config = json.loads((directory / "config.json").read_text(encoding="utf-8"))
        if config.get("architectures") != ["BertForSequenceClassification"]:
            raise InvalidInput(
                f"The reranker in {directory} is not a BERT cross-encoder. "
                "Set INSIGHTFLOW_RERANKER to one that is, or to `off`."
            )
        tokenizer = Tokenizer.from_file(directory / "tokenizer.json")
        tokenizer.truncation, tokenizer.padding = Truncation(_WINDOW), None
        self._tokenizer = tokenizer.compile()
        weights = directory / "model.safetensors"
        try:
            graph: Path | bytes = _get_cached_graph(weights, config)
        except OSError:  # the cache is full or read-only
            graph = _build_graph(weights, config)
        options = onnxruntime.SessionOptions()
        # One pair is too small to parallelize; callers use a thread per core.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each length
        # The graph is already fused where that helps.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def score_pair(self, question: str, text: str) -> float:
        """One pair at a time: nothing is padded, and no score depends on what else was in a batch."""
        pair = self._tokenizer.encode((question, text))
        inputs = {"tokens": np.array([pair.ids], np.int32), "segments": np.array([pair.type_ids], np.int32)}
        return float(self._session.run(None, inputs)[0].flat[0])


def _get_cached_graph(weights: Path, config: dict[str, Any]) -> Path:
    """Cached beside the hub's files: building the graph takes a second, and memory that is not freed."""
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(config).encode() + Path(__file__).with_name("bert_graph.py").read_bytes())
    path = cached_assets_path("insightflow", "rerankers") / f"{digest.hexdigest()[:24]}.onnx"
    if not path.exists():
        write_atomically(path, _build_graph(weights, config))
    return path


def _build_graph(weights: Path, config: dict[str, Any]) -> bytes:
    from safetensors.numpy import load_file

    from insightflow.llm.reranking.bert_graph import BertGraphBuilder

    graph = BertGraphBuilder(load_file(weights), config["layer_norm_eps"])
    return graph.build_graph(config["num_hidden_layers"], config["num_attention_heads"])

"""How a Llama, SmolLM3 or Qwen3 checkpoint is described to llama.cpp."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from insightflow.errors import InvalidInput

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}

# llama.cpp's name for each pre-tokenizer, by its pattern for digits.
_PRE_TOKENIZERS = {'"Digits"': "smollm", r"|\\p{N}{1,3}|": "llama-bpe", r"|\\p{N}|": "qwen2"}


class Architecture:
    def __init__(self, directory: Path, label: str) -> None:
        self._directory, self._label = directory, label
        self._config = config = json.loads((directory / "config.json").read_bytes())
        self.name: str = config.get("model_type")
        if self.name not in _ARCHITECTURES:
            raise self._build_unsupported_error(
                f"its architecture is {self.name}, not Llama, SmolLM3 or Qwen3"
            )
        self.layers: int = config["num_hidden_layers"]
        self._heads = config["num_attention_heads"]
        self._head_size = config.get("head_dim") or config["hidden_size"] // self._heads
        self._rope: dict[str, Any] = config.get("rope_parameters") or config.get("rope_scaling") or {}
        self._rope_kind = self._rope.get("rope_type") or self._rope.get("type") or "default"
        if self._rope_kind not in ("default", "llama3"):
            raise self._build_unsupported_error(f"it scales positions by {self._rope_kind}")
        self._theta = self._rope.get("rope_theta") or config.get("rope_theta", 10000)
        self._names = gguf.get_tensor_name_map(_ARCHITECTURES[self.name], self.layers)

    def get_tensor_name(self, key: str) -> str | None:
        """None for a tensor that llama.cpp computes itself."""
        if key.endswith("rotary_emb.inv_freq"):
            return None
        if name := self._names.get_name(key, try_suffixes=(".weight", ".bias")):
            return name
        raise self._build_unsupported_error(f"it has an unknown tensor, {key}")

    def permute_rows(self, name: str, packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Permute Q and K rows: except for Qwen3, llama.cpp's RoPE rotates adjacent rows of a head."""
        if self.name == "qwen3" or name.split(".")[-2] not in ("attn_q", "attn_k"):
            return packed
        row_bytes = packed.shape[1] if name.endswith(".weight") else 4
        return packed.reshape(-1, 2, self._head_size // 2, row_bytes).swapaxes(1, 2).reshape(packed.shape)

    def compute_derived_tensors(self) -> dict[str, NDArray[np.float32]]:
        if self._rope_kind != "llama3":
            return {}
        rope, size = self._rope, self._head_size
        turns = rope["original_max_position_embeddings"] / (
            2 * np.pi * self._theta ** (np.arange(0, size, 2) / size)
        )
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        ramp = np.clip((turns - low) / (high - low), 0, 1)
        return {"rope_freqs.weight": (1 / ((1 - ramp) / rope["factor"] + ramp)).astype(np.float32)}

    def write_metadata(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_name(self._label)
        writer.add_block_count(self.layers)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(config.get("num_key_value_heads", self._heads))
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)
        writer.add_rope_dimension_count(self._head_size)
        writer.add_rope_freq_base(self._theta)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        self._write_vocabulary(writer)

    def _write_vocabulary(self, writer: gguf.GGUFWriter) -> None:
        tokenizer = json.loads((self._directory / "tokenizer.json").read_bytes())
        pre_tokenizer_json = json.dumps(tokenizer.get("pre_tokenizer"))
        pre_tokenizer = next(
            (name for mark, name in _PRE_TOKENIZERS.items() if mark in pre_tokenizer_json), None
        )
        if pre_tokenizer is None or '"ByteLevel"' not in pre_tokenizer_json:
            raise self._build_unsupported_error("its tokenizer is not that of SmolLM, Llama 3 or Qwen")
        special = gguf.SpecialVocab(self._directory, load_merges=True)
        if not special.chat_template:
            raise InvalidInput(
                f"{self._label} has no chat template. Use the model's instruction-tuned build."
            )

        tokens = [(f"[PAD{n}]", gguf.TokenType.UNUSED) for n in range(self._config["vocab_size"])]
        for text, n in tokenizer["model"]["vocab"].items():
            tokens[n] = text, gguf.TokenType.NORMAL
        for added in tokenizer["added_tokens"]:
            control = added["special"] or added["content"].startswith("<|")
            tokens[added["id"]] = (
                added["content"],
                gguf.TokenType.CONTROL if control else gguf.TokenType.USER_DEFINED,
            )
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(pre_tokenizer)
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        special.add_to_gguf(writer, quiet=True)

    def _build_unsupported_error(self, reason: str) -> InvalidInput:
        return InvalidInput(f"Cannot convert {self._label}: {reason}. Use a GGUF file of it, or Ollama.")

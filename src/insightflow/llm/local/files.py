"""Resolves `hf:ORG/REPO` or a path to a model's files."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from insightflow.errors import InvalidInput
from insightflow.llm.local import engine, hub
from insightflow.llm.local.convert import convert_checkpoint
from insightflow.llm.progress import ProgressCallback
from insightflow.llm.targets import Target

_QUANTIZATIONS = ("Q4_K_M", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")  # best for a CPU first
_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.\w+)")
_REQUIRED_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_OPTIONAL_FILES = ("generation_config.json", "special_tokens_map.json", "chat_template.jinja")
_ONNX = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
POOLING = "1_Pooling/config.json"


def fetch_chat_file(target: Target, report: ProgressCallback) -> Path:
    """A GGUF file, downloaded and converted if need be."""
    if target.provider == "path" and Path(target.name).is_file():
        with Path(target.name).open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InvalidInput(f"{target} is not a GGUF file. For safetensors, name their directory.")
        return Path(target.name)
    quantization = target.name.partition(":")[2] if target.provider == "hf" else ""
    directory, names = _fetch_files(
        target, lambda names: _select_chat_files(target, names, quantization), report
    )
    if names[-1].endswith(".gguf"):
        return directory / names[0]
    return convert_checkpoint(directory, names, Path(target.name).name, report)


def fetch_embedding_file(target: Target, report: ProgressCallback) -> tuple[Path, str]:
    """A directory, and the relative path of the ONNX file in it."""
    directory, names = _fetch_files(target, lambda names: _select_embedding_files(target, names), report)
    return directory, names[-1]


def _fetch_files(
    target: Target, select_files: Callable[[list[str]], list[str]], report: ProgressCallback
) -> tuple[Path, list[str]]:
    if target.provider == "path":
        return Path(target.name), select_files(_list_files(Path(target.name)))
    repo = target.name.partition(":")[0]
    # Weights are downloaded last, so a cache that has them is complete and needs no request.
    if directory := hub.get_cached_directory(repo):
        with suppress(InvalidInput):
            return directory, select_files(_list_files(directory))
    directory = hub.download_files(repo, select_files, report)
    return directory, select_files(_list_files(directory))


def _list_files(directory: Path) -> list[str]:
    paths = (*directory.glob("*"), *directory.glob("*/*"))
    return [path.relative_to(directory).as_posix() for path in paths if path.is_file()]


def _select_chat_files(target: Target, names: list[str], quantization: str) -> list[str]:
    names = sorted(names)
    ggufs = [name for name in names if name.endswith(".gguf") and "mmproj" not in name]
    for label in [quantization] if quantization else [*_QUANTIZATIONS, ""]:
        if matching := [name for name in ggufs if label.lower() in name.lower()]:
            return _select_shards(target, matching[0], names)
    if quantization:
        raise InvalidInput(f"{target} has no GGUF file with {quantization} in its name.")
    weights = [name for name in names if re.fullmatch(r"model[^/]*\.safetensors", name)]
    if not weights:
        raise InvalidInput(f"{target} has neither a GGUF file nor safetensors weights.")
    engine.load_quantizer()  # the Windows build has none: fail before the download, not after it
    return _select_config_files(target, names, _OPTIONAL_FILES) + _select_shards(target, weights[0], names)


def _select_embedding_files(target: Target, names: list[str]) -> list[str]:
    model = next((name for name in _ONNX if name in names), None)
    if model is None:
        raise InvalidInput(f"{target} has no onnx/model.onnx. Name an ONNX build of the embedding model.")
    return [
        *_select_config_files(target, names, ("special_tokens_map.json", POOLING, f"{model}_data")),
        model,
    ]


def _select_config_files(target: Target, names: list[str], optional: tuple[str, ...]) -> list[str]:
    return _require_files(target, list(_REQUIRED_FILES), names) + [name for name in optional if name in names]


def _select_shards(target: Target, first: str, names: list[str]) -> list[str]:
    if not (shard := _SHARD.fullmatch(first)):
        return [first]
    stem, total, suffix = shard.groups()
    return _require_files(target, [f"{stem}-{n + 1:05}-of-{total}{suffix}" for n in range(int(total))], names)


def _require_files(target: Target, needed: list[str], names: list[str]) -> list[str]:
    if missing := [name for name in needed if name not in names]:
        raise InvalidInput(f"{target} lacks {', '.join(missing)}.")
    return needed

"""Safetensors to a quantized GGUF file, a tensor at a time and without PyTorch."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from filelock import FileLock, Timeout
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray

from insightflow.errors import InvalidInput, Unavailable
from insightflow.llm.local import engine, hardware
from insightflow.llm.local.architecture import Architecture
from insightflow.llm.progress import ProgressCallback
from insightflow.schemas.models import Progress

_SOURCE_TYPES = {"BF16": Kind.BF16, "F16": Kind.F16, "F32": Kind.F32}
_ROWS_PER_BATCH = 256


@dataclass(frozen=True)
class _Tensor:
    name: str
    source: LocalTensor
    kind: Kind


def convert_checkpoint(directory: Path, names: list[str], label: str, report: ProgressCallback) -> Path:
    """The model's GGUF file. It is created once, beside the hub's cache, and shared by every home."""
    files = [
        (path.resolve().name, path.stat().st_size, path.stat().st_mtime)
        for path in map(directory.joinpath, names)
    ]
    fingerprint = hashlib.sha256(repr(files).encode()).hexdigest()[:8]
    path = cached_assets_path("insightflow", "converted") / f"{label}-{fingerprint}-Q4_K_M.gguf"
    lock = FileLock(path.with_suffix(".lock"))
    while not path.exists():
        with suppress(Timeout), lock.acquire(timeout=1):
            if not path.exists():
                _write_atomically(directory, names, label, path, report)
            break
        report(Progress(step=f"Waiting for another process to convert {label}"))
    return path


def _write_atomically(
    directory: Path, names: list[str], label: str, path: Path, report: ProgressCallback
) -> None:
    part = path.with_suffix(".part")  # a fixed name, so a retry overwrites what a crash left
    try:
        _write_gguf(
            directory,
            [directory / name for name in names if name.endswith(".safetensors")],
            label,
            part,
            report,
        )
        with part.open("rb+") as file:
            os.fsync(file.fileno())
        part.replace(path)
    except OSError as error:
        raise Unavailable(
            f"Cannot convert {label} into {path.parent}: {error}. Check the free space."
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise InvalidInput(
            f"Cannot convert {label}: its files are damaged or incomplete ({error}). Download it again."
        ) from error
    finally:
        part.unlink(missing_ok=True)


def _write_gguf(
    directory: Path, shards: list[Path], label: str, path: Path, report: ProgressCallback
) -> None:
    model = Architecture(directory, label)
    sources = {
        name: tensor
        for shard in shards
        for key, tensor in SafetensorsLocal(shard).tensors.items()
        if (name := model.get_tensor_name(key))
    }
    output = "output.weight" if "output.weight" in sources else "token_embd.weight"
    tensors = [
        _Tensor(name, source, _choose_quantization(name, source.shape, output, model.layers))
        for name, source in sources.items()
    ]
    if unknown := {tensor.source.dtype for tensor in tensors} - set(_SOURCE_TYPES):
        raise InvalidInput(f"{label} is already quantized ({', '.join(unknown)}). Use a GGUF file of it.")

    writer = gguf.GGUFWriter(path, model.name)
    try:
        model.write_metadata(writer)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        for tensor in tensors:
            shape = gguf.quant_shape_to_byte_shape(tensor.source.shape, tensor.kind)
            writer.add_tensor_info(tensor.name, shape, np.dtype(np.uint8), int(np.prod(shape)), tensor.kind)
        derived = model.compute_derived_tensors()
        for name, values in derived.items():
            writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        done, total = 0, sum(tensor.source.data_range.size for tensor in tensors)
        with ThreadPoolExecutor(hardware.count_cores()) as pool:
            for tensor in tensors:
                writer.write_tensor_data(model.permute_rows(tensor.name, _quantize_tensor(tensor, pool)))
                done += tensor.source.data_range.size
                report(Progress(step=f"Converting {label}", done=done, total=total))
        for values in derived.values():
            writer.write_tensor_data(values)
    finally:
        writer.close()


def _choose_quantization(name: str, shape: tuple[int, ...], output: str, layers: int) -> Kind:
    """The Q4_K_M scheme: four bits, and six for the most sensitive tensors."""
    if len(shape) == 1:
        return Kind.F32
    if shape[-1] % 256:  # K-quants come in blocks of 256
        return Kind.F16 if shape[-1] % 32 else Kind.Q8_0
    if name.endswith(("attn_v.weight", "ffn_down.weight")):
        layer, eighth = int(name.split(".")[1]), layers // 8
        if layer < eighth or layer >= 7 * layers // 8 or (layer - eighth) % 3 == 2:
            return Kind.Q6_K
    return Kind.Q6_K if name == output else Kind.Q4_K


def _quantize_tensor(tensor: _Tensor, pool: ThreadPoolExecutor) -> NDArray[np.uint8]:
    *_, width = tensor.source.shape
    rows = int(np.prod(tensor.source.shape)) // width
    stored = np.asarray(tensor.source.mmap_bytes()).reshape(rows, -1)
    packed = np.empty(gguf.quant_shape_to_byte_shape((rows, width), tensor.kind), np.uint8)
    quantize = engine.load_quantizer()

    def quantize_rows(start: int) -> None:
        row_slice = slice(start, start + _ROWS_PER_BATCH)
        quantize(
            tensor.kind,
            gguf.dequantize(stored[row_slice], _SOURCE_TYPES[tensor.source.dtype]),
            packed[row_slice],
        )

    list(pool.map(quantize_rows, range(0, rows, _ROWS_PER_BATCH)))
    return packed

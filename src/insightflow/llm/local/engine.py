"""The llama.cpp build that comes with xllamacpp."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insightflow.errors import Unavailable
from insightflow.llm.local.hardware import Gpu


def load_engine() -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        raise Unavailable(
            f"The embedded model's engine cannot load: {error}. On Debian or Ubuntu, `apt install libgomp1`."
        ) from error
    return xllamacpp


def list_usable_gpus() -> list[Gpu]:
    devices = load_engine().get_device_info()
    return [
        Gpu(device["description"], device["memory_total"])
        for device in devices
        if "GPU" in device["type"].name
    ]


def prefers_tiled_kernels() -> bool:
    """Repacked weights bypass llama.cpp's tiled x86 kernels, which process long prompts faster.

    The tiled kernels are slower for a few tokens at a time, as when several replies are decoded together.
    """
    features = load_engine().get_system_info()
    return "AVX2 = 1" in features and "AMX_INT8 = 1" not in features


def load_quantizer() -> Callable[[int, NDArray[np.float32], NDArray[np.uint8]], None]:
    """ggml's own routine, which xllamacpp holds but does not wrap. The gguf package has no K-quants."""
    try:
        quantize = ctypes.CDLL(load_engine().xllamacpp.__file__).ggml_quantize_chunk
    except AttributeError as error:
        raise Unavailable("This build of xllamacpp cannot quantize. Use a GGUF file of the model.") from error
    floats, packed = (np.ctypeslib.ndpointer(kind, flags="C") for kind in (np.float32, np.uint8))
    quantize.argtypes = (ctypes.c_int, floats, packed, *[ctypes.c_int64] * 3, ctypes.c_void_p)
    return lambda kind, rows, into: quantize(kind, rows, into, 0, *rows.shape, None)

"""Measures the CPU, memory and GPUs that are available to a model."""

import os
import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from timeit import repeat

import numpy as np
import psutil

_CGROUP = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Gpu:
    name: str
    memory: int


@dataclass(frozen=True)
class Hardware:
    memory: int
    gpu_memory: int  # only what the model's server can use
    operations: float  # floating-point operations per second, which bound prompt processing
    bandwidth: float  # memory bytes per second, which bound decoding


def measure_hardware(gpus: list[Gpu]) -> Hardware:
    """Uses the fastest of many short runs, so that a temporary load does not lower the result."""
    small, tall = np.ones((64, 64, 64), np.float32), np.ones((65536, 1024), np.float32)
    product = np.empty_like(small)  # matrices this small are multiplied on one core
    multiply = min(repeat(lambda: np.matmul(small, small, out=product), number=1, repeat=100))
    sweep = min(repeat(lambda: tall @ tall[0], number=1, repeat=10))
    operations = count_cores() * 2 * 64**4 / multiply
    return Hardware(get_memory_bytes(), sum(gpu.memory for gpu in gpus), operations, tall.nbytes / sweep)


def count_cores() -> int:
    """Physical cores that this process may use. One thread more than that slows llama.cpp severely."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):  # no container, or no limit
        quota, period = (_CGROUP / "cpu.max").read_text().split()
        limits.append(max(1, int(quota) // int(period)))
    return min(limits)


def get_memory_bytes() -> int:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int((_CGROUP / "memory.max").read_text()))
    return total


def list_installed_gpus() -> list[Gpu]:
    """The GPUs in the machine, whether or not anything is built to use them."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return [Gpu("Apple silicon", get_memory_bytes() * 2 // 3)]
    gpus = [
        Gpu("AMD GPU", int(size.read_text()))
        for size in Path("/sys/class/drm").glob("card?/device/mem_info_vram_total")
    ]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
        for line in subprocess.check_output(
            query, text=True, timeout=10, stderr=subprocess.DEVNULL
        ).splitlines():
            name, megabytes = line.rsplit(",", 1)
            gpus.append(Gpu(name, int(megabytes) << 20))
    return gpus

"""What this CPU offers: its vector width, its cores and its memory."""

import math
import os
from pathlib import Path

import llvmlite.binding as llvm
from numba import config

_CGROUP = Path("/sys/fs/cgroup")
_LANES_BY_FEATURE = {"avx512f": 16, "avx2": 8, "avx": 8, "neon": 4}
FEATURES = (
    llvm.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
).split(",")


def _vector_unit() -> tuple[str, int]:
    """Name the widest unit that numba will compile for, and its float32 lanes."""
    units = ((name.upper(), lanes) for name, lanes in _LANES_BY_FEATURE.items() if f"+{name}" in FEATURES)
    name, lanes = next(units, ("generic", 4))
    # LLVM splits a vector that is too wide, so any machine can test any other's tile shape.
    forced = os.environ.get("PEAKWISE_VECTOR_LANES", str(lanes))
    if forced not in ("4", "8", "16"):
        raise ValueError(f"PEAKWISE_VECTOR_LANES must be 4, 8 or 16, not {forced!r}.")
    return name, int(forced)


VECTOR_UNIT, LANES = _vector_unit()
LEAF = 16  # rows that are stored together: a whole number of vectors on every CPU


def _container_limit(name: str) -> list[int]:
    """The numbers in a cgroup file; none where there is no such file or it says "max"."""
    try:
        return [int(word) for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):
        return []


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota := _container_limit("cpu.max"):
        return min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> float:
    """Bytes of memory that the machine or the container has; infinite where the system does not say."""
    physical = (
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    )
    return min([physical, *_container_limit("memory.max")])

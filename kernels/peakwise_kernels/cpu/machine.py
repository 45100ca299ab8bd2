"""The vectors that this CPU offers."""

import os

import llvmlite.binding as llvm
from numba import config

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

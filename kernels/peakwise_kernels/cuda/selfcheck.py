"""Runs each family of kernels on a tiny case with known answers before its first use on a device."""

import numpy as np

from ..backend import DeviceError
from ..residence import move
from . import checks
from .backend import CudaBackend
from .catalog import Unit
from .categories import checks as categories
from .centers import checks as centers
from .covers import checks as covers
from .fields import checks as fields
from .gpu import Gpu
from .launcher import Launcher
from .linking import checks as linking
from .lists import checks as lists
from .memberships import checks as memberships

_CHECKS = {
    family: check
    for part in (checks, categories, centers, covers, fields, linking, lists, memberships)
    for family, check in part.CHECKS.items()
}


def verify(gpu: Gpu, unit: Unit) -> None:
    """Raise DeviceError unless this unit compiles, runs and is right. The verdict is remembered."""
    if unit not in gpu.verdicts:
        with gpu.activate():
            gpu.verdicts[unit] = _find_fault(gpu, unit)
    if fault := gpu.verdicts[unit]:
        raise DeviceError(
            f"The {unit.dtype} kernels of {unit.family}.cu failed their self-check on {gpu.name} "
            f"({gpu.model}): {fault}"
        )


def _find_fault(gpu: Gpu, unit: Unit) -> str | None:
    backend = CudaBackend(Launcher(gpu, None, unit.tiling), None)
    try:
        for name, found, expected in _CHECKS[unit.family](backend, unit):
            if not np.allclose(move(found, None), expected, rtol=1e-5, atol=0):
                return f"{name} gave a wrong answer."
    except MemoryError:
        raise  # says nothing about the kernels
    except Exception as error:  # compiling and launching fail in many ways
        return f"{type(error).__name__}: {error}"
    return None

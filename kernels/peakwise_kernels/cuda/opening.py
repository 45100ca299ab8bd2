"""Opens a GPU's backend, with the self-check in its place."""

from collections.abc import Collection

from ..backend import DeviceError, Progress
from ..metric import Metric
from .backend import CudaBackend
from .catalog import PART_OF, units
from .filter import FILTERED_COLUMNS
from .gpu import count_gpus, find_gpu
from .launcher import Launcher
from .selfcheck import verify


def open_gpu(number: int | None, progress: Progress | None = None) -> CudaBackend:
    """Each family of kernels is checked when it is first launched."""
    return CudaBackend(Launcher(find_gpu(number), verify), progress)


def verify_ahead(
    backend: CudaBackend, n_columns: int, metric: Metric, has_centers: bool, parts: Collection[str] | None
) -> None:
    """Check now all that a job can launch, while there is still time to turn to the CPU.

    That is both types of point, since preparing rows for a metric can widen them.
    """
    gpu = backend.launch.gpu
    is_filtered = metric.sums_squares and n_columns in FILTERED_COLUMNS
    is_needed = {
        "filter": is_filtered,
        "linkage": not has_centers,
        "partners": not has_centers,
        "filtered_partners": is_filtered and not has_centers,
        # An approximate search finds its cells by k-means.
        "cells": metric.sums_squares and not has_centers,
        "centers": metric.sums_squares,
        "filtered_centers": is_filtered,
    }
    if parts is not None:
        is_needed |= {family: False for family, part in PART_OF.items() if part not in parts}
    for unit in units(gpu.capability):
        if not is_needed.get(unit.family, True):
            continue
        verify(gpu, unit)
        if unit.family in ("searches", "filter", "cells", "partners", "filtered_partners"):
            verify(gpu, unit._replace(metric=metric.name))


def describe_gpus() -> dict[str, str]:
    try:
        return {f"cuda:{number}": _describe(number) for number in range(count_gpus())}
    except DeviceError as error:
        return {"cuda": f"not available: {error}"}


def _describe(number: int) -> str:
    try:
        gpu = find_gpu(number)
    except DeviceError as error:
        return f"not available: {error}"
    return (
        f"{gpu.model}, compute capability {gpu.capability / 10}, "
        f"{gpu.free_memory() / 1e9:.1f} of {gpu.total_memory / 1e9:.1f} GB free"
    )

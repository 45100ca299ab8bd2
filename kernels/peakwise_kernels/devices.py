"""Chooses a backend. A backend's libraries are imported only when it is asked for."""

import re
import warnings
from collections.abc import Collection

from .backend import Array, Backend, DeviceError, Progress
from .metric import EUCLIDEAN, Metric
from .residence import gpu_of

_DEVICE = re.compile(r"auto|cpu|cuda(:\d+)?")
# Starting CUDA takes a second or more, which only this many rows, or distance terms in many columns, repay.
_GPU_ROWS, _GPU_TERMS, _FEW_COLUMNS = 1_000_000, 10**11, 8
# Roughly what a fit takes on a GPU: copies of the points, and bytes per row.
_COPIES, _BYTES_PER_ROW = 6, 600


def select_backend(
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress | None = None,
    X: Array | None = None,
    metric: Metric = EUCLIDEAN,
    n_centers: int | None = None,
    parts: Collection[str] | None = None,
) -> Backend:
    """`n_jobs` counts CPU threads: None or -1 is every core this process may use, -2 all but one.

    `X` holds the job's points. Their GPU is the one that "cuda" and "auto" mean; for points on the host,
    "auto" takes a GPU if its kernels for `metric` work and the job is large, yet fits. A job on a Partition
    gives `n_centers`: about how many it measures each row against, in all its rounds together.
    `parts` are those of the backend that the job uses, such as "linking": "auto" checks no others ahead.
    """
    if not isinstance(device, str) or not _DEVICE.fullmatch(device):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if progress is not None and not callable(progress):
        raise ValueError(f"progress must be None or a function of (stage, done, total), not {progress!r}.")
    if device.startswith("cuda"):
        from .cuda.opening import open_gpu

        try:
            return open_gpu(gpu_of(X) if device == "cuda" else int(device.removeprefix("cuda:")), progress)
        except DeviceError as error:
            raise DeviceError(f"Cannot use device {device!r}. {error}") from error
    if (
        device == "auto"
        and X is not None
        and (backend := _gpu_that_gains(X, metric, n_centers, parts, progress))
    ):
        return backend
    from .cpu.backend import CpuBackend

    return CpuBackend(n_jobs, progress)


def backend_at(home: int | None) -> Backend:
    """The backend of that GPU or, for None, of the host."""
    return select_backend("cpu" if home is None else f"cuda:{home}")


def _gpu_that_gains(
    X: Array, metric: Metric, n_centers: int | None, parts: Collection[str] | None, progress: Progress | None
) -> Backend | None:
    (n_rows, n_columns), home = X.shape, gpu_of(X)
    if n_centers:
        is_large = n_centers * X.size >= _GPU_TERMS
    else:
        is_large = n_rows >= _GPU_ROWS or (n_columns > _FEW_COLUMNS and n_rows * X.size >= _GPU_TERMS)
    if home is None and not is_large:
        return None
    from .cuda.opening import open_gpu, verify_ahead

    try:
        backend = open_gpu(home, progress)
    except DeviceError:
        return None
    if home is None and _COPIES * X.nbytes + _BYTES_PER_ROW * n_rows > backend.launch.gpu.free_memory():
        return None
    try:
        verify_ahead(backend, n_columns, metric, bool(n_centers), parts)
    except DeviceError as error:
        warnings.warn(f"{error} Using the CPU instead.", RuntimeWarning, stacklevel=3)
        return None
    return backend


def describe_devices() -> dict[str, str]:
    """Each device's name, with a line about it."""
    from .cpu.limits import usable_cores
    from .cpu.machine import LANES, VECTOR_UNIT
    from .cuda.opening import describe_gpus

    return {
        "cpu": f"{VECTOR_UNIT}, {32 * LANES}-bit vectors ({LANES} float32 lanes), {usable_cores()} threads",
        **describe_gpus(),
    }

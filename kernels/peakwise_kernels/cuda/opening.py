"""Opens a GPU's backend, with the self-check in its place."""

from ..backend import Array, DeviceError, Progress
from .backend import CudaBackend
from .catalog import FAMILIES, units
from .filter import FILTERED_COLUMNS
from .gpu import count_gpus, find_gpu
from .launcher import Launcher
from .selfcheck import verify


def open_gpu(number: int | None, progress: Progress | None = None) -> CudaBackend:
    """Each family of kernels is checked when it is first launched."""
    return CudaBackend(Launcher(find_gpu(number), verify), progress)


def verify_ahead(backend: CudaBackend, X: Array) -> None:
    """Check now all that work on X can launch, while there is still time to turn to the CPU."""
    gpu = backend.launch.gpu
    for unit in units(gpu.capability):
        has_type = unit.dtype == X.dtype or len(FAMILIES[unit.family].dtypes) == 1
        if has_type and (unit.family != "filter" or X.shape[1] in FILTERED_COLUMNS):
            verify(gpu, unit)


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

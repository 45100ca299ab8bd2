"""One GPU: finding it, its memory, and launching kernels on it. The only module that imports CuPy."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..backend import DeviceError
from ..budget import budget
from .catalog import OPTIONS, Unit

SCRATCH_VARIABLE = "PEAKWISE_GPU_SCRATCH_BYTES"
_PROBE = 'extern "C" __global__ void probe(int* answer) { *answer = 42; }'
_started_by: dict[Any, int] = {}  # the process in which CuPy first reached the driver


def import_cupy() -> Any:
    if importlib.util.find_spec("cupy"):
        # Importing CuPy takes long, and is no use without the driver.
        try:
            ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        except OSError as error:
            raise DeviceError(f"NVIDIA's CUDA driver cannot be loaded ({error}).") from error
    import cupy

    return cupy


class Gpu:
    """What all backends on one device share."""

    def __init__(self, cupy: Any, number: int) -> None:
        self.cupy, self.number, self.name = cupy, number, f"cuda:{number}"
        properties = cupy.cuda.runtime.getDeviceProperties(number)
        self.model: str = properties["name"].decode()
        self.capability: int = 10 * properties["major"] + properties["minor"]
        self.n_multiprocessors: int = properties["multiProcessorCount"]
        self.total_memory: int = properties["totalGlobalMem"]
        self.verdicts: dict[Unit, str | None] = {}  # of the self-check: what was wrong, if anything
        self._modules: dict[Unit, Any] = {}

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        _refuse_after_fork(self.cupy)
        with self.cupy.cuda.Device(self.number):
            try:
                yield
            except self.cupy.cuda.memory.OutOfMemoryError as error:
                # The traceback would keep every array of the failed work alive.
                traceback.clear_frames(error.__traceback__)
                self.cupy.get_default_memory_pool().free_all_blocks()
                raise MemoryError(
                    f"Device {self.name} is full. {error} Pass fewer rows or float32, or use device='cpu'."
                ) from None

    def free_memory(self) -> int:
        with self.cupy.cuda.Device(self.number):
            pool = self.cupy.get_default_memory_pool()
            free = int(self.cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes())
            free = min(free, int(pool.get_limit() - pool.used_bytes())) if pool.get_limit() else free
            return int(min(free, budget()))

    def scratch_budget(self) -> int:
        """The bytes that work which can go in batches may take at a time."""
        setting = os.environ.get(SCRATCH_VARIABLE)
        if setting is None:
            return self.free_memory() // 4
        if not setting.isdecimal():
            raise ValueError(f"{SCRATCH_VARIABLE} must be a whole number of bytes, not {setting!r}.")
        return int(setting)

    def synchronize(self) -> None:
        self.cupy.cuda.get_current_stream().synchronize()

    def kernel(self, unit: Unit, name: str) -> Any:
        expressions = unit.expressions()
        if unit not in self._modules:
            self._modules[unit] = self.cupy.RawModule(
                code=unit.source(), options=OPTIONS, name_expressions=list(expressions.values())
            )
        return self._modules[unit].get_function(expressions[name])

    def launch(self, kernel: Any, n_threads: int, *arguments: Any, block: int = 256, shared: int = 0) -> None:
        """Run at least `n_threads` threads on CuPy's current stream, with `shared` dynamic bytes a block.

        An int is passed as `int`, a float as `double`, None as a null pointer, and a tuple as a struct.
        """
        if n_threads == 0:
            return
        if self.cupy.cuda.runtime.getDevice() != self.number:
            raise DeviceError(f"{self.name} is not the current device. Work inside `backend.activate()`.")
        if shared and shared > kernel.max_dynamic_shared_size_bytes:
            kernel.max_dynamic_shared_size_bytes = shared
        packed = tuple(_struct(value) if isinstance(value, tuple) else _field(value) for value in arguments)
        kernel((-(-n_threads // block),), (block,), packed, shared_mem=shared)


def _field(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value
    if isinstance(value, int):
        return np.int32(value)
    if isinstance(value, float):
        return np.float64(value)
    if value is None:
        return np.uintp(0)
    if not value.flags.c_contiguous:
        raise ValueError("A kernel gets a bare pointer, so its arrays must be in C order.")
    return value


def _struct(values: tuple[Any, ...]) -> Any:
    """CuPy passes a NumPy array of one element by value."""
    fields = [_struct(value)[0] if isinstance(value, tuple) else _field(value) for value in values]
    fields = [field if isinstance(field, np.generic) else np.uintp(field.data.ptr) for field in fields]
    return np.array([tuple(fields)], np.dtype([("", field.dtype) for field in fields], align=True))


def find_gpu(number: int | None = None) -> Gpu:
    """A working GPU, by default CuPy's current one, or a DeviceError that says why there is none."""
    try:
        cupy = import_cupy()
    except ImportError as error:
        reason = str(error).strip().partition("\n")[0]
        raise DeviceError(
            f"CuPy cannot be imported ({reason}). Install Peakwise's cuda12 or cuda13 extra."
        ) from error
    _refuse_after_fork(cupy)
    if number is None:
        try:
            number = cupy.cuda.runtime.getDevice()
        except RuntimeError:
            number = 0  # the probe says what is wrong
    gpu = _probe(cupy, number)
    if isinstance(gpu, str):
        raise DeviceError(gpu)
    return gpu


def _refuse_after_fork(cupy: Any) -> None:
    if _started_by.get(cupy, os.getpid()) != os.getpid():
        raise DeviceError("CUDA was in use before this process forked. Start processes with 'spawn'.")


def count_gpus() -> int:
    return int(find_gpu().cupy.cuda.runtime.getDeviceCount())


@functools.cache
def _probe(cupy: Any, number: int) -> Gpu | str:
    """Counting devices is not enough: the compiler can be missing, or too new for the driver."""
    try:
        count = cupy.cuda.runtime.getDeviceCount()
        _started_by[cupy] = os.getpid()
        if number >= count:
            return f"There is no GPU number {number}: CUDA sees {count}."
        gpu = Gpu(cupy, number)
        with gpu.activate():
            answer = cupy.zeros(1, np.int32)
            gpu.launch(cupy.RawModule(code=_PROBE).get_function("probe"), 1, answer, block=32)
            return gpu if int(answer[0]) == 42 else "A trial kernel ran, but did not write its answer."
    except Exception as error:  # the driver, NVRTC and the loader each have their own kinds
        return f"{type(error).__name__}: {error}"

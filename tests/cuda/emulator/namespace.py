"""The stand-in for the `cupy` module. It has only what is listed here."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from .arrays import DeviceArray, on_device
from .kernels import RawModule
from .machine import N_DEVICES, Device, Machine, MemoryPool, OutOfMemoryError, PinnedMemory, Stream

CONSTANTS = ["float32", "float64", "inf", "int32", "int64", "uint32", "uint64"]
UFUNCS = ["abs", "add", "cos", "exp", "fmod", "isfinite", "log", "logaddexp"]
UFUNCS += ["maximum", "minimum", "rint", "sin", "sqrt"]
# Each with the keywords that it may be given. A test holds these against the installed CuPy.
FUNCTIONS = {
    **dict.fromkeys(UFUNCS, ("out",)),
    **dict.fromkeys(["arange", "ascontiguousarray", "full", "ones", "zeros"], ("dtype",)),
    **dict.fromkeys(["concatenate", "sort", "stack", "take_along_axis"], ("axis",)),
    **dict.fromkeys(["einsum", "flatnonzero", "matmul", "median", "partition", "where"], ()),
    "argsort": ("axis", "kind"),
    "searchsorted": ("side",),
    "unique": ("return_counts",),
}


def _argsort(values, axis=-1, kind=None):
    if kind != "stable":
        raise ValueError("CuPy always sorts stably and NumPy does not: ask for kind='stable'.")
    return np.argsort(values, axis, kind)


class EmulatedCupy:
    ndarray = DeviceArray

    def __init__(self, **hardware):
        self.machine = machine = Machine(**hardware)
        self.RawModule = partial(RawModule, machine)
        self.get_default_memory_pool = partial(MemoryPool, machine)
        self.cuda = SimpleNamespace(
            Device=partial(Device, machine),
            Stream=partial(Stream, machine),
            alloc_pinned_memory=PinnedMemory,
            get_current_stream=machine.current_stream,
            set_allocator=lambda allocator: None,  # every array is a heap block of its own already
            memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
            runtime=SimpleNamespace(
                getDevice=lambda: machine.current_device().id,
                getDeviceCount=lambda: N_DEVICES,
                getDeviceProperties=self._properties,
                memGetInfo=lambda: (
                    machine.memory - machine.used_bytes - machine.pooled_bytes,
                    machine.memory,
                ),
            ),
        )

    def __getattr__(self, name):
        if name in CONSTANTS:
            return getattr(np, name)
        if name not in FUNCTIONS:
            raise AttributeError(f"CuPy has no {name!r}, or it is not yet known to work there.")
        function = _argsort if name == "argsort" else getattr(np, name)
        return lambda *arguments, **options: on_device(
            self.machine, function, FUNCTIONS[name], arguments, options
        )

    def empty(self, shape, dtype=float):
        """CuPy's pool hands out used memory: here it reads as NaN or -1."""
        self.machine.require(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        values = np.empty(shape, dtype)
        values.ravel().view(np.uint8)[:] = 0xFF
        return DeviceArray(self.machine, values)

    def empty_like(self, array):
        return self.empty(array.shape, array.dtype)

    def asarray(self, values, *, order=None):
        if isinstance(values, DeviceArray):
            return self.ascontiguousarray(values) if order == "C" else values
        return DeviceArray(self.machine, np.array(values, order=order or "K"))

    def from_dlpack(self, array):
        # CuPy names the default stream 1, as the protocol asks.
        stream = self.machine.current_stream().ptr or 1
        with self.cuda.Device(array.__dlpack_device__()[1]):
            return DeviceArray(self.machine, array.__dlpack__(stream=stream))

    def _properties(self, number):
        major, minor = divmod(self.machine.capability, 10)
        # With one multiprocessor, small inputs already take several launches.
        sizes = {"multiProcessorCount": 1, "totalGlobalMem": self.machine.memory}
        return {"name": b"Emulated GPU", "major": major, "minor": minor, **sizes}

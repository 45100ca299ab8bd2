"""The emulated `cupy.RawModule`. Unlike CuPy's, it checks every argument against the kernel's parameters."""

import ctypes
import threading

import numpy as np

from . import compiler
from .arrays import DeviceArray

_SHARED_BY_DEFAULT, _SHARED_AT_MOST = 48 << 10, 99 << 10
_ONE_LAUNCH_AT_A_TIME = threading.Lock()


class RawModule:
    def __init__(self, machine, *, code, options=(), name_expressions=()):
        self.machine, self.code, self.expressions = (
            machine,
            machine.edit_source(code),
            tuple(name_expressions),
        )
        self.kernels = {}

    def get_function(self, name):
        if name not in self.kernels:
            expressions = self.expressions or (name,)
            library, number = compiler.load_kernels(self.code, expressions), expressions.index(name)
            text = ctypes.create_string_buffer(4096)
            library[f"describe_{number}"](text)
            self.kernels[name] = RawKernel(
                self.machine, name, library[f"enter_{number}"], text.value.decode()
            )
        return self.kernels[name]


class RawKernel:
    def __init__(self, machine, name, entry, parameters):
        self.machine, self.name, self.entry, self.parameters = machine, name, entry, parameters.split()
        self.max_dynamic_shared_size_bytes = _SHARED_BY_DEFAULT

    def __call__(self, grid, block, args, *, shared_mem=0):
        (n_blocks,), (n_threads,) = grid, block
        if not (0 < n_blocks < 2**31 and n_threads in range(32, 1025, 32)):
            raise ValueError(f"{self.name} cannot run as {n_blocks} blocks of {n_threads} threads.")
        if shared_mem > min(self.max_dynamic_shared_size_bytes, _SHARED_AT_MOST):
            raise ValueError(f"{self.name} may not have {shared_mem} bytes of shared memory.")
        self._check([word for argument in args for word in self._describe(argument)])
        cells = [np.array(np.uintp(arg.data.ptr) if isinstance(arg, DeviceArray) else arg) for arg in args]
        values = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        self.machine.launches.append(self.name)
        with _ONE_LAUNCH_AT_A_TIME:
            shape = n_blocks, n_threads, shared_mem, self.machine.next_order()
            if error := compiler.load_scheduler().launch(self.entry, values, *shape):
                raise RuntimeError(f"{self.name}: {error.decode()}")

    def _describe(self, argument):
        """In the words of exports.h; "*" alone is a null pointer."""
        if isinstance(argument, DeviceArray):
            argument = np.uintp(argument.data.ptr)
        if isinstance(argument, np.uintp):
            return ["*" + (self.machine.pointee(int(argument)).str[1:] if argument else "")]
        if isinstance(argument, np.void):
            argument = np.array([argument])
        if isinstance(argument, np.generic):
            return [argument.dtype.str[1:]]
        if isinstance(argument, np.ndarray) and argument.dtype.names and argument.size == 1:
            fields = [word for field in argument[0] for word in self._describe(field)]
            return [f"{{{argument.itemsize}", *fields, "}"]
        raise TypeError(f"{self.name} was given a {type(argument).__name__}, which CuPy would guess at.")

    def _check(self, given):
        if len(given) != len(self.parameters) or not all(
            word == wanted or word == wanted[0] == "*"
            for word, wanted in zip(given, self.parameters, strict=True)
        ):
            raise TypeError(f"{self.name} takes ({' '.join(self.parameters)}), not ({' '.join(given)}).")

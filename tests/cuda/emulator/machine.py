"""The state of the emulated GPUs, and a record of what they were asked to do."""

import itertools
import threading
import weakref
from dataclasses import dataclass

import numpy as np

N_DEVICES = 2


class OutOfMemoryError(MemoryError):
    pass


class _Current(threading.local):
    def __init__(self):
        self.devices, self.streams = [], []


class Machine:
    def __init__(self, capability=90, memory=8 << 30, edit_source=lambda source: source):
        self.capability, self.memory, self.edit_source = capability, memory, edit_source
        self.used_bytes = self.pooled_bytes = 0
        self.launches = []  # the kernels' names
        self.downloads = []  # the bytes of each copy to the host
        self.uploads = []  # of each copy on a stream: its bytes, whether they were pinned, and the stream
        self.current = _Current()
        self._pointees = {}
        self._launch_numbers = itertools.count()

    def current_device(self):
        return self.current.devices[-1] if self.current.devices else Device(self, 0)

    def current_stream(self):
        return self.current.streams[-1] if self.current.streams else Stream(self, is_default=True)

    def next_order(self):
        """Launches run their blocks, warps and lanes forward, backward and shuffled, in turn."""
        number = next(self._launch_numbers)
        return number % 5 if number % 5 < 2 else number

    def require(self, n_bytes):
        if self.used_bytes + n_bytes > self.memory:
            raise OutOfMemoryError(f"Out of memory allocating {n_bytes:,} bytes.")

    def account_for(self, values):
        """What is freed stays in the pool, as in CuPy."""
        if values.base is None and not weakref.getweakrefcount(values):
            self.require(values.nbytes)
            self.used_bytes += values.nbytes
            self.pooled_bytes = max(0, self.pooled_bytes - values.nbytes)
            weakref.finalize(values, self._free, values.nbytes, values.ctypes.data)

    def address_of(self, values):
        if not values.flags.c_contiguous:
            raise TypeError("A kernel would read this array as if it were in C order.")
        self._pointees[values.ctypes.data] = values.dtype
        return values.ctypes.data

    def pointee(self, address):
        return self._pointees[address]

    def _free(self, n_bytes, address):
        self.used_bytes -= n_bytes
        self.pooled_bytes += n_bytes
        self._pointees.pop(address, None)


@dataclass
class Device:
    machine: Machine
    id: int

    def __enter__(self):
        self.machine.current.devices.append(self)

    def __exit__(self, *failure):
        self.machine.current.devices.pop()


class Stream:
    def __init__(self, machine, *, non_blocking=False, is_default=False):
        self.machine, self.ptr = machine, 0 if is_default else id(self)
        self.copies = []

    def __enter__(self):
        self.machine.current.streams.append(self)
        return self

    def __exit__(self, *failure):
        self.machine.current.streams.pop()

    def synchronize(self):
        """Emulated work is done by the time its call returns, but for copies from the host."""
        while self.copies:
            np.copyto(*self.copies.pop(0))

    def upload(self, target, source):
        """The copy lands when it is waited for, and until then its target is spoiled."""
        pinned = source
        while isinstance(pinned, np.ndarray | memoryview):
            pinned = pinned.obj if isinstance(pinned, memoryview) else pinned.base
        self.machine.uploads.append((source.nbytes, isinstance(pinned, PinnedMemory), self.ptr))
        target.view(np.uint8)[...] = 0xFF
        self.copies.append((target, source))


class PinnedMemory(bytearray):
    pass


class MemoryPool:
    def __init__(self, machine):
        self.machine = machine

    def used_bytes(self):
        return self.machine.used_bytes

    def free_bytes(self):
        return self.machine.pooled_bytes

    def get_limit(self):
        return 0

    def free_all_blocks(self):
        self.machine.pooled_bytes = 0

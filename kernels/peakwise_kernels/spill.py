"""Keeps arrays with an entry per row in scratch files, once memory is used up.

The files are mapped, so kernels read them like any array, and the system decides which pages stay in memory.
They have no names: however the process ends, they are gone.
"""

import contextlib
import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from .backend import Array

_BLOCK_SHARE, _LARGEST_BLOCKS = 1 / 8, 1 << 26
_DISK = "/var/tmp"  # unlike /tmp, it is never in memory itself


@dataclass
class _Allowance:
    for_blocks: int
    for_rows: float

    def release(self, n_bytes: int) -> None:
        self.for_rows += n_bytes


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextlib.contextmanager
def spilling(room: float) -> Iterator[None]:
    """Within this, `zeros` and the blocks being worked on take at most `room` bytes of memory together."""
    for_blocks = int(min(room * _BLOCK_SHARE, _LARGEST_BLOCKS))
    token = _allowance.set(_Allowance(for_blocks, room - 2 * for_blocks))
    try:
        yield
    finally:
        _allowance.reset(token)


def block_bytes() -> int | None:
    """What the blocks being worked on may take; None unless `spilling`."""
    return None if (allowance := _allowance.get()) is None else allowance.for_blocks


def zeros(shape: int | tuple[int, ...], dtype: Any = np.float64, xp: Any = np) -> Array:
    """As `xp.zeros`. When `spilling`, a host array that does not fit is in a scratch file."""
    if (allowance := _allowance.get()) is None or xp is not np:
        return xp.zeros(shape, dtype)
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if n_bytes <= max(allowance.for_rows, 0):
        array = np.zeros(shape, dtype)
        allowance.for_rows -= n_bytes
        weakref.finalize(array, allowance.release, n_bytes)
        return array
    with _scratch_file() as file:
        # A write to a mapped page that the disk has no room for would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, n_bytes)
        else:
            file.writelines(bytes(min(1 << 20, n_bytes - at)) for at in range(0, n_bytes, 1 << 20))
        return _map(file, dtype).reshape(shape)


def full(shape: int | tuple[int, ...], value: float, dtype: Any = np.float64, xp: Any = np) -> Array:
    array = zeros(shape, dtype, xp)
    array[...] = value
    return array


def join(blocks: Iterable[Array]) -> Array:
    """As `np.concatenate`, when `spilling`, for one or more blocks of a type whose number is not known."""
    allowance, held, rest = _allowance.get(), [], iter(blocks)
    room = math.inf if allowance is None else allowance.for_rows
    for block in rest:
        held.append(block)
        # Joining takes as much again, and the caller has more to hold.
        if (room := room - 4 * block.nbytes) < 0 and not block.dtype.hasobject:
            break
    else:
        shape = (sum(map(len, held)), *held[0].shape[1:])
        return np.concatenate(held, out=zeros(shape, np.result_type(*{block.dtype for block in held})))
    dtype, row_shape = block.dtype, block.shape[1:]
    with _scratch_file() as file:
        while (block := held.pop(0) if held else next(rest, None)) is not None:
            file.write(block.astype(dtype, order="C", casting="safe", copy=False))
        return _map(file, dtype).reshape(-1, *row_shape)


@contextlib.contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    folder = os.environ.get("TMPDIR") or (_DISK if os.access(_DISK, os.W_OK) else tempfile.gettempdir())
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        problem = f"Cannot keep what does not fit in memory in {folder}: {error.strerror}"
        raise OSError(error.errno, f"{problem}. Set TMPDIR to use another disk") from error


def _map(file: IO[bytes], dtype: Any) -> Array:
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype)

"""Keeps arrays with an entry per row in scratch files, once memory is used up.

The files are mapped, so kernels read them like any array, and the system decides which pages stay in memory.
They have no names: however the process ends, they are gone.
"""

import contextlib
import errno
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from .backend import Array
from .budget import describe_size

_BLOCK_SHARE, _ROW_SHARE, _LARGEST_BLOCKS = 1 / 8, 3 / 4, 1 << 26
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
    token = _allowance.set(_Allowance(1 + int(min(room * _BLOCK_SHARE, _LARGEST_BLOCKS)), room * _ROW_SHARE))
    try:
        yield
    finally:
        _allowance.reset(token)


def block_bytes() -> int | None:
    """What the blocks being worked on may take; None unless `spilling`."""
    return None if (allowance := _allowance.get()) is None else allowance.for_blocks


def runs(n_rows: int, row_bytes: int) -> list[slice]:
    """Blocks of rows whose work takes so many bytes each. Unless `spilling`, all rows are one."""
    size = max(1, n_rows if (n_bytes := block_bytes()) is None else n_bytes // max(row_bytes, 1))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def by_rows(compute: Callable[[slice], Array], n_rows: int, row_bytes: int) -> Array:
    """One array of what `compute` gives for each of the `runs`."""
    first, *others = runs(n_rows, row_bytes) or [slice(0, 0)]
    block = compute(first)
    if not others:
        return block
    result = zeros((n_rows, *block.shape[1:]), block.dtype)
    result[first] = block
    del block
    for rows in others:
        result[rows] = compute(rows)
    return result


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
    with _scratch_file(n_bytes) as file:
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
    """As `np.concatenate`, but in a scratch file. The blocks have one type, and are not all empty."""
    with _scratch_file() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
        return _map(file, block.dtype).reshape(-1, *block.shape[1:])


@contextlib.contextmanager
def _scratch_file(n_bytes: int = 0) -> Iterator[IO[bytes]]:
    folder = os.environ.get("TMPDIR") or (_DISK if os.access(_DISK, os.W_OK) else tempfile.gettempdir())
    remedy = "Set TMPDIR to a folder on a larger disk, or allow more memory."
    if n_bytes > (free := shutil.disk_usage(folder).free):
        sizes = describe_size(n_bytes), describe_size(free)
        raise MemoryError(f"This needs {sizes[0]} for a scratch file; {folder} has {sizes[1]} free. {remedy}")
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise MemoryError(f"What does not fit in memory does not fit in {folder} either. {remedy}") from error


def _map(file: IO[bytes], dtype: Any) -> Array:
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype)

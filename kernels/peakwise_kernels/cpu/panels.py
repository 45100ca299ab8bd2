"""The layout that the tile loop reads: rows in leaves of `LEAF`, each leaf stored column by column."""

import ctypes
import math
from typing import Any

import numpy as np

from ..backend import Array
from .jit import kernel
from .machine import LEAF as LEAF
from .pool import Pool
from .vectors import peek, poke, prefetch

_CACHE_LINE = 64
AHEAD = 48  # rows lie scattered, so each is fetched this many turns early


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array in which no vector straddles two cache lines."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))  # type: ignore[arg-type]
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def count_leaves(n_rows: int) -> int:
    return -(-n_rows // LEAF)


def padded(values: Array, dtype: Any, fill: float = 0) -> Array:
    """One value per row, filled up to a whole leaf."""
    result = np.empty(count_leaves(len(values)) * LEAF, dtype)
    result[: len(values)] = values
    result[len(values) :] = fill
    return result


def read_only(array: Array) -> Array:
    """numba compiles writable and read-only arrays apart; this gives it one kind."""
    view = array.view()
    view.setflags(write=False)
    return view


def pack(X: Array, order: Array, pool: Pool, spare: float = np.inf) -> Array:
    """`X[order]` as (leaves, columns, LEAF). Spare rows are infinite by default, so nothing is near them."""
    panels = aligned((count_leaves(len(order)), X.shape[1], LEAF), X.dtype)
    panels[-1] = spare
    pool.map(_pack_rows, len(order), read_only(X), order, panels)
    return panels


def unpack(panels: Array, positions: Array) -> Array:
    """The rows at these positions, as (rows, columns)."""
    return panels[positions // LEAF, :, positions % LEAF]


@kernel
def _pack_rows(X: Array, order: Array, panels: Array, start: int, stop: int) -> None:
    n_columns = X.shape[1]
    for position in range(start, stop):
        prefetch(X, peek(order, min(position + AHEAD, stop - 1)) * n_columns)
        source = peek(order, position) * n_columns
        target = position // LEAF * LEAF * n_columns + position % LEAF
        for column in range(n_columns):
            poke(panels, target + column * LEAF, peek(X, source + column))

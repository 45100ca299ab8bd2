"""Fills a whole distance matrix, a block at a time."""

from typing import Any

import numpy as np

from ..backend import Array
from .jit import kernel
from .machine import LANES
from .panels import LEAF, aligned, count_leaves, pack
from .pool import Pool
from .reducers.matrix import Matrix
from .tiles import OPEN_PACKETS, scan_leaves
from .vectors import load, peek, poke, store, transpose

_BLOCK_COLUMNS = OPEN_PACKETS * LANES
# A block stays in the cache until it is copied out in long runs, which scattered tiles would not make.
_BLOCK_VALUES = 1 << 15


def distance_matrix(X: Array, Y: Array | None, measure: Any, pool: Pool) -> Array:
    """Without `Y`, each pair is measured once and written twice."""
    panels = pack(X, np.arange(len(X), dtype=np.int32), pool)
    queries = panels if Y is None else pack(Y, np.arange(len(Y), dtype=np.int32), pool)
    result = aligned((len(X), len(X if Y is None else Y)), X.dtype)
    width = min(_BLOCK_COLUMNS, len(queries) * LEAF)
    height = _BLOCK_VALUES // width // LEAF * LEAF

    def fill_rows(top: int, bottom: int) -> None:
        block, tile = aligned((height, width), X.dtype), aligned((LEAF, LANES), X.dtype)
        rows = panels[top // LEAF : count_leaves(bottom)]
        reducer: Any = Matrix(block)
        end = bottom if Y is None else len(Y)
        for left in range(0, end, width):
            n_columns = min(width, end - left)
            scan_leaves(reducer, measure, queries[left // LEAF :], rows, tile, 0, n_columns)
            _place(block, bottom - top, n_columns, result, top, left, Y is None)

    if Y is None:
        # Mirrored blocks land on every page at once, and threads would queue to fault the same ones in.
        pool.run(lambda start, stop: result.reshape(-1)[start:stop:512].fill(0), result.size, 1 << 22)
    pool.run(fill_rows, len(X), height, "distances")
    return result


@kernel
def _place(block: Array, height: int, width: int, result: Array, top: int, left: int, mirror: bool) -> None:
    """Threads may write the same pair near the diagonal, but always alike."""
    stride, block_stride = result.shape[1], block.shape[1]
    whole_height, whole_width = height & -LANES, width & -LANES
    for row in range(height):
        source, target = row * block_stride, (top + row) * stride + left
        for column in range(0, whole_width, LANES):
            store(result, target + column, load(block, source + column))
        for column in range(whole_width, width):
            poke(result, target + column, peek(block, source + column))
    if not mirror:
        return
    for column in range(0, whole_width, LANES):
        for row in range(0, whole_height, LANES):
            target = (left + column) * stride + top + row
            transpose(block, row * block_stride + column, block_stride, result, target, stride)
    for column in range(width):
        for row in range(whole_height if column < whole_width else 0, height):
            poke(result, (left + column) * stride + top + row, peek(block, row * block_stride + column))

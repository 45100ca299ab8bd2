"""Mean distances from each row to its own cluster and to the nearest other, measuring each pair once.

Rows are sorted by label, so one running sum per row serves any number of clusters, provided that it meets the
other rows in order. Square blocks of the distance matrix are therefore taken by anti-diagonals: those of one
anti-diagonal share no rows, and each row's partners rise from one to the next.
"""

from typing import Any, NamedTuple

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .machine import LANES
from .panels import LEAF, aligned, count_leaves, pack, padded
from .pool import Pool
from .reducers.matrix import Matrix
from .tiles import scan_leaves
from .vectors import broadcast, full_like, load, minimum, peek, store, transpose, where, widen

# A block on the diagonal measures its pairs twice, so blocks are smaller where pairs are dear.
_SIDE, _WIDE_SIDE, _WIDE = 512, 64, 256
_TASKS_PER_THREAD = 4


class _Sums(NamedTuple):
    labels: Array  # per row, and -1 for at least one row more
    inverse_sizes: Array  # per label
    running: Array  # per row: the sum over the cluster that it is meeting
    own: Array
    other: Array


def cluster_means(X: Array, sizes: Array, measure: Any, pool: Pool) -> tuple[Array, Array]:
    panels, n_rows = pack(X, np.arange(len(X), dtype=np.int32), pool), len(X)
    side = _WIDE_SIDE if X.shape[1] >= _WIDE else _SIDE
    labels = padded(np.append(np.repeat(np.arange(len(sizes)), sizes), -1), np.int32, -1)
    sums = _Sums(
        labels, 1 / sizes, np.zeros(len(labels)), np.zeros(len(labels)), np.full(len(labels), np.inf)
    )

    def take_blocks(start: int, stop: int) -> None:
        # The spare leaf keeps a column of the block out of a single cache set.
        block, strip = aligned((side, side + LEAF), X.dtype), aligned((side, LANES), X.dtype)
        reducer: Any = Matrix(block)
        for left in lefts[start:stop]:
            top = diagonal * side - left
            height, width = min(side, n_rows - top), min(side, n_rows - left)
            rows = panels[top // LEAF : count_leaves(top + height)]
            scan_leaves(reducer, measure, panels[left // LEAF :], rows, strip, 0, width)
            _add_block(sums, block, strip, top, height, left, width)

    n_sides = -(-n_rows // side)
    done, total = 0, n_sides * (n_sides + 1) // 2
    for diagonal in range(2 * n_sides - 1):
        lefts = range(max(0, diagonal - n_sides + 1) * side, diagonal // 2 * side + 1, side)
        # No sum depends on how blocks are grouped into tasks.
        pool.run(take_blocks, len(lefts), -(-len(lefts) // (pool.n_threads * _TASKS_PER_THREAD)))
        done += len(lefts)
        if pool.progress:
            pool.progress("distances", done, total)
    return sums.own[:n_rows], sums.other[:n_rows]


@inlined
def _add_strip(
    sums: _Sums, first: int, values: Array, offset: int, stride: int, start: int, stop: int
) -> None:
    """Take in the distances from the vector of rows at `first` to the rows from `start` to `stop`."""
    running = load(sums.running, first)
    while start < stop:
        label, partial = peek(sums.labels, start), full_like(values, 0)
        # Sums in the points' own precision stay short.
        end = start + LEAF
        if end <= stop and peek(sums.labels, end - 1) == label:
            for row in range(LEAF):
                partial = partial + load(values, offset + row * stride)
        else:
            end, partial = start + 1, load(values, offset)
        running, offset, start = running + widen(partial), offset + (end - start) * stride, end
        if peek(sums.labels, end) != label:
            mean = running * broadcast(sums.inverse_sizes, label)
            is_own = load(sums.labels, first) == full_like(sums.labels, label)
            running = full_like(mean, 0)
            store(sums.own, first, load(sums.own, first) + where(is_own, mean, running))
            foreign = where(is_own, full_like(mean, np.inf), mean)
            store(sums.other, first, minimum(foreign, load(sums.other, first)))
    store(sums.running, first, running)


@kernel
def _add_block(sums: _Sums, block: Array, strip: Array, top: int, height: int, left: int, width: int) -> None:
    stride = block.shape[1]
    for column in range(0, width, LANES):
        _add_strip(sums, left + column, block, column, stride, top, top + height)
    for row in range(0, height if top != left else 0, LANES):
        for column in range(0, width, LANES):
            transpose(block, row * stride + column, stride, strip, column * LANES, LANES)
        _add_strip(sums, top + row, strip, 0, LANES, left, left + width)

"""Builds the kd-tree: an order of the rows, and summaries of its nodes.

The tree is complete and implicit. The root is node 1, node v has children 2v and 2v + 1, and the
leaves follow in row order. Every leaf but the last is full; nodes past the last row are empty.
"""

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .machine import LANES
from .panels import LEAF, aligned, count_leaves, read_only
from .pool import Pool
from .vectors import (
    absolute,
    bits,
    count_bits,
    full_like,
    load,
    load_leaf,
    peek,
    poke,
    store,
    store_chosen,
)

# A subtree of this many rows is copied together and finished in the cache.
_LOCAL_ROWS = 1 << 14
_AXIS_SAMPLE = 32
_GOLDEN = 0x9E3779B9  # of 2**32: its multiples fall evenly, and in step with no grid


def first_leaf_node(n_rows: int) -> int:
    return 1 << (count_leaves(n_rows) - 1).bit_length()


def spatial_order(X: Array, pool: Pool) -> Array:
    """Order the rows so that each node's rows are together, down to one vector of them."""
    order = np.arange(len(X), dtype=np.int32)

    def split(points: Array, rows: Array, span: int, last_span: int) -> None:
        values = np.empty((2, len(rows) + LEAF), X.dtype)
        _split_levels(read_only(points), rows, span, last_span, values[0], values[1], np.empty_like(rows))

    def split_once(start: int, stop: int) -> None:
        split(X, order[start:stop], span, span // 2)

    def finish_subtree(start: int, stop: int) -> None:
        rows, local = order[start:stop], np.arange(stop - start, dtype=np.int32)
        split(X.take(rows, axis=0), local, span, LANES)
        rows[:] = rows[local]

    span = first_leaf_node(len(X)) * LEAF
    while span > _LOCAL_ROWS:
        pool.run(split_once, len(X), span)
        span //= 2
    pool.run(finish_subtree, len(X), span, "index")
    return order


def node_boxes(panels: Array, n_rows: int, empty: float, pool: Pool) -> Array:
    """Each node's lowest and highest values, as (nodes, 2, columns). An empty box is (`empty`, -`empty`)."""
    first_leaf, n_leaves = first_leaf_node(n_rows), len(panels)
    boxes = aligned((2 * first_leaf, 2, panels.shape[1]), panels.dtype)
    boxes[first_leaf + n_leaves :, 0], boxes[first_leaf + n_leaves :, 1] = empty, -empty
    pool.run(lambda *block: _bound_leaves(panels, n_rows, boxes[first_leaf:], *block), n_leaves, 4096)
    _bound_branches(boxes)
    return boxes


def node_sums(values: Array) -> Array:
    """Each node's total, of values padded to a whole leaf."""
    level = first_leaf_node(len(values))
    sums = np.zeros(2 * level, values.dtype)
    sums[level : level + len(values) // LEAF] = np.einsum("ij->i", values.reshape(-1, LEAF))
    summarize_branches(sums, np.add)
    return sums


def summarize_branches(nodes: Array, combine: np.ufunc) -> None:
    """Of one value per node, fill in the branches' from the leaves'."""
    level = len(nodes) // 2
    while level > 1:
        combine(nodes[level : 2 * level : 2], nodes[level + 1 : 2 * level : 2], out=nodes[level // 2 : level])
        level //= 2


@inlined
def _widest_column(X: Array, rows: Array, start: int, stop: int, extents: Array) -> int:
    """By the steps between scattered rows, which an outlier sways less than it does the range.

    Columns fill the lanes. The last few rows of X have no say, as a vector would reach beyond them.
    """
    n_columns, size = X.shape[1], stop - start
    widest, widest_extent = 0, 0.0
    for first in range(0, n_columns if X.size >= LANES else 0, LANES):
        steps = full_like(X, 0)
        previous = load(X, min(peek(rows, start) * n_columns + first, X.size - LANES))
        for draw in range(1, min(size, _AXIS_SAMPLE)):
            offset = peek(rows, start + ((draw * _GOLDEN & 0xFFFFFFFF) * size >> 32)) * n_columns + first
            if offset + LANES <= X.size:
                steps, previous = steps + absolute(load(X, offset) - previous), load(X, offset)
        store(extents, 0, steps)
        for lane in range(min(LANES, n_columns - first)):
            widest = first + lane if peek(extents, lane) > widest_extent else widest
            widest_extent = max(widest_extent, peek(extents, lane))
    return widest


@inlined
def _select_in_leaf(values: Array, size: int, rank: int) -> tuple[float, int]:
    """It is the value with the most others below it, of those with at most `rank`."""
    lanes, best = load_leaf(values, 0), 0
    for place in range(size):
        below = count_bits(bits(lanes < full_like(lanes, peek(values, place))) & (1 << size) - 1)
        best = max(best, (below * LEAF + place) * (below <= rank))
    return peek(values, best % LEAF), rank - best // LEAF


@inlined
def _select(values: Array, scratch: Array, size: int, rank: int) -> tuple[float, int]:
    """The value of this rank, and how many of its equals rank below it. No branch depends on one value."""
    source, draw = values, size
    while size > LEAF:
        # Scattered samples keep sorted and periodic input from giving bad pivots.
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        a = peek(source, (draw * size) >> 31)
        b = peek(source, ((draw * 5 & 0x7FFFFFFF) * size) >> 31)
        c = peek(source, ((draw * 29 & 0x7FFFFFFF) * size) >> 31)
        pivot = max(min(a, b), min(max(a, b), c))
        pivots = full_like(values, pivot)
        below = above = offset = 0
        while offset < size:
            lanes = load(source, offset)
            inside = (1 << min(size - offset, LANES)) - 1
            below += count_bits(bits(lanes < pivots) & inside)
            above += count_bits(bits(lanes > pivots) & inside)
            offset += LANES
        kept = 0
        if rank < below:
            for offset in range(0, size, LANES):
                lanes = load(source, offset)
                kept = store_chosen(scratch, kept, lanes < pivots, lanes)
        elif rank >= size - above:
            for offset in range(0, size, LANES):
                lanes = load(source, offset)
                kept = store_chosen(scratch, kept, lanes > pivots, lanes)
        else:
            return pivot, rank - below
        # Lanes past the end may have been kept too, but they come last.
        source, size, rank = (scratch, below, rank) if rank < below else (scratch, above, rank - size + above)
    return _select_in_leaf(source, size, rank)


@inlined
def _partition(
    rows: Array, start: int, values: Array, size: int, pivot: float, ties: int, upper: Array
) -> None:
    """Move rows below the pivot, and the first `ties` at it, to the front. Both sides keep their order."""
    pivots, n_lower = full_like(values, pivot), 0
    for first in range(0, size, LANES):
        lanes = load(values, first)
        if first + LANES <= size and not (ties and bits(lanes == pivots)):
            numbers = load(rows, start + first)
            store_chosen(upper, first - n_lower, lanes >= pivots, numbers)
            n_lower = store_chosen(rows, start + n_lower, lanes < pivots, numbers) - start
            continue
        for offset in range(first, min(first + LANES, size)):
            row, value = peek(rows, start + offset), peek(values, offset)
            poke(rows, start + n_lower, row)
            poke(upper, offset - n_lower, row)
            n_lower += value < pivot
            if ties and value == pivot:
                ties -= 1
                n_lower += 1
    for offset in range(size - n_lower):
        poke(rows, start + n_lower + offset, peek(upper, offset))


@kernel
def _split_levels(
    X: Array, rows: Array, span: int, last_span: int, values: Array, scratch: Array, upper_rows: Array
) -> None:
    """Halve each run of `span` rows along its widest column, and so on until runs have `last_span`."""
    n_columns = X.shape[1]
    while span > last_span:
        half = span // 2
        for start in range(0, len(rows) - half, span):
            size = min(span, len(rows) - start)
            column = _widest_column(X, rows, start, start + size, scratch)
            for offset in range(size):
                poke(values, offset, peek(X, peek(rows, start + offset) * n_columns + column))
            pivot, ties_below = _select(values, scratch, size, half)
            _partition(rows, start, values, size, pivot, ties_below, upper_rows)
        span = half


@kernel
def _bound_leaves(panels: Array, n_rows: int, boxes: Array, start: int, stop: int) -> None:
    n_columns = panels.shape[1]
    for leaf in range(start, stop):
        for column in range(n_columns):
            first = (leaf * n_columns + column) * LEAF
            low = high = peek(panels, first)
            for row in range(1, min(LEAF, n_rows - leaf * LEAF)):
                value = peek(panels, first + row)
                low = value if value < low else low
                high = value if value > high else high
            poke(boxes, 2 * leaf * n_columns + column, low)
            poke(boxes, (2 * leaf + 1) * n_columns + column, high)


@kernel
def _bound_branches(boxes: Array) -> None:
    for node in range(len(boxes) // 2 - 1, 0, -1):
        for column in range(boxes.shape[2]):
            boxes[node, 0, column] = min(boxes[2 * node, 0, column], boxes[2 * node + 1, 0, column])
            boxes[node, 1, column] = max(boxes[2 * node, 1, column], boxes[2 * node + 1, 1, column])

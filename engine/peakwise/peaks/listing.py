"""What can be read off the neighbour lists: who lists whom, and how far away."""

from collections.abc import Callable

import numpy as np

from peakwise_kernels import Array, Graph

from ..distances.spaces import row_blocks
from .parents import DecisionGraph
from .rows import Rows

# The limit on a list's length where the data, and not the caller, chooses it.
MOST_NEIGHBORS = 100
NATURAL_START = 16
EVERY_ENTRY = -1.0  # as a pass's `beyond`


def sum_over_lists(rows: Rows, k: int, term: Callable[[slice, Array, Array], Array]) -> Array:
    """Each row's sum of `term(owners, distances, neighbours)`, which gets a block of lists in float64."""
    lists, sums = rows.neighbors(k), rows.xp.empty(len(rows))
    for block in row_blocks(rows.backend, *lists.indices.shape):
        terms = term(block, lists.distances[block].astype(np.float64, copy=False), lists.indices[block])
        sums[block] = rows.xp.einsum("ij->i", terms)
    return sums


def mean_squares(rows: Rows, k: int) -> Array:
    """Each row's mean squared distance to its k nearest."""
    return sum_over_lists(rows, k, lambda owners, distances, _: distances**2) / min(k, len(rows) - 1)


def reverse_sums(rows: Rows, k: int, weights: Array | None = None) -> Array:
    """How many rows have each row among their k nearest or, with a weight per entry, the sum of those."""
    listed = rows.neighbors(k).indices.ravel()
    return rows.backend.sum_per_label(listed, None if weights is None else weights.ravel(), len(rows))


def natural_length(rows: Rows) -> int:
    """The first length of lists that names every row, or no more rows than one entry less does."""
    longest = min(MOST_NEIGHBORS, len(rows) - 1)
    is_named, n_named, lists = rows.xp.zeros(len(rows), bool), 0, rows.lists or rows.neighbors(NATURAL_START)
    for slot in range(longest):
        if slot == lists.indices.shape[1]:
            lists = rows.neighbors(min(2 * slot, longest))
        is_named[lists.indices[:, slot]] = True
        before, n_named = n_named, int(is_named.sum())
        if n_named in (before, len(rows)):
            return slot + 1
    return longest


def densest_listed(rows: Rows, lists: Graph, rank: Array) -> Array:
    """The densest of each row and the rows in its list. A row that is its own is a local peak."""
    lowest = -rows.backend.lists.highest_listed(lists, -rank.astype(np.float64), EVERY_ENTRY)
    return rows.backend.positions(rank, len(rows)).take(rows.xp.minimum(lowest, rank).astype(np.int32))


def count_subordinates(rows: Rows, k: int, decision: DecisionGraph) -> Array:
    """How many of the rows in each list have its owner for their parent."""
    positions = rows.xp.arange(len(rows), dtype=np.int32)

    def is_child(owners: slice, _: Array, listed: Array) -> Array:
        return (decision.parent.take(listed) == positions[owners, None]).astype(np.float64)

    return sum_over_lists(rows, k, is_child)


def nearest_marked(rows: Rows, is_marked: Array, positions: Array) -> tuple[Array, Array]:
    """Distance and position of the marked row nearest to each of these, ties to the earlier."""
    xp, keys = rows.xp, rows.backend.rank(is_marked.astype(np.float64), rows.order)
    skipped = (xp.full(len(positions), end, np.int32) for end in (int(is_marked.sum()), len(rows)))
    return rows.backend.nearest_outside(rows.index, keys, positions.astype(np.int32), *skipped)


def lowest_per_group(rows: Rows, groups: Array, n_groups: int, *keys: Array) -> Array:
    """The item with the lowest first key in each group, ties to the next key. The last must settle them."""
    items = rows.xp.arange(len(groups))
    for key in keys:
        own, values = groups.take(items), -key.take(items).astype(np.float64)
        items = items[values == rows.backend.max_per_label(own, values, n_groups).take(own)]
    return items

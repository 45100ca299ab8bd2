"""What can be read off the neighbour lists: who lists whom, and how far away."""

import math
from collections.abc import Callable

import numpy as np

from peakwise_kernels import Array, Graph

from ...distances.spaces import row_blocks
from ..parents import DecisionGraph
from ..rows import Rows

# The limit on a list's length where the data, and not the caller, chooses it.
MOST_NEIGHBORS = 100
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


def reverse_sums(rows: Rows, lists: Graph, unit: float = math.inf) -> Array:
    """How many lists name each row or, given a unit, the sum of exp(-distance / unit) over those entries."""
    return rows.backend.lists.reverse_sums(lists, float(unit))


def natural_length(rows: Rows, guess: int) -> int:
    """The first length of lists that names every row, or no more rows than one entry less does.

    The search starts with lists as long as the `guess`.
    """
    longest = min(MOST_NEIGHBORS, len(rows) - 1)
    while True:
        guess = min(guess, longest)
        slots = rows.backend.lists.first_named(rows.neighbors(guess))
        added = rows.backend.to_host(rows.backend.sum_per_label(slots, None, guess + 1))[:guess]
        if len(ends := np.flatnonzero((added == 0) | (added.cumsum() == len(rows)))):
            return int(ends[0]) + 1
        if guess == longest:
            return longest
        guess *= 2


def densest_listed(rows: Rows, lists: Graph, rank: Array) -> Array:
    """The densest of each row and the rows in its list. A row that is its own is a local peak."""
    return densest_around(
        rows, rank, lambda values: rows.backend.lists.highest_listed(lists, values, EVERY_ENTRY)
    )


def densest_around(rows: Rows, rank: Array, highest: Callable[[Array], Array]) -> Array:
    """The same for any neighbourhood, given a function that finds the highest of some values in each."""
    lowest = rows.xp.minimum(-highest(-rank.astype(np.float64)), rank)
    return rows.backend.positions(rank, len(rows)).take(lowest.astype(np.int32))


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

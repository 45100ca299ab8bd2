"""Arranges the edges of a graph on the host, so every backend calls these."""

from typing import NamedTuple

import numpy as np

from ..backend import Array, Graph
from .jit import kernel
from .linkage.unions import first_leaf
from .listed import insert
from .panels import read_only
from .pool import Pool
from .vectors import peek, poke, prefetch

_EDGES_AHEAD = 24


class Adjacency(NamedTuple):
    """As in a CSR matrix, but a row's entries are in no order. A spare, infinitely long entry comes last."""

    starts: Array  # int64
    targets: Array  # int32
    lengths: Array


def group_edges(
    sources: Array, targets: Array, lengths: Array, shape: tuple[int, int], *, both_ways: bool
) -> Adjacency:
    """Edges by their source, each pair once at its least length. Those to a negative target are left out.

    With `both_ways`, each edge is stored for both its ends, and loops are left out too.
    """
    ends = tuple(read_only(np.ascontiguousarray(rows, np.int32)) for rows in (sources, targets))
    lengths, pool, starts = (
        read_only(np.ascontiguousarray(lengths)),
        Pool(1),
        np.zeros(shape[0] + 1, np.int64),
    )
    pool.map(_count, len(lengths), *ends, both_ways, starts[1:])
    np.cumsum(starts, out=starts)
    grouped = Adjacency(starts, np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1] + 1, lengths.dtype))
    free = starts.copy()
    # A row's own list, which is often sorted, comes before the rows that list it.
    for forward, backward in (ends, ends[::-1])[: 1 + both_ways]:
        pool.map(_place, len(lengths), forward, backward, lengths, both_ways, free, *grouped[1:])
    starts[1:] = 0
    pool.map(_drop_repeats, shape[0], free, np.full(shape[1], -1), *grouped)
    grouped.targets[starts[-1]], grouped.lengths[starts[-1]] = 0, np.inf
    return Adjacency(starts, grouped.targets[: starts[-1] + 1], grouped.lengths[: starts[-1] + 1])


def extend_lists(lists: Graph, sources: Array, targets: Array, lengths: Array) -> Adjacency:
    """Each row's list, and then the further edges that start at it. None of those may be a repeat."""
    (n_rows, k), pool = lists.indices.shape, Pool(1)
    starts = np.append(0, np.cumsum(np.bincount(sources, minlength=n_rows) + k))
    joined = Adjacency(starts, np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1] + 1, lengths.dtype))
    pool.map(_copy_lists, n_rows, *lists, *joined)
    further = (read_only(values) for values in (sources, targets, lengths))
    pool.map(_place, len(sources), *further, False, starts[:-1] + k, *joined[1:])
    joined.targets[-1], joined.lengths[-1] = 0, np.inf
    return joined


def shortest_edges(graph: Adjacency, rows: Array, names: Array, k: int) -> Graph:
    """The k shortest edges of these rows, ties to the lower name, and (inf, -1) where there are fewer.

    Targets are given by their `names`, and those with a negative name are left out.
    """
    found = Graph(np.full((len(rows), k), np.inf, graph.lengths.dtype), np.full((len(rows), k), -1, np.int32))
    rows, names = rows.astype(np.int32), names.astype(np.int32)
    Pool(1).map(_keep_shortest, len(rows), *graph, rows, names, *found)
    return found


def first_linked(graph: Adjacency) -> Array:
    """For each row of a graph that is stored both ways, the first row that it has a path to."""
    firsts, pool = np.arange(len(graph.starts) - 1, dtype=np.int32), Pool(1)
    pool.map(_join, len(firsts), graph.starts, graph.targets, firsts)
    while ((further := firsts.take(firsts)) != firsts).any():
        firsts = further
    return firsts


@kernel
def _join(starts: Array, targets: Array, links: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        own = first_leaf(links, row)
        for edge in range(starts[row], starts[row + 1]):
            if peek(targets, edge) < row:
                other = first_leaf(links, np.int64(peek(targets, edge)))  # type: ignore[arg-type]
                poke(links, max(own, other), min(own, other))
                own = min(own, other)


@kernel
def _copy_lists(
    distances: Array, indices: Array, starts: Array, targets: Array, lengths: Array, start: int, stop: int
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        for slot in range(k):
            poke(targets, starts[row] + slot, peek(indices, row * k + slot))
            poke(lengths, starts[row] + slot, peek(distances, row * k + slot))


@kernel
def _count(sources: Array, targets: Array, both_ways: bool, counts: Array, start: int, stop: int) -> None:
    for edge in range(start, stop):
        source, target = sources[edge], targets[edge]
        if target >= 0 and not (both_ways and source == target):
            counts[source] += 1
            if both_ways:
                counts[target] += 1


@kernel
def _place(
    sources: Array,
    targets: Array,
    lengths: Array,
    both_ways: bool,
    free: Array,
    placed_targets: Array,
    placed_lengths: Array,
    start: int,
    stop: int,
) -> None:
    for edge in range(start, stop):
        coming = peek(free, max(sources[min(edge + _EDGES_AHEAD, stop - 1)], 0))
        prefetch(placed_targets, coming)
        prefetch(placed_lengths, coming)
        source, target = sources[edge], targets[edge]
        if min(source, target) >= 0 and not (both_ways and source == target):
            place = peek(free, source)
            poke(free, source, place + 1)
            poke(placed_targets, place, target)
            poke(placed_lengths, place, lengths[edge])


@kernel
def _drop_repeats(
    ends: Array, last_place: Array, starts: Array, targets: Array, lengths: Array, start: int, stop: int
) -> None:
    """Closes up the rows that stop at `ends`, in order, and writes their new `starts`."""
    for row in range(start, stop):
        free = starts[row]
        for edge in range(ends[row - 1] if row else 0, ends[row]):
            target, length = peek(targets, edge), peek(lengths, edge)
            place = peek(last_place, target)
            if place >= starts[row]:
                poke(lengths, place, min(length, peek(lengths, place)))
            else:
                poke(last_place, target, free)
                poke(targets, free, target)
                poke(lengths, free, length)
                free += 1
        starts[row + 1] = free


@kernel
def _keep_shortest(
    starts: Array,
    targets: Array,
    lengths: Array,
    rows: Array,
    names: Array,
    distances: Array,
    indices: Array,
    start: int,
    stop: int,
) -> None:
    for query in range(start, stop):
        n_found = 0
        for edge in range(starts[rows[query]], starts[rows[query] + 1]):
            name = peek(names, peek(targets, edge))
            if name >= 0:
                n_found = insert(distances[query], indices[query], n_found, peek(lengths, edge), name)

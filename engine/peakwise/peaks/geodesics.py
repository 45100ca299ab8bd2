"""Decision graphs on the lengths of shortest paths. The searches are sequential, and run on the host."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from peakwise_kernels import Array
from peakwise_kernels.cpu.edges import Adjacency, first_linked

from .parents import NO_PARENT, DecisionGraph, with_top_delta
from .rows import Rows

_EDGES_TO_SWEEP = 1 << 22
_LENGTHS_PER_BLOCK = 1 << 20


def longest_path(graph: Adjacency, cores: Array) -> float:
    """The longest finite geodesic between two of these nodes, which come densest first.

    A search from one core bounds the others' longest, so few are needed. A large graph gets only one in each
    part, from its sparsest core, which finds at least half of the answer.
    """
    matrix, parts = _as_matrix(graph), np.unique(first_linked(graph).take(cores), return_inverse=True)[1]
    bounds, longest = np.where(np.bincount(parts).take(parts) > 1, np.inf, 0), 0.0
    for _ in range(max(1, _EDGES_TO_SWEEP // len(graph.targets))):
        hopeful = np.argsort(bounds, kind="stable")[::-1][: (bounds > longest).sum()]
        if not len(hopeful):
            break
        sources = hopeful[np.unique(parts.take(hopeful), return_index=True)[1]]
        lengths = dijkstra(matrix, indices=cores.take(sources), min_only=True).take(cores)
        farthest = np.zeros(len(cores))
        np.maximum.at(farthest, parts, lengths)
        bounds = np.minimum(bounds, lengths + farthest.take(parts))
        longest = max(longest, float(farthest.take(parts.take(sources)).max()))
    return longest


def all_geodesics(rows: Rows, graph: Adjacency) -> Array:
    """The matrix of all shortest paths. Rows that no path joins are twice the longest apart."""
    matrix, lengths, longest = _as_matrix(graph), np.empty((len(rows), len(rows))), 0.0
    for block in _blocks(len(rows)):
        rows.backend.report("paths", block.start, len(rows))
        lengths[block] = found = dijkstra(matrix, indices=np.arange(len(rows))[block])
        longest = max(longest, found.max(where=found < np.inf, initial=0))
    rows.backend.report("paths", len(rows), len(rows))
    return np.minimum(lengths, 2 * longest or 1, out=lengths)


def decision_graph_of_matrix(rows: Rows, lengths: Array, fraction: float) -> DecisionGraph:
    """The classic Gaussian density and parents on a matrix of distances, by position and on the host."""
    backend, pairs = rows.backend, np.concatenate([line[:row] for row, line in enumerate(lengths)])
    place = max(math.floor(fraction * len(pairs) + 0.5), 1) - 1
    pairs.partition(place)
    radius = float(pairs[place] or pairs.min(where=pairs > 0, initial=np.inf))
    del pairs
    sums = [np.exp(-((lengths[block] / radius) ** 2)).sum(axis=1) - 1 for block in _blocks(len(rows))]
    density = backend.asarray(np.concatenate(sums))
    rank = backend.rank(density, rows.order)
    by_rank = np.argsort(backend.to_host(rank)).astype(np.int32)
    parent = np.full(len(rows), NO_PARENT, np.int32)
    for place, row in enumerate(by_rank[1:], start=1):
        parent[row] = by_rank[lengths[row].take(by_rank[:place]).argmin()]
    delta = lengths[np.arange(len(rows)), parent]
    return with_top_delta(density, rank, backend.asarray(delta), backend.asarray(parent))


def _blocks(n_rows: int) -> list[slice]:
    step = max(1, _LENGTHS_PER_BLOCK // n_rows)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def _as_matrix(graph: Adjacency) -> sparse.csr_array:
    n_nodes = len(graph.starts) - 1
    parts = (
        graph.lengths[:-1].astype(np.float64, copy=False),
        graph.targets[:-1],
        graph.starts.astype(np.int32),
    )
    return sparse.csr_array(parts, (n_nodes, n_nodes))

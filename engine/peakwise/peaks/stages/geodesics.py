"""Decision graphs on the lengths of shortest paths. The searches are sequential, and run on the host."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from peakwise_kernels import Array
from peakwise_kernels.cpu.edges import Adjacency
from peakwise_kernels.cpu.paths import nearest_by_path

from ..parents import NO_PARENT, DecisionGraph, with_top_delta
from ..rows import Rows

_EDGES_TO_SWEEP = 1 << 22
_LENGTHS_PER_BLOCK = 1 << 20


def longest_path(graph: Adjacency, cores: Array, parts: Array) -> float:
    """The longest geodesic between two of these nodes, which come densest first, in one part of the graph.

    A search from one core bounds the others' longest, so few are needed. A large graph gets only one in each
    part, from its sparsest core, which finds at least half of the answer.
    """
    sizes, numbers = np.bincount(parts).take(parts), np.full(len(graph.starts) - 1, -1, np.int32)
    numbers[cores] = np.arange(len(cores))
    bounds, longest = np.where(sizes > 1, np.inf, 0), 0.0
    for _ in range(max(1, _EDGES_TO_SWEEP // len(graph.targets))):
        hopeful = np.argsort(bounds, kind="stable")[::-1][: (bounds > longest).sum()]
        if not len(hopeful):
            break
        sources = hopeful[np.unique(parts.take(hopeful), return_index=True)[1]]
        # The results are as wide as the largest part, so parts of like size go together.
        magnitudes = np.frexp(sizes.take(sources))[1]
        for group in (sources[magnitudes == magnitude] for magnitude in np.unique(magnitudes)):
            nothing, width = np.full(len(group), -1), sizes.take(group).max()
            lengths, found = nearest_by_path(graph, numbers, cores.take(group), nothing, nothing, width)
            farthest = lengths.max(axis=1, where=found >= 0, initial=0, keepdims=True)
            np.minimum.at(bounds, found[found >= 0], (lengths + farthest)[found >= 0])
            longest = max(longest, float(farthest.max()))
    return longest


def all_geodesics(rows: Rows, graph: Adjacency) -> Array:
    """The matrix of all shortest paths. Rows that no path joins are twice the longest apart."""
    lengths, longest = np.empty((len(rows), len(rows))), 0.0
    matrix = sparse.csr_array(
        (graph.lengths[:-1], graph.targets[:-1], graph.starts.astype(np.int32)), lengths.shape
    )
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

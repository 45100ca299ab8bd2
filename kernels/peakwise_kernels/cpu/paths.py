"""Shortest paths through a sparse graph. The walk is sequential, so every backend calls this one."""

from typing import Any

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .pool import Pool

_SOURCES_PER_BLOCK = 256


def nearest_by_path(
    graph: Any, keys: Array, sources: Array, skip_from: Array, skip_to: Array
) -> tuple[Array, Array]:
    """For each source, the path length and key of the nearest row whose key is outside its skipped range.

    `graph` is a CSR matrix of lengths. Rows with a negative key are only passed through. A source that can
    reach no such row gets (inf, -1), after a walk through all that it can reach.
    """
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data.astype(np.float64)
    queries = tuple(values.astype(np.int32) for values in (keys, sources, skip_from, skip_to))
    seen = np.empty(len(keys)), np.full(len(keys), -1, np.int32)
    heap = np.empty(graph.nnz + 1), np.empty(graph.nnz + 1, np.int32)
    results = np.full(len(sources), np.inf), np.full(len(sources), -1, np.int32)
    # One thread, because the walks share their scratch arrays. Blocks keep Ctrl-C prompt.
    Pool(1).run(
        lambda *block: _walk(edges, queries, seen, heap, results, *block), len(sources), _SOURCES_PER_BLOCK
    )
    return results


@inlined
def _sift_up(heap: Any, slot: int, length: float, row: int) -> None:
    """Put an entry into the gap at `slot`, or above it."""
    lengths, rows = heap
    while slot > 0:
        above = (slot - 1) // 2
        if lengths[above] <= length:
            break
        lengths[slot], rows[slot], slot = lengths[above], rows[above], above
    lengths[slot], rows[slot] = length, row


@inlined
def _drop_top(heap: Any, size: int) -> None:
    """`size` is that which remains. The gap sinks to the bottom, where the last entry fills it."""
    lengths, rows = heap
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += child + 1 < size and lengths[child + 1] < lengths[child]
        lengths[slot], rows[slot], slot = lengths[child], rows[child], child
    _sift_up(heap, slot, lengths[size], rows[size])


@kernel
def _walk(edges: Any, queries: Any, seen: Any, heap: Any, results: Any, start: int, stop: int) -> None:
    """Dijkstra's search from each source, as far as its first answer."""
    starts, targets, edge_lengths = edges
    keys, sources, skip_from, skip_to = queries
    shortest, last_query = seen
    for query in range(start, stop):
        shortest[sources[query]], last_query[sources[query]], size = 0, query, 1
        _sift_up(heap, 0, 0.0, sources[query])
        while size:
            length, row = heap[0][0], heap[1][0]
            size -= 1
            _drop_top(heap, size)
            if length > shortest[row]:
                continue
            if 0 <= keys[row] < skip_from[query] or keys[row] > skip_to[query]:
                results[0][query], results[1][query] = length, keys[row]
                break
            for edge in range(starts[row], starts[row + 1]):
                target, further = targets[edge], length + edge_lengths[edge]
                if last_query[target] != query or further < shortest[target]:
                    shortest[target], last_query[target] = further, query
                    _sift_up(heap, size, further, target)
                    size += 1

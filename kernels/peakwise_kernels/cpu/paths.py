"""Shortest paths through a sparse graph. The walk is sequential, so every backend calls this one."""

from typing import Any

import numpy as np

from ..backend import Array
from .jit import kernel
from .merging.heap import Heap, make_heap, set_score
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
    heap = make_heap(len(keys))
    results = np.full(len(sources), np.inf), np.full(len(sources), -1, np.int32)
    # One thread, because the walks share their scratch arrays. Blocks keep Ctrl-C prompt.
    Pool(1).run(
        lambda *block: _walk(edges, queries, seen, heap, results, *block), len(sources), _SOURCES_PER_BLOCK
    )
    return results


@kernel
def _walk(edges: Any, queries: Any, seen: Any, heap: Heap, results: Any, start: int, stop: int) -> None:
    """Dijkstra's search from each source, as far as its first answer."""
    starts, targets, edge_lengths = edges
    keys, sources, skip_from, skip_to = queries
    shortest, last_query = seen
    for query in range(start, stop):
        shortest[sources[query]], last_query[sources[query]] = 0, query
        set_score(heap, sources[query], 0.0)
        while heap.scores[0] < np.inf:
            length, row = heap.scores[0], heap.items[0]
            set_score(heap, row, np.inf)
            if results[1][query] >= 0:
                continue  # empties the heap for the next source
            if 0 <= keys[row] < skip_from[query] or keys[row] > skip_to[query]:
                results[0][query], results[1][query] = length, keys[row]
                continue
            for edge in range(starts[row], starts[row + 1]):
                target, further = targets[edge], length + edge_lengths[edge]
                if last_query[target] != query or further < shortest[target]:
                    shortest[target], last_query[target] = further, query
                    set_score(heap, target, further)

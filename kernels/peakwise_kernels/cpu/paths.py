"""Shortest paths through a sparse graph. The walk is sequential, so every backend calls this one."""

from typing import Any

import numpy as np

from ..backend import Array, Graph
from .edges import Adjacency
from .jit import kernel
from .merging.heap import Heap, make_heap, set_score
from .pool import Pool

_SOURCES_PER_BLOCK = 256


def nearest_by_path(
    graph: Adjacency, keys: Array, sources: Array, skip_from: Array, skip_to: Array, k: int = 1
) -> Graph:
    """For each source, the path lengths and keys of the k nearest rows with keys outside its skipped range.

    Rows with a negative key are only passed through. A source that can reach too few such rows gets
    (inf, -1) for the rest, after a walk through all that it can reach.
    """
    queries = tuple(values.astype(np.int32) for values in (keys, sources, skip_from, skip_to))
    seen = np.empty(len(keys)), np.full(len(keys), -1, np.int32)
    heap = make_heap(len(keys))
    results = Graph(np.full((len(sources), k), np.inf), np.full((len(sources), k), -1, np.int32))
    # One thread, because the walks share their scratch arrays. Blocks keep Ctrl-C prompt.
    Pool(1).run(
        lambda *block: _walk(graph, queries, seen, heap, *results, *block), len(sources), _SOURCES_PER_BLOCK
    )
    return results


@kernel
def _walk(
    graph: Adjacency, queries: Any, seen: Any, heap: Heap, lengths: Array, found: Array, start: int, stop: int
) -> None:
    """Dijkstra's search from each source, as far as its last answer."""
    keys, sources, skip_from, skip_to = queries
    shortest, last_query = seen
    for query in range(start, stop):
        shortest[sources[query]], last_query[sources[query]], n_found = 0, query, 0
        set_score(heap, sources[query], 0.0)
        while heap.scores[0] < np.inf:
            length, row = heap.scores[0], heap.items[0]
            set_score(heap, row, np.inf)
            if n_found < found.shape[1] and (0 <= keys[row] < skip_from[query] or keys[row] > skip_to[query]):
                lengths[query, n_found], found[query, n_found] = length, keys[row]
                n_found += 1
            if n_found == found.shape[1]:
                continue  # empties the heap for the next source
            for edge in range(graph.starts[row], graph.starts[row + 1]):
                target, further = graph.targets[edge], length + graph.lengths[edge]
                if last_query[target] != query or further < shortest[target]:
                    shortest[target], last_query[target] = further, query
                    set_score(heap, target, further)

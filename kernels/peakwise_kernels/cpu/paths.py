"""Shortest paths through a sparse graph. The walk is sequential, so every backend calls this one."""

from typing import Any

import numpy as np

from ..backend import Array, Graph
from .edges import Adjacency
from .jit import inlined, kernel
from .merging.heap import Heap, set_score
from .pool import Pool
from .vectors import peek, prefetch

_SOURCES_PER_BLOCK = 256


def nearest_by_path(
    graph: Adjacency, keys: Array, sources: Array, skip_from: Array, skip_to: Array, k: int = 1
) -> Graph:
    """For each source, the path lengths and keys of the k nearest rows with keys outside its skipped range.

    Rows with a negative key are only passed through. A source that can reach too few such rows gets
    (inf, -1) for the rest, after a walk through all that it can reach.
    """
    queries = tuple(values.astype(np.int32, copy=False) for values in (keys, sources, skip_from, skip_to))
    # Short walks touch little of these, and memory that is never written costs nothing.
    seen = np.empty(len(keys)), np.zeros(len(keys), np.int32)
    heap = Heap(np.empty(len(keys), np.int32), np.empty(len(keys)), np.empty(len(keys), np.int32))
    results = Graph(np.full((len(sources), k), np.inf), np.full((len(sources), k), -1, np.int32))
    # One thread, because the walks share their scratch arrays. Blocks keep Ctrl-C prompt.
    Pool(1).run(
        lambda *block: _walk(graph, queries, seen, heap, *results, *block), len(sources), _SOURCES_PER_BLOCK
    )
    return results


@inlined
def _first(heap: Heap, size: int) -> Heap:
    """Only the rows that a walk has reached are kept in order, as they are few."""
    return Heap(heap.items[:size], heap.scores[:size], heap.places)


@kernel
def _walk(
    graph: Adjacency, queries: Any, seen: Any, heap: Heap, lengths: Array, found: Array, start: int, stop: int
) -> None:
    """Dijkstra's search from each source, as far as its last answer."""
    keys, sources, skip_from, skip_to = queries
    shortest, last_walk = seen
    for query in range(start, stop):
        source, walk, size, n_found = sources[query], query + 1, 1, 0
        shortest[source], last_walk[source], heap.items[0], heap.scores[0] = 0, walk, source, 0
        while size and n_found < found.shape[1]:
            length, row = heap.scores[0], heap.items[0]
            size -= 1
            if size:
                heap.places[heap.items[size]] = 0
                set_score(_first(heap, size), heap.items[size], heap.scores[size])
                prefetch(graph.targets, graph.starts[heap.items[0]])
                prefetch(graph.lengths, graph.starts[heap.items[0]])
            if 0 <= keys[row] < skip_from[query] or keys[row] > skip_to[query]:
                lengths[query, n_found], found[query, n_found] = length, keys[row]
                n_found += 1
            for edge in range(graph.starts[row], graph.starts[row + 1]):
                target, further = peek(graph.targets, edge), length + peek(graph.lengths, edge)
                if peek(last_walk, target) != walk:
                    last_walk[target], heap.places[target] = walk, size
                    size += 1
                elif further >= peek(shortest, target):
                    continue
                shortest[target] = further
                set_score(_first(heap, size), target, further)

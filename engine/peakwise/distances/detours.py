"""Distances between rows that a sparse graph does not link directly."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from peakwise_kernels import Array


def nearest_unlinked(
    graph: Any, keys: Array, sources: Array, skip_from: Array, skip_to: Array
) -> tuple[Array, Array]:
    """Distance and key of each source's nearest row outside a range of keys, by way of other rows.

    Without a path, it is the lowest such key, at twice the longest link or path. A negative key marks a row
    that is not wanted. Where the range takes in every key, the answer is (inf, -1).
    """
    from peakwise_kernels.cpu.paths import nearest_by_path

    # The graph is symmetric, and SciPy finds strong components without transposing it.
    n_parts, part = connected_components(graph, connection="strong")
    lowest, highest = np.full(n_parts, len(keys), keys.dtype), np.full(n_parts, -1, keys.dtype)
    np.minimum.at(lowest, part[keys >= 0], keys[keys >= 0])
    np.maximum.at(highest, part, keys)
    has_path = (lowest[part[sources]] < skip_from) | (highest[part[sources]] > skip_to)
    lengths, by_path = nearest_by_path(graph, keys, sources[has_path], skip_from[has_path], skip_to[has_path])

    found = np.where(skip_from > 0, 0, skip_to.astype(np.int64) + 1)
    found[found > keys.max()] = -1
    far = 2 * max(float(graph.data.max()), lengths.max(initial=0)) or 1.0
    distances = np.where(found < 0, np.inf, far)
    distances[has_path], found[has_path] = lengths, by_path
    return distances.astype(graph.dtype), found.astype(np.int32)

"""Distances between rows that a sparse graph does not link directly."""

import numpy as np

from peakwise_kernels import Array, Graph

from .stored import SparseTable


def nearest_unlinked(
    table: SparseTable, keys: Array, sources: Array, skip_from: Array, skip_to: Array
) -> tuple[Array, Array]:
    """Distance and key of each source's nearest row outside a range of keys, by way of other rows.

    Without a path, it is the lowest such key, at twice the longest link or path. A negative key marks a row
    that is not wanted. Where the range takes in every key, the answer is (inf, -1).
    """
    from peakwise_kernels.cpu.paths import nearest_by_path

    part = table.parts
    lowest, highest = np.full_like(keys, len(keys)), np.full_like(keys, -1)
    np.minimum.at(lowest, part[keys >= 0], keys[keys >= 0])
    np.maximum.at(highest, part, keys)
    has_path = (lowest[part[sources]] < skip_from) | (highest[part[sources]] > skip_to)
    queries = sources[has_path], skip_from[has_path], skip_to[has_path]
    lengths, by_path = (values[:, 0] for values in nearest_by_path(table.on_host, keys, *queries))

    found = np.where(skip_from > 0, 0, skip_to.astype(np.int64) + 1)
    found[found > keys.max()] = -1
    distances = np.where(found < 0, np.inf, _far(table, lengths))
    distances[has_path], found[has_path] = lengths, by_path
    return distances.astype(table.values.dtype), found.astype(np.int32)


def fill_lists(table: SparseTable, names: Array, sources: Array, lists: Graph) -> Graph:
    """Complete the sources' lists with the rows nearest by path or, failing those, with far ones."""
    from peakwise_kernels.cpu.paths import nearest_by_path

    (n_short, k), own = lists.indices.shape, names[sources]
    lengths, by_path = nearest_by_path(table.on_host, names, sources, own, own, k)
    anyone = np.broadcast_to(np.arange(k + 1, dtype=np.int32), (n_short, k + 1))
    far = np.full(anyone.shape, _far(table, lengths[by_path >= 0]))
    indices, distances = (
        np.hstack([lists.indices, by_path, anyone]),
        np.hstack([lists.distances, lengths, far]),
    )
    # Each row counts where it is first named, and a list takes the first k that it is offered.
    order = indices.argsort(axis=1, kind="stable")
    is_first = np.diff(np.take_along_axis(indices, order, axis=1), axis=1, prepend=-1) > 0
    is_new = np.empty_like(is_first)
    np.put_along_axis(is_new, order, is_first, axis=1)
    is_new &= indices != own[:, None]
    taken = is_new & (is_new.cumsum(axis=1) <= k)
    filled = distances[taken].reshape(-1, k).astype(lists.distances.dtype), indices[taken].reshape(-1, k)
    order = np.lexsort(filled[::-1])
    return Graph(*(np.take_along_axis(part, order, axis=1) for part in filled))


def _far(table: SparseTable, path_lengths: Array) -> float:
    return 2 * max(table.longest, float(path_lengths.max(initial=0))) or 1.0

"""Joins the parts of a neighbour graph that no edge connects."""

import numpy as np

from peakwise_kernels import Array, Backend, Index
from peakwise_kernels.borders import TILT, Borders, Terrain, edge_level

_NO_WIDTH = 1e-9
# Up to this many rows, all look for another part. Beyond it only peaks do, and the rows they find look back.
_ALL_ROWS = 4096
_HOPS = 3


def components(n_nodes: int, pairs: Array) -> tuple[int, Array]:
    """The number of connected parts, and each node's. They are numbered by their first nodes."""
    roots = np.arange(n_nodes, dtype=np.int32)
    one, other = pairs.T
    while len(one):
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while ((further := roots.take(roots)) != roots).any():
            roots = further
        one, other = roots.take(one), roots.take(other)
        one, other = one[one != other], other[one != other]
    numbers = (roots == np.arange(n_nodes)).cumsum(dtype=np.int32)
    return int(numbers[-1]) if n_nodes else 0, numbers.take(roots) - 1


def find_bridges(
    backend: Backend, index: Index, terrain: Terrain, basins: Array, peaks: Array, touching: Array
) -> list[Borders]:
    """Borders of no width between near rows of different parts, for each of Borůvka's rounds."""
    rounds: list[Borders] = []
    n_parts, parts = components(len(peaks), touching)
    while n_parts > 1:
        ends, lengths = _near_pairs(
            backend, index, backend.gather(backend.asarray(parts), basins), n_parts, peaks
        )
        heights, radii, pairs, input_rows = (
            backend.to_host(values.take(backend.asarray(ends)))
            for values in (terrain.heights, terrain.radii, basins, index.order)
        )
        chosen = shortest_pairs(parts[pairs], lengths, input_rows[:, 0])
        rounds.append(
            as_bridges(pairs[chosen], lengths[chosen], heights[chosen], radii[chosen], terrain.dimension)
        )
        n_parts, joined = components(n_parts, parts[rounds[-1].pairs])
        parts = joined.take(parts)
    return rounds


def plan_hops(n_rows: int) -> tuple[bool, int]:
    """Whether all rows look for another part, or only peaks; and how many searches follow each other."""
    return (True, 1) if n_rows <= _ALL_ROWS else (False, _HOPS)


def shortest_pairs(parts: Array, lengths: Array, first_rows: Array) -> Array:
    """Of pairs of rows in these pairs of parts, the shortest for each two parts."""
    shortest = np.lexsort((first_rows, lengths))  # positions differ between devices
    joined = np.sort(parts[shortest], axis=1).astype(np.int64)
    return shortest[np.unique(joined[:, 0] << 32 | joined[:, 1], return_index=True)[1]]


def as_bridges(basins: Array, lengths: Array, heights: Array, radii: Array, dimension: float) -> Borders:
    """From what is known of both ends of each."""
    levels = edge_level(heights[:, 0], heights[:, 1], lengths, radii.min(axis=1), dimension)
    widths = np.full(len(lengths), _NO_WIDTH)
    return Borders(np.sort(basins, axis=1), widths, np.log(widths) + TILT * levels, levels)


def _near_pairs(
    backend: Backend, index: Index, parts: Array, n_parts: int, peaks: Array
) -> tuple[Array, Array]:
    """On the host: pairs of positions in different parts, at least one for each part, and their lengths."""
    xp = backend.xp
    sizes = backend.to_host(backend.sum_per_label(parts, None, n_parts)).astype(np.int32)
    keys = backend.rank_by_label(parts, sizes, index.order)  # each part is one range of these
    lasts = np.cumsum(sizes, dtype=np.int32) - 1
    skip_from, skip_to = backend.asarray(lasts - sizes + 1), backend.asarray(lasts)
    from_all, n_hops = plan_hops(len(parts))
    asking = xp.arange(len(parts), dtype=xp.int32) if from_all else xp.sort(peaks).astype(xp.int32)
    ends, lengths = [], []
    for _ in range(n_hops):
        own = parts.take(asking)
        distance, found = backend.nearest_outside(index, keys, asking, skip_from.take(own), skip_to.take(own))
        ends.append(np.column_stack([backend.to_host(asking), backend.to_host(found)]))
        lengths.append(backend.to_host(xp.sqrt(distance) if index.metric.is_squared else distance))
        asking = xp.unique(found)
    return np.concatenate(ends), np.concatenate(lengths).astype(np.float64)

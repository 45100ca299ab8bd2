"""Sums the edges that cross between basins, in a hash table for each block of rows."""

import numpy as np

from ..backend import Array, Graph
from ..borders import TILT, Borders, Terrain, edge_level, pool_borders
from .jit import inlined, kernel
from .pool import Pool
from .vectors import peek

_BLOCK = 1 << 14
_WIDTH, _TOP, _WEIGHT, _LEVELS = range(4)  # weights are relative to that of a unit width at the _TOP level

inlined(edge_level)


def borders(graph: Graph, terrain: Terrain, basins: Array, shared: Array | None, pool: Pool) -> Borders:
    parts: dict[int, Borders] = {}
    shared, tilt = (np.empty((0, 0), np.uint8), TILT) if shared is None else (shared, 0.0)

    def sum_block(start: int, stop: int) -> None:
        capacity, count = _BLOCK // 4, -1
        while count < 0:
            table = np.full(2 * capacity, -1, np.int32)
            pairs, sums = np.empty((capacity, 2), np.int32), np.empty((capacity, 4))
            count = _sum_edges(*graph, *terrain, shared, tilt, basins, table, pairs, sums, start, stop)
            capacity *= 4
        width, top, weight, levels = sums[:count].T
        parts[start] = Borders(
            pairs[:count].copy(), width.copy(), tilt * top + np.log(weight), levels / weight
        )

    pool.run(sum_block, len(basins), _BLOCK, "saddles")
    return pool_borders([parts[start] for start in sorted(parts)])


@kernel
def _sum_edges(
    distances: Array,
    indices: Array,
    heights: Array,
    radii: Array,
    reach: Array,
    dimension: float,
    shared: Array,
    tilt: float,
    basins: Array,
    table: Array,
    pairs: Array,
    sums: Array,
    start: int,
    stop: int,
) -> int:
    """Returns the number of pairs, or -1 if there is no room for them."""
    count = 0
    for row in range(start, stop):
        own, last, entry, step = basins[row], -1, 0, 1 / reach[row]
        for slot in range(reach[row]):
            neighbor = peek(indices, row * indices.shape[1] + slot)
            other = peek(basins, neighbor)
            if other == own:
                continue
            if len(shared):
                level, width = np.float64(shared[row, slot]), step
            else:
                length, radius = distances[row, slot], min(radii[row], peek(radii, neighbor))
                level = edge_level(heights[row], peek(heights, neighbor), length, radius, dimension)
                width = 3 * ((1 - (slot + 0.5) * step) * step) ** 2
            if other != last:
                last, low, high = other, min(own, other), max(own, other)
                cell = (low * 0x9E3779B1 + high) * 0x2545F491 >> 16 & len(table) - 1
                while table[cell] >= 0 and (pairs[table[cell], 0] != low or pairs[table[cell], 1] != high):
                    cell = cell + 1 & len(table) - 1
                if table[cell] < 0:
                    if count == len(pairs):
                        return -1
                    table[cell], pairs[count, 0], pairs[count, 1] = count, low, high
                    sums[count, _WIDTH] = sums[count, _WEIGHT] = sums[count, _LEVELS] = 0
                    sums[count, _TOP] = level
                    count += 1
                entry = table[cell]
            if level > sums[entry, _TOP]:
                fading = np.exp(tilt * (sums[entry, _TOP] - level))
                sums[entry, _WEIGHT] *= fading
                sums[entry, _LEVELS] *= fading
                sums[entry, _TOP] = level
            weight = width * np.exp(tilt * (level - sums[entry, _TOP])) if tilt else width
            sums[entry, _WIDTH] += width
            sums[entry, _WEIGHT] += weight
            sums[entry, _LEVELS] += weight * level
    return count

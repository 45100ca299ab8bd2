"""Sums the edges that cross between basins: lists them a block of rows at a time, and pools them by pair."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..backend import Array
from ..borders import GAP, LOW, TILT, Borders, Terrain
from .launcher import Launcher
from .runs import Runs

# Fixed, unlike the scratch budget: the blocks decide the order of the sums, and so their last bits.
SLOTS_PER_BLOCK = 1 << 24


class _Stretches(NamedTuple):
    """Single edges, or sums of them."""

    pairs: Array  # int64: the lower basin in the high half, the other in the low half
    width: Array
    log_weight: Array
    level: Array


def sum_borders(
    launch: Launcher,
    graph: tuple[Array, Array, int, int],
    terrain: Terrain,
    basins: Array,
    shared: Array | None,
    report: Callable[[int, int], None],
) -> Borders:
    xp, (distances, _, n_rows, k) = launch.xp, graph
    counts = xp.zeros(n_rows + 1, np.int32)
    launch("count_crossings", distances.dtype, n_rows, graph, terrain.reach, basins, counts[1:])
    firsts = counts.cumsum(dtype=np.int64)
    block, parts = max(1, SLOTS_PER_BLOCK // k), []
    for start in range(0, n_rows, block):
        report(start, n_rows)
        stop = min(start + block, n_rows)
        if count := int(firsts[stop] - firsts[start]):
            edges = _Stretches(xp.empty(count, np.int64), xp.empty(count), xp.empty(count), xp.empty(count))
            rows = basins, firsts, start, stop
            launch(
                "list_crossings",
                distances.dtype,
                stop - start,
                graph,
                terrain,
                (LOW, GAP, TILT if shared is None else 0.0),
                shared,
                *rows,
                edges,
            )
            parts.append(_pool(launch, edges))
    report(n_rows, n_rows)
    if not parts:
        return Borders(np.empty((0, 2), np.int32), np.empty(0), np.empty(0), np.empty(0))
    pooled = _pool(launch, _Stretches(*map(xp.concatenate, zip(*parts, strict=True))))
    pairs, *sums = (column.get() for column in pooled)
    return Borders(np.column_stack(np.divmod(pairs, 1 << 32)).astype(np.int32), *sums)


def _pool(launch: Launcher, stretches: _Stretches) -> _Stretches:
    runs = Runs(launch, stretches.pairs)
    width, log_weight, level = (column.take(runs.order) for column in stretches[1:])
    top = runs.combine("max_runs", log_weight)
    shares = launch.xp.exp(log_weight - top.take(runs.numbers))
    total, levels, width = (runs.combine("sum_runs", values) for values in (shares, shares * level, width))
    return _Stretches(runs.keys, width, top + launch.xp.log(total), levels / total)

"""Each row's basin, which goes by the name of its peak, and each part's sums over basins and borders."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Graph
from peakwise_kernels.borders import Borders, Terrain
from peakwise_kernels.cpu.merging.sweep import Basins

from ...peaks.saddle.communities import MOST_ROUNDS, SETTLED, sum_communities
from ...peaks.saddle.terrain import links_to_try
from ...peaks.saddle.tree import ValleyTest, densest_rows, sum_basins
from ..spread import Spread
from .following import find_roots, walk
from .patch import Ghosts, Patch, total
from .terrain import TERRAIN


class PartSums(NamedTuple):
    names: Array  # of the basins of its own rows, ascending
    sums: Basins
    tops: Array  # the name of each one's densest row in this part, and
    top_densities: Array
    borders: Borders  # between the names of basins


def find_basins(patches: Spread, ghosts: Ghosts, test: ValleyTest, n_rows: int, by_links: bool) -> Spread:
    patches = ghosts.share(patches.map(_smooth), "list_heights")
    patches = patches.map(_climb, n_links=1 if by_links else links_to_try(test.k, test.total_mass))
    patches = ghosts.share(find_roots(patches, "basins"), "basins")
    for _ in range(MOST_ROUNDS if by_links else 0):
        patches = ghosts.share(patches.map(_vote), "basins")
        if total(patches, "has_moved") <= SETTLED * n_rows:
            break
    return patches


def sum_parts(patches: Spread, ghosts: Ghosts, dimension: float, by_links: bool) -> Spread:
    if by_links:
        patches = patches.plan(_count_shared, ghosts.ask(patches, _lists_of))
    return patches.map(_sum_part, dimension=dimension, by_links=by_links)


def _smooth(patch: Patch) -> Patch:
    with patch.on_device("reach", "heights") as (backend, graph, reach, heights):
        return patch.with_results(backend, list_heights=backend.list_means(graph, reach, heights))


def _climb(patch: Patch, n_links: int) -> Patch:
    with patch.on_device("reach", "list_heights", "tie_order") as (backend, graph, reach, heights, tie_order):
        links = backend.uphill_links(graph, backend.xp.minimum(reach, n_links), heights, tie_order)
        links = backend.to_host(links)[: len(patch)]
    stops = np.flatnonzero((links == np.arange(len(links))) | (links >= len(links)))
    return walk(patch, links, stops, patch["names"].take(links.take(stops)))


def _numbered(names: Array) -> tuple[Array, Array]:
    """The distinct names, and each one's place among them."""
    distinct = np.unique(names)
    return distinct, np.searchsorted(distinct, names).astype(np.int32)


def _vote(patch: Patch) -> Patch:
    names, before = _numbered(patch["basins"])
    with patch.on_device("reach") as (backend, graph, reach):
        after = backend.to_host(backend.majority_labels(graph, reach, backend.asarray(before)))
    return patch.having(basins=names.take(after), has_moved=after != before)


def _lists_of(patch: Patch, names: Array) -> list[Array]:
    return [patch["names"][patch.graph.indices.take(patch.locate(names), axis=0)]]


def _count_shared(patch: Patch, told: list[Array]) -> Patch:
    """One more row, which no own row lists, stands for all that ghosts list and this part lacks."""
    names, k = patch["names"], patch.graph.indices.shape[1]
    order, listed = names.argsort(), told[0] if told else np.empty((0, k), np.int64)
    found = order.take(np.searchsorted(names.take(order), listed), mode="clip")
    of_ghosts = np.where(names.take(found) == listed, found, len(names))
    indices = np.vstack(
        [patch.graph.indices[: len(patch)], of_ghosts, np.full(k, len(names))], dtype=np.int32
    )
    with patch.shard.index.open() as (backend, _):
        graph = Graph(backend.xp.zeros(indices.shape, patch.graph.distances.dtype), backend.asarray(indices))
        shared, means = backend.shared_neighbors(graph, backend.asarray(np.pad(patch["reach"], (0, 1))))
        return patch.with_results(backend, shared=shared[:-1], mean_shared=means)


def _sum_part(patch: Patch, dimension: float, by_links: bool) -> PartSums:
    seen, basins = _numbered(patch["basins"])
    is_own = np.bincount(basins[: len(patch)], minlength=len(seen)) > 0
    names, own_basins = seen[is_own], (is_own.cumsum(dtype=np.int32) - 1).take(basins[: len(patch)])
    with patch.on_device(*TERRAIN) as (backend, graph, heights, radii, reach):
        shared = backend.asarray(patch["shared"]) if by_links else None
        borders = backend.borders(
            graph, Terrain(heights, radii, reach, dimension), backend.asarray(basins), shared
        )
        columns = "mass", "mean_shared" if by_links else "heights", "spreads", "weights"
        own_basins, per_row = (
            backend.asarray(own_basins),
            (backend.asarray(patch.own(name)) for name in columns),
        )
        sums = (sum_communities if by_links else sum_basins)(backend, own_basins, len(names), *per_row)
        tops = densest_rows(backend, backend.asarray(patch.own("rank")), own_basins, len(names))[0]
    borders = borders._replace(pairs=seen[borders.pairs])
    return PartSums(names, sums, patch["names"].take(tops), patch["density"].take(tops), borders)

"""The tree of peaks. One task at a time holds an entry for each basin and each border, and never a row."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, select_backend
from peakwise_kernels.borders import Borders, pool_borders
from peakwise_kernels.cpu.merging.sweep import Basins

from ...peaks.cuts import significance, stable_counts
from ...peaks.saddle.bridges import as_bridges, components, plan_hops, shortest_pairs
from ...peaks.saddle.tree import (
    PeakTree,
    ValleyTest,
    join_basins,
    merge_by_density,
    merge_by_links,
    single_peak,
)
from ..held import Held, fetch, keep, task
from ..shard import Inquiry, Table, by_owner, excerpts
from ..spread import Spread, deliver, field
from .basins import PartSums
from .outside import Found, Outside, Ranked, rank_rows
from .patch import Patch, values_at


class Tree(NamedTuple):
    basins: Array  # their names, ascending
    peaks: PeakTree  # whose tops are names


class _Atlas(NamedTuple):
    basins: Array
    sums: Basins
    tops: Array
    top_ranks: Array
    borders: Borders


class _Pairs(NamedTuple):
    ends: Array  # two names each, and
    components: Array
    lengths: Array


def build_tree(
    patches: Spread, sums: Spread, regions: Held, test: ValleyTest, n_rows: int, by_links: bool
) -> Held:
    atlas, own_basins, bridges = keep(task(_pool, sums.values)), sums.map(field, name="names"), list[Held]()
    from_all, n_hops = plan_hops(n_rows)
    while fetch(task(_count_components, parts := keep(task(_components, atlas, bridges)))) > 1:
        search = Outside(patches.plan(_by_component, excerpts(parts, own_basins)), regions, above=False)
        if from_all:
            askers = patches.plan(_all_names).values
        else:
            askers = [
                task(_peaks_in, atlas, part=at, n_parts=len(patches), by_links=by_links)
                for at in range(len(patches))
            ]
        hops = [search.nearest(askers)]
        while len(hops) < n_hops:
            found = deliver(hops[-1].map(_found_by_owner, n_parts=len(patches)).post(), len(patches))
            hops.append(search.nearest(Spread(found, patches.homes).plan(_union)))
        pairs = patches.map(_shortest_in_part, *hops)
        ends = Inquiry(pairs.plan(_ends)).ask(patches, values_at, columns=("basins", "heights", "radii"))
        bridges = [*bridges, keep(task(_bridge, atlas, pairs.values, ends.values, dimension=test.dimension))]
    return keep(task(_merge, atlas, bridges, test=test, by_links=by_links))


def describe_tree(tree: Tree, n_clusters: int | None, min_size: int | None) -> tuple[list[int], Array | None]:
    """The stable numbers of clusters, and the significance of the clusters of this cut."""
    joined = join_basins(tree.peaks, n_clusters, min_size)
    return stable_counts(tree.peaks), joined and significance(tree.peaks, joined.labels, len(joined.centers))


def tree_of_one(patch: Patch) -> Tree:
    return Tree(patch["names"], single_peak(select_backend("cpu"))._replace(tops=patch["names"]))


def _pool(parts: list[PartSums]) -> _Atlas:
    names, numbers = np.unique(np.concatenate([part.names for part in parts]), return_inverse=True)
    sums = Basins(*map(np.concatenate, zip(*(part.sums for part in parts), strict=True)))
    # A basin's mass and height pool as a border's width and level do.
    pooled = pool_borders([Borders(np.column_stack([numbers, numbers]), *sums[:3])])
    tops, densities = (
        np.concatenate([p.tops for p in parts]),
        np.concatenate([p.top_densities for p in parts]),
    )
    densest_first = np.lexsort((tops, -densities))
    ranks = np.unique(numbers.take(densest_first), return_index=True)[1]
    borders = [
        p.borders._replace(pairs=np.searchsorted(names, p.borders.pairs).astype(np.int32)) for p in parts
    ]
    sums = Basins(*pooled[1:], np.bincount(numbers, sums.spread), np.bincount(numbers, sums.size))
    return _Atlas(names, sums, tops.take(densest_first.take(ranks)), ranks, pool_borders(borders))


def _components(atlas: _Atlas, bridges: list[Borders]) -> Table:
    pairs = np.vstack([found.pairs for found in (atlas.borders, *bridges)])
    return Table(atlas.basins, components(len(atlas.basins), pairs)[1])


def _count_components(parts: Table) -> int:
    return int(parts.values.max()) + 1


def _by_component(patch: Patch, parts: Table) -> Ranked:
    return rank_rows(patch, -parts.at(patch.own("basins")))


def _all_names(patch: Patch) -> Array:
    return patch.shard.names


def _peaks_in(atlas: _Atlas, part: int, n_parts: int, by_links: bool) -> Array:
    peaks = np.sort(atlas.tops) if by_links else atlas.basins
    return peaks[peaks % n_parts == part]


def _found_by_owner(found: Found, n_parts: int) -> dict[int, Array]:
    return by_owner(np.unique(found.names), n_parts)


def _union(letters: list[Array]) -> Array:
    return np.unique(np.concatenate([np.empty(0, np.int64), *letters]))


def _shortest(pairs: _Pairs) -> Array:
    return shortest_pairs(pairs.components, pairs.lengths, pairs.ends[:, 0])


def _shortest_in_part(patch: Patch, *hops: Found) -> _Pairs:
    found, metric = Found(*map(np.concatenate, zip(*hops, strict=True))), patch.shard.metric
    distances = metric.distance(found.reduced)
    pairs = _Pairs(
        np.column_stack([found.askers, found.names]),
        -np.column_stack([found.own_values, found.values]),
        (np.sqrt(distances) if metric.is_squared else distances).astype(np.float64),
    )
    chosen = _shortest(pairs)
    return _Pairs(*(values[chosen] for values in pairs))


def _ends(pairs: _Pairs) -> Array:
    return pairs.ends.ravel()


def _bridge(atlas: _Atlas, parts: list[_Pairs], ends: list[list[Array]], dimension: float) -> Borders:
    pairs = _Pairs(*map(np.concatenate, zip(*parts, strict=True)))
    chosen, columns = _shortest(pairs), zip(*filter(None, ends), strict=True)
    basins, heights, radii = (np.concatenate(column).reshape(-1, 2)[chosen] for column in columns)
    numbers = np.searchsorted(atlas.basins, basins).astype(np.int32)
    return as_bridges(numbers, pairs.lengths[chosen], heights, radii, dimension)


def _merge(atlas: _Atlas, bridges: list[Borders], test: ValleyTest, by_links: bool) -> Tree:
    if by_links:
        merged = merge_by_links(atlas.sums, atlas.borders, bridges, test.k, test.dimension)
    else:
        merged = merge_by_density(atlas.sums, atlas.borders, bridges, test)
    return Tree(atlas.basins, PeakTree(None, atlas.tops, atlas.top_ranks, *merged, dimension=test.dimension))

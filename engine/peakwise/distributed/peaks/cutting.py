"""Chooses centres, and labels each part's rows. Each way gives labelled patches and the centres' names."""

from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, select_backend

from ...peaks.centers import Clusters, above_thresholds, check_different_points, highest_gamma
from ...peaks.parents import NO_PARENT, DecisionGraph
from ...peaks.saddle.tree import join_basins
from ..held import Held, fetch, keep, task
from ..shard import Inquiry, Table, excerpts
from ..spread import Spread, field
from .following import find_roots, walk
from .patch import Patch, values_at
from .tree import Tree


class _Candidates(NamedTuple):
    names: Array
    density: Array
    delta: Array
    must_lead: Array


def cut_tree(
    patches: Spread, tree: Held, n_clusters: int | None, min_size: int | None
) -> tuple[Spread, Held]:
    own_basins = patches.map(_own_basins)
    joined = keep(task(_join, tree, n_clusters=n_clusters, min_size=min_size))
    if fetch(task(bool, joined)):
        labels = excerpts(task(_by_basin, tree, joined), own_basins)
        return patches.map(_label_basins, labels), task(field, joined, name="centers")
    # With more clusters than basins, the rest of the centres come off the decision graph.
    above = Inquiry(patches.plan(_parents_by_row)).ask(patches, values_at, columns=("basins",))
    patches = patches.map(_keep_to_basins, above, excerpts(task(_tops, tree), own_basins))
    return cut_by_gamma(patches, n_clusters or 0)


def cut_by_gamma(patches: Spread, count: int) -> tuple[Spread, Held]:
    return cut_at(
        patches, task(_highest_of_all, patches.plan(_highest_in_part, count=count).values, count=count)
    )


def cut_above(patches: Spread, min_density: float, min_delta: float) -> tuple[Spread, Held]:
    limits: dict[str, Any] = {"min_density": min_density, "min_delta": min_delta}
    return cut_at(patches, task(_all_above, patches.plan(_above_in_part, **limits).values, **limits))


def cut_at_rows(patches: Spread, given: Array, names: Array) -> tuple[Spread, Held]:
    """At these input rows, which have these names, and then at the densest row."""
    check_different_points(given, names)
    return cut_at(patches, task(_and_densest, patches.plan(_densest).values, names=names))


def cut_at(patches: Spread, centers: Held) -> tuple[Spread, Held]:
    centers = keep(centers)
    return find_roots(patches.map(_walk_to, centers), "labels").map(_number_centers, centers), centers


def _own_basins(patch: Patch) -> Array:
    return np.unique(patch["basins"])


def _join(tree: Tree, n_clusters: int | None, min_size: int | None) -> Clusters | None:
    return join_basins(tree.peaks, n_clusters, min_size)


def _by_basin(tree: Tree, joined: Clusters) -> Table:
    return Table(tree.basins, joined.labels)


def _tops(tree: Tree) -> Table:
    return Table(tree.basins, tree.peaks.tops)


def _label_basins(patch: Patch, labels: Table) -> Patch:
    return patch.having(labels=labels.at(patch["basins"]))


def _parents_by_row(patch: Patch) -> Array:
    parents: Array = np.where(patch["parents"] == NO_PARENT, patch["names"], patch["parents"])
    return parents.take(patch.position)


def _keep_to_basins(patch: Patch, above: list[Array], tops: Table) -> Patch:
    """A row whose parent is in another basin hangs on its own basin's top, and a top on nothing."""
    stays_inside, top = np.empty(len(patch), bool), tops.at(patch["basins"])
    stays_inside[patch.position] = above[0] == patch["basins"].take(patch.position)
    parents = np.where(stays_inside, patch["parents"], top)
    return patch.having(parents=np.where(top == patch["names"], NO_PARENT, parents))


def _candidates(patch: Patch, at: Array) -> _Candidates:
    names, density, delta, parents = (patch[name][at] for name in ("names", "density", "delta", "parents"))
    return _Candidates(names, density, delta, parents == NO_PARENT)


def _together(parts: list[_Candidates]) -> tuple[_Candidates, DecisionGraph]:
    every = _Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    return every, DecisionGraph(
        every.density, np.lexsort((every.names, -every.density)).argsort(), every.delta, None
    )


def _highest_in_part(patch: Patch, count: int) -> _Candidates:
    decision = DecisionGraph(patch["density"], patch["rank"], patch["delta"], None)
    roots, host = np.flatnonzero(patch["parents"] == NO_PARENT), patch.host
    return _candidates(patch, highest_gamma(host, decision, min(count, len(patch)), roots))


def _highest_of_all(parts: list[_Candidates], count: int) -> Array:
    every, decision = _together(parts)
    return every.names[highest_gamma(select_backend("cpu"), decision, count, np.flatnonzero(every.must_lead))]


def _above_in_part(patch: Patch, min_density: float, min_delta: float) -> _Candidates:
    density, delta = patch["density"], patch["delta"]
    is_wanted = (density > min_density) & (delta > min_delta) | (patch["parents"] == NO_PARENT)
    # The extremes go along, for the message if no row passes.
    is_wanted[[density.argmin(), delta.argmin()]] = True
    return _candidates(patch, is_wanted)


def _all_above(parts: list[_Candidates], min_density: float, min_delta: float) -> Array:
    every, decision = _together(parts)
    return every.names[above_thresholds(select_backend("cpu"), decision, min_density, min_delta)]


def _densest(patch: Patch) -> Array:
    return patch["names"][patch["parents"] == NO_PARENT]


def _and_densest(densest: list[Array], names: Array) -> Array:
    return np.concatenate([names, np.setdiff1d(np.concatenate(densest), names)])


def _walk_to(patch: Patch, centers: Array) -> Patch:
    goals, own_centers = patch["parents"].copy(), centers[patch.shard.owns(centers)]
    goals[patch.locate(own_centers)] = own_centers
    goes_on, links = patch.shard.owns(goals) & (goals != patch["names"]), np.zeros(len(patch), np.int32)
    links[goes_on] = patch.locate(goals[goes_on])
    return walk(patch, links, np.flatnonzero(~goes_on), goals[~goes_on])


def _number_centers(patch: Patch, centers: Array) -> Patch:
    return patch.having(
        labels=Table(np.sort(centers), centers.argsort().astype(np.int32)).at(patch["labels"])
    )

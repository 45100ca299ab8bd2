"""The decision graph: each row's density, and its nearest denser row in any part."""

import numpy as np

from peakwise_kernels import Array

from ...peaks.density import list_spans, neighbor_density
from ...peaks.parents import NO_PARENT
from ..held import Held
from ..spread import Spread
from .outside import Found, Outside, Ranked, rank_rows
from .patch import Ghosts, Patch


def find_floor(patches: Spread) -> float:
    """The smallest positive distance to a nearest neighbour, or else 1."""
    floor = min(patches.report(_smallest_distance))
    return float(floor) if floor < np.inf else 1.0


def decide(patches: Spread, ghosts: Ghosts, regions: Held, k: int, kind: str, is_weighted: bool) -> Spread:
    """Adds the columns density, rank, delta, parents (their names) and neighborhood."""
    patches = patches.map(_density, k=k, kind=kind, floor=find_floor(patches), is_weighted=is_weighted)
    patches = ghosts.share(patches, "density").map(_listed_parents)
    found = Outside(patches.plan(_by_density), regions, above=True).nearest(patches.plan(_unsettled))
    patches = patches.map(_settle, found)
    return patches.map(_crown, delta=max(patches.report(_largest_delta)))


def decide_alone(patch: Patch) -> Patch:
    """For a single distinct row."""
    zero, parents = np.zeros(1, patch.shard.points.dtype), np.full(1, NO_PARENT)
    return patch.having(
        density=np.ones(1), rank=np.zeros(1, np.int32), delta=zero, parents=parents, neighborhood=zero
    )


def _smallest_distance(patch: Patch) -> float:
    nearest = patch.graph.distances[: len(patch), 0]
    return float(nearest.min(initial=np.inf, where=nearest > 0))


def _density(patch: Patch, k: int, kind: str, floor: float, is_weighted: bool) -> Patch:
    with patch.on_device("weights") as (backend, graph, weights):
        density = neighbor_density(
            list_spans(backend, graph, weights if is_weighted else None, k, floor), kind
        )
        return patch.with_results(backend, density=density, neighborhood=graph.distances[:, -1].copy())


def _listed_parents(patch: Patch) -> Patch:
    with patch.on_device("density", "tie_order") as (backend, graph, density, tie_order):
        rank = backend.rank(density, tie_order)
        delta, parent = (
            backend.to_host(values)[: len(patch)] for values in backend.listed_parents(graph, rank)
        )
        parents = np.where(parent == NO_PARENT, NO_PARENT, patch["names"].take(parent))
        return patch.having(rank=backend.to_host(rank), delta=delta, parents=parents)


def _by_density(patch: Patch) -> Ranked:
    return rank_rows(patch, patch["density"])


def _unsettled(patch: Patch) -> Array:
    return np.sort(patch.own("names")[patch["parents"] == NO_PARENT])


def _settle(patch: Patch, found: Found) -> Patch:
    delta, parents, at = patch["delta"].copy(), patch["parents"].copy(), patch.locate(found.askers)
    has_one = found.reduced < np.inf
    delta[at] = patch.shard.metric.distance(np.where(has_one, found.reduced, 0))
    parents[at] = np.where(has_one, found.names, NO_PARENT)
    return patch.having(delta=delta, parents=parents)


def _largest_delta(patch: Patch) -> float:
    return float(patch["delta"].max())


def _crown(patch: Patch, delta: float) -> Patch:
    return patch.having(delta=np.where(patch["parents"] == NO_PARENT, delta, patch["delta"]))

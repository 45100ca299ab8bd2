"""Heights on the neighbour graph, from what is true of all parts together."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Graph, select_backend
from peakwise_kernels.borders import Terrain

from ...peaks.density import list_spans
from ...peaks.saddle import crowds, sampling, terrain
from ...peaks.saddle.communities import has_many_dimensions
from ...peaks.saddle.tree import SaddleRule, ValleyTest, first_entries
from ..shard import Shard
from ..spread import Spread
from .decision import find_floor
from .medians import median, value_of_rank
from .patch import Ghosts, Patch, total

TERRAIN = ("heights", "radii", "reach")


class Census(NamedTuple):
    """Of the distinct rows."""

    n_rows: int
    weight: float
    n_counted: float
    lightest: float
    heaviest: float

    @staticmethod
    def of(weights: Array) -> "Census":
        figures = weights.sum(), sampling.counted_weight(weights), weights.min(), weights.max()
        return Census(len(weights), *map(float, figures))

    @staticmethod
    def join(parts: list["Census"]) -> "Census":
        sizes, weights, counted, lightest, heaviest = zip(*parts, strict=True)
        return Census(sum(sizes), math.fsum(weights), math.fsum(counted), min(lightest), max(heaviest))

    @property
    def is_weighted(self) -> bool:
        return not self.lightest == self.heaviest == 1


def count_varying(shards: Spread) -> int:
    """The columns that vary within a part, or between parts."""
    varies, firsts = map(np.array, zip(*shards.report(_varying), strict=True))
    return int((varies | (firsts != firsts[0])).any(axis=0).sum())


def _varying(shard: Shard) -> tuple[Array, Array]:
    return terrain.varying_columns(select_backend("cpu"), shard.points), shard.points[0]


def survey(
    patches: Spread, ghosts: Ghosts, census: Census, k: int, rule: SaddleRule
) -> tuple[Spread, ValleyTest, bool]:
    """Adds the terrain's columns, mass and spreads. Also says whether the rule by links applies."""
    patches, (n_columns, shorten) = patches.map(_as_lengths), rule
    unit, divisor = _find_grid(patches, census)
    patches = patches.map(_count, unit=unit, divisor=divisor)
    mass, n_observations = (total(patches, name) if divisor else census.n_rows for name in ("mass", "counts"))
    k = min(k, sampling.default_neighbors(mass)) if shorten else k
    patches = patches.map(_spreads, k=k)
    dimension = terrain.intrinsic_dimension(total(patches, "spreads") / census.n_rows, n_columns)
    patches = patches.map(
        _heights, census=census, floor=find_floor(patches), dimension=dimension, n_columns=n_columns
    )
    noise = max(1.0, total(patches, "noises") / census.n_rows) if census.is_weighted and not divisor else 1.0
    by_links = has_many_dimensions(census.n_rows, mass, dimension, n_columns)
    patches = ghosts.share(
        patches.map(_count, unit=1, divisor=0) if by_links else patches, "heights", "radii"
    )
    if crowds.may_have_crowds(census.n_rows, census.lightest, census.heaviest):
        patches = ghosts.share(_detach_crowds(patches, census.n_rows), "radii")
    if by_links:
        k = min(k, sampling.MAX_NEIGHBORS)
        patches = patches.map(_shortened, k=k)
    return patches, ValleyTest(k, dimension, mass, n_observations, noise), by_links


def _as_lengths(patch: Patch) -> Patch:
    if not patch.shard.metric.is_squared:
        return patch
    return replace(patch, graph=Graph(np.sqrt(patch.graph.distances), patch.graph.indices))


def _find_grid(patches: Spread, census: Census) -> tuple[float, int]:
    """The unit and the divisor that make whole counts of the weights; 0 if weights are no such counts."""
    if census.is_weighted and sampling.is_on_grid(sum(patches.report(_count_tied)), census.n_rows):
        for unit in (1.0, census.lightest):
            if all(divisors := patches.report(_common_divisor, unit=unit)):
                return unit, math.gcd(*divisors)
    return 1.0, 0


def _count_tied(patch: Patch) -> int:
    return sampling.count_tied(Graph(*(lists[: len(patch)] for lists in patch.graph)))


def _common_divisor(patch: Patch, unit: float) -> int:
    return sampling.common_divisor(patch.host, patch.own("weights"), unit)


def _count(patch: Patch, unit: float, divisor: int) -> Patch:
    if not divisor:
        return patch.having(counts=None, mass=np.ones(len(patch["names"])))
    sample = sampling.count_cells(np.rint(patch["weights"] / unit) / divisor)
    return patch.having(counts=sample.counts, mass=sample.mass)


def _with_lists_of(patch: Patch, k: int) -> Patch:
    return replace(patch, graph=first_entries(patch.host, patch.graph, k))


def _spreads(patch: Patch, k: int) -> Patch:
    patch = _with_lists_of(patch, k)
    with patch.on_device() as (backend, graph):
        return patch.with_results(backend, spreads=backend.log_spreads(graph))


def _heights(patch: Patch, census: Census, floor: float, dimension: float, n_columns: int) -> Patch:
    with patch.on_device("weights") as (backend, graph, weights):
        found = terrain.plain_terrain(
            backend, list_spans(backend, graph, None, graph.indices.shape[1], floor), dimension
        )
        if patch["counts"] is not None:
            found = terrain.with_counts(backend, graph, found, backend.asarray(patch["counts"]), n_columns)
        elif census.is_weighted:
            found, noises = terrain.with_weights(backend, graph, found, weights / census.heaviest)
            patch = patch.with_results(backend, noises=noises)
        heights, radii, reach, _ = terrain.rounded(found)
        reach[len(patch) :] = 0  # a ghost's edges are its owner's to count
        return patch.with_results(backend, heights=heights, radii=radii, reach=reach)


def _detach_crowds(patches: Spread, n_rows: int) -> Spread:
    if n_rows <= crowds.FEW_ROWS:
        spacing = value_of_rank(patches.map(_nearest_distances), (n_rows - 1) // 2)
        return patches.map(_end_lists_at_gaps, usual_weight=1.0, spacing=spacing)
    usual_weight = median(patches.map(Patch.own, column="weights"), n_rows)
    return patches.map(_end_lists_at_gaps, usual_weight=usual_weight, spacing=None)


def _nearest_distances(patch: Patch) -> Array:
    return patch.graph.distances[: len(patch), 0].astype(np.float64)


def _end_lists_at_gaps(patch: Patch, usual_weight: float, spacing: float | None) -> Patch:
    with patch.on_device("mass", "weights", *TERRAIN) as (
        backend,
        graph,
        mass,
        weights,
        heights,
        radii,
        reach,
    ):
        copies, before = weights[: len(patch)] / usual_weight, Terrain(heights, radii, reach, math.nan)
        mass, after = crowds.end_lists_at_gaps(backend, graph, mass, before, copies, spacing)
        return patch.with_results(backend, mass=mass, radii=after.radii, reach=after.reach)


def _shortened(patch: Patch, k: int) -> Patch:
    return _with_lists_of(patch, k).having(reach=np.minimum(patch["reach"], k))

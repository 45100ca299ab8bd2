"""Chains the stages. A value is let go once its last task is under way, which frees the workers' memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from peakwise_kernels import Array, Metric

from ...labelling import NOISE
from ...peaks.centers import check_center_rows
from ...peaks.checks import check_enough_rows
from ...peaks.density import NEIGHBOR_DENSITIES
from ...peaks.estimator import DensityPeaks
from ...peaks.saddle.sampling import list_lengths
from ...peaks.saddle.tree import SaddleRule
from .. import FITTED
from ..dealing import Layout, deal, lay_out
from ..graph import require_exact
from ..held import Held, adopt, fetch, fetch_all, keep, task
from ..inputs import Source, dask_space, read
from ..lists import ask_others, list_own_rows, look_up
from ..machine import Machine
from ..progress import reporting
from ..shard import Inquiry, describe_indexes, make_shards
from ..spread import Spread, field
from .basins import find_basins, sum_parts
from .decision import decide, decide_alone
from .fitted import FittedPeaks
from .patch import Ghosts, Patch, make_patch
from .seating import Seating, fold_part, nearest_names
from .terrain import Census, count_varying, survey
from .tree import build_tree, describe_tree, tree_of_one

# Any other parameter must keep its default.
PARAMETERS = (
    *("n_clusters", "density", "n_neighbors", "centers", "min_cluster_size", "noise", "metric"),
    *("metric_params", "neighbors", "min_recall", "device", "n_jobs", "progress", "random_state"),
)
_DECISION = ("density", "rank", "delta", "parents", "neighborhood")
_TREE = ("basins", "heights", "list_heights")


def fit_peaks(model: DensityPeaks, X: Any, sample_weight: Any) -> None:
    rule = _check_options(model)
    space, machine = dask_space(model.metric, model.metric_params), Machine(model.device, model.n_jobs)
    with reporting(model.progress, "checking", "dealing", "neighbours", "peaks", "labels") as begin_next:
        source = read(X, sample_weight, space, machine, model)
        given = None if rule else check_center_rows(model.centers, source.n_rows)
        begin_next()
        layout = lay_out(source, space.metric, machine, by_weight=True)
        shards, weights, seating = _fold(source, layout, space.metric, machine)
        source, census = seating.way.source, Census.join(weights.report(Census.of))
        check_enough_rows(model.n_clusters, census.n_rows, source.n_rows)
        k, n_listed = list_lengths(*census[:3], model.n_neighbors, math.inf, rule == "saddle")
        begin_next()
        patches, tree, dimension = _find_peaks(
            model, shards, weights, layout.regions, census, k, n_listed, begin_next
        )
        begin_next()
        decision = seating.decision_graph(patches)
        relief = (dimension, n_listed) if tree is not None and model.noise else None
        fitted = FittedPeaks(
            patches, tree, relief, seating, decision["names"], census.n_rows, layout, space, machine
        )
        fitted.patches, centers = fitted.choose_clusters(model.n_clusters, model.min_cluster_size, given)
        _publish(model, fitted, centers)
    model.density_, model.delta_, model.parent_ = (decision[name] for name in ("density", "delta", "parent"))
    model.n_neighbors_, model.radius_, model.halo_, model.recall_ = k if n_listed else None, None, None, 1.0
    model.device_, model.neighbors_ = describe_indexes(shards)


def _check_options(model: DensityPeaks) -> str | None:
    """Gives the rule for centres, or None if they are given."""
    rule = model.centers if isinstance(model.centers, str) else None
    if model.density not in NEIGHBOR_DENSITIES or rule not in ("saddle", "gamma", None):
        raise ValueError(
            "On Dask, density must be 'knn' or 'kth', and centers 'saddle', 'gamma' or row numbers."
        )
    if model.noise and model.noise != "auto":
        raise ValueError(f"On Dask, noise must be 'auto' or None, not {model.noise!r}.")
    require_exact(model.neighbors)
    return rule


def _fold(source: Source, layout: Layout, metric: Metric, machine: Machine) -> tuple[Spread, Spread, Seating]:
    """Each part's shard of distinct rows, and their weights."""
    rows, way = deal(source, layout, machine, fold=layout.has_copies)
    folded = rows.map(fold_part, machine=machine)
    distinct = folded.plan(field, name="rows")
    shards, weights = make_shards(distinct, metric, machine), distinct.map(field, name="weights")
    nearest = look_up(shards, folded.plan(field, name="guests"), layout.regions, 1)
    return (
        shards,
        weights,
        Seating(way, folded.map(field, name="seats"), nearest, Inquiry(nearest.plan(nearest_names))),
    )


def _find_peaks(
    model: DensityPeaks,
    shards: Spread,
    weights: Spread,
    regions: Held,
    census: Census,
    k: int,
    n_listed: int,
    begin_next: Callable[[], None],
) -> tuple[Spread, Held | None, float]:
    """All the distance work. Gives the patches, any tree, and the intrinsic dimension."""
    patches, has_tree = shards.map(list_own_rows, k=n_listed), model._merges_saddles()
    patches = patches.map(
        make_patch, shards, weights, ask_others(patches, shards, regions, n_listed) if n_listed else [{}]
    )
    ghosts = Ghosts(patches)
    begin_next()
    if not n_listed:
        patches = patches.map(decide_alone).map(_as_one_basin)
        return patches, keep(patches.plan(tree_of_one).values[0]) if has_tree else None, 1.0
    patches = ghosts.share(patches, "weights")
    patches = decide(patches, ghosts, regions, k, model.density, census.is_weighted)
    if not has_tree:
        return patches.map(Patch.keeping, columns=_DECISION), None, 1.0
    rule = SaddleRule(min(model.n_features_in_, count_varying(shards)), shorten=model.n_neighbors is None)
    patches, test, by_links = survey(patches, ghosts, census, n_listed, rule)
    patches = find_basins(patches, ghosts, test, census.n_rows, by_links)
    sums = sum_parts(patches, ghosts, test.dimension, by_links)
    patches = patches.map(Patch.keeping, columns=(*_DECISION, *_TREE, "radii"))
    tree = build_tree(patches, sums, regions, test, census.n_rows, by_links)
    return patches.map(Patch.keeping, columns=(*_DECISION, *_TREE)), tree, test.dimension


def _as_one_basin(patch: Patch) -> Patch:
    return patch.having(basins=patch["names"], heights=np.zeros(1), list_heights=np.zeros(1))


def _count_noise(labels: Array) -> int:
    return int(np.count_nonzero(labels == NOISE))


def _publish(model: DensityPeaks, fitted: FittedPeaks, centers: Held) -> None:
    n_parts, row_type = len(fitted.patches), fitted.seating.way.row_type
    model.labels_ = fitted.labels(fitted.patches)
    counts = fetch_all([task(_count_noise, block) for block in adopt(model.labels_.to_delayed())])
    model.noise_share_ = sum(counts) / len(model.labels_)
    model.center_indices_ = (fetch(centers) // n_parts).astype(row_type)
    model.n_clusters_, cut = len(model.center_indices_), (model.n_clusters, model.min_cluster_size)
    described = (None, None) if fitted.tree is None else fetch(task(describe_tree, fitted.tree, *cut))
    model.suggested_cuts_, significance = described
    model.significance_ = None if significance is None else significance[: model.n_clusters_]
    setattr(model, FITTED, fitted)

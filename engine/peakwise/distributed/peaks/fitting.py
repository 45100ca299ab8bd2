"""Chains the stages, and keeps on the workers what `cut` and `predict` need."""

import math
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from peakwise_kernels import Array, Metric

from ...distances.spaces import Space
from ...peaks.centers import check_center_rows
from ...peaks.checks import check_enough_rows
from ...peaks.density import NEIGHBOR_DENSITIES
from ...peaks.estimator import DensityPeaks
from ...peaks.new_rows import NOISE, REACH
from ...peaks.parents import NO_PARENT
from ...peaks.saddle.sampling import list_lengths
from .. import FITTED
from ..dealing import Layout, deal, lay_out
from ..graph import require_exact
from ..inputs import dask_space, read
from ..lists import Lists, ask_others, list_own_rows, look_up
from ..machine import Machine
from ..progress import reporting
from ..shard import Inquiry, describe_indexes, make_shards
from ..tasks import Held, Spread, fetch, field, keep, wait_for
from . import cutting
from .basins import find_basins, sum_parts
from .decision import decide, decide_alone, find_floor
from .patch import Ghosts, Patch, make_patch, values_at
from .seating import Seating, fold_part, nearest_names
from .terrain import Census, survey
from .tree import build_tree, tree_of_one

# Any other parameter must keep its default.
PARAMETERS = (
    *("n_clusters", "density", "n_neighbors", "centers", "min_cluster_size", "metric", "metric_params"),
    *("neighbors", "min_recall", "device", "n_jobs", "progress", "random_state"),
)
_STAGES = ("checking", "dealing", "neighbours", "parents", "basins", "saddles", "labels")
_DECISION = ("density", "rank", "delta", "parents", "neighborhood")
_TREE = ("basins", "heights", "list_heights")


@dataclass
class FittedPeaks:
    patches: Spread
    tree: Held | None
    seating: Seating
    records: Any  # per input row
    n_distinct: int
    layout: Layout
    space: Space
    machine: Machine

    def cut(self, n_clusters: int | None, min_size: int | None, centers: Any, *limits: float | None) -> Any:
        check_enough_rows(n_clusters, self.n_distinct, len(self.records))
        if any(limit is not None for limit in limits):
            patches, _ = cutting.cut_above(self.patches, *(-math.inf if at is None else at for at in limits))
        else:
            patches, _ = self.choose_clusters(n_clusters, min_size, centers)
        return self.labels(patches)

    def choose_clusters(
        self, n_clusters: int | None, min_size: int | None, centers: Any
    ) -> tuple[Spread, Held]:
        if centers is not None:
            given = check_center_rows(centers, len(self.records))
            return cutting.cut_at_rows(self.patches, given, self.records["names"][given].compute())
        if self.tree is not None:
            return cutting.cut_tree(self.patches, self.tree, n_clusters, min_size)
        if n_clusters is None:
            raise ValueError(
                "Only a model fitted with centers='saddle' can find the number of clusters itself."
            )
        return cutting.cut_by_gamma(self.patches, int(n_clusters))

    def labels(self, patches: Spread) -> Any:
        labels = self.seating.per_input_row(patches, "labels", np.int32).persist()
        wait_for(labels)
        return labels

    def predict(self, X: Any, model: DensityPeaks | None) -> Any:
        source = read(X, None, self.space, self.machine, model, dtype=self.records.dtype["delta"])
        rows, way = deal(source, self.layout, self.machine)
        shards = self.patches.map(field, name="shard")
        nearest = look_up(shards, rows.plan(field, name="points"), self.layout.regions, 1)
        told = Inquiry(nearest.plan(nearest_names)).ask(
            self.patches, values_at, columns=("neighborhood", "labels")
        )
        return way.back(nearest.plan(_label_new, told, metric=self.space.metric), np.int32)


def fit_peaks(model: DensityPeaks, X: Any, sample_weight: Any) -> None:
    rule = model.centers if isinstance(model.centers, str) else None
    if model.density not in NEIGHBOR_DENSITIES or rule not in ("saddle", "gamma", None):
        raise ValueError(
            "On Dask, density must be 'knn' or 'kth', and centers 'saddle', 'gamma' or row numbers."
        )
    require_exact(model.neighbors)
    space, machine = dask_space(model.metric, model.metric_params), Machine(model.device, model.n_jobs)
    with reporting(model.progress, *_STAGES) as begin_next:
        source = read(X, sample_weight, space, machine, model)
        given = None if rule else check_center_rows(model.centers, source.n_rows)
        begin_next()
        layout = lay_out(source, space.metric, machine, by_weight=True)
        rows, way = deal(source, layout, machine, fold=layout.has_copies)
        del source
        folded = rows.map(fold_part, machine=machine)
        rows, regions = folded.plan(field, name="rows"), layout.regions
        shards, weights = make_shards(rows, space.metric, machine), rows.map(field, name="weights")
        census = Census.join(weights.report(Census.of))
        check_enough_rows(model.n_clusters, census.n_rows, way.source.n_rows)
        nearest = look_up(shards, folded.plan(field, name="guests"), regions, 1)
        seating = Seating(way, folded.map(field, name="seats"), nearest, Inquiry(nearest.plan(nearest_names)))
        del folded, rows

        begin_next()
        k, n_listed = list_lengths(*census[:3], model.n_neighbors, math.inf, rule == "saddle")
        patches = shards.map(list_own_rows, k=n_listed)
        replies = ask_others(patches, shards, regions, n_listed) if n_listed else [{}]
        patches = patches.map(make_patch, shards, weights, replies)
        del replies, weights
        ghosts, tree = Ghosts(patches), None
        patches = ghosts.share(patches, "weights")
        floor = find_floor(patches) if n_listed else 1.0

        begin_next()
        if n_listed:
            patches = decide(patches, ghosts, regions, k, model.density, floor, census.is_weighted)
        else:
            patches = patches.map(decide_alone)

        begin_next()
        if rule == "saddle" and n_listed:
            shorten = model.n_neighbors is None
            patches, test, by_links = survey(
                patches, ghosts, census, n_listed, model.n_features_in_, shorten=shorten
            )
            patches = find_basins(patches, ghosts, test, census.n_rows, by_links)
            sums = sum_parts(patches, ghosts, test.dimension, by_links)
            patches = patches.map(_keeping, columns=(*_DECISION, *_TREE, "radii"))
            begin_next()
            tree = build_tree(patches, sums, regions, test, census.n_rows, by_links)
        elif rule == "saddle":
            patches = patches.map(_as_one_basin)
            tree = keep(patches.plan(tree_of_one).values[0])
        patches = patches.map(_keeping, columns=_DECISION if tree is None else (*_DECISION, *_TREE))

        begin_next()
        dtype = way.source.dtype
        fields = [
            ("names", np.int64),
            ("parents", np.int64),
            ("density", float),
            ("delta", dtype),
            ("offset", dtype),
        ]
        records = seating.records(patches, np.dtype(fields))
        fitted = FittedPeaks(patches, tree, seating, records, census.n_rows, layout, space, machine)
        labelled, centers = fitted.choose_clusters(model.n_clusters, model.min_cluster_size, given)
        fitted.patches = patches.map(_with_labels_of, labelled)
        model.labels_ = fitted.labels(fitted.patches)
    _publish(model, fitted, fetch(centers))
    model.n_neighbors_, model.radius_, model.halo_, model.recall_ = k if n_listed else None, None, None, 1.0
    model.device_, model.neighbors_ = describe_indexes(shards)


def _publish(model: DensityPeaks, fitted: FittedPeaks, centers: Array) -> None:
    records, n_parts, row_type = fitted.records, len(fitted.patches), fitted.seating.way.row_type
    first, parents = records["names"] // n_parts, records["parents"]
    # A copy hangs on the first of its kind.
    is_first = first == da.arange(len(records), chunks=records.chunks)
    parent = da.where(is_first, da.where(parents == NO_PARENT, NO_PARENT, parents // n_parts), first)
    model.parent_, model.density_ = parent.astype(row_type), records["density"]
    model.delta_ = da.where(is_first, records["delta"], records["offset"])
    model.center_indices_, model.n_clusters_ = (centers // n_parts).astype(row_type), len(centers)
    setattr(model, FITTED, fitted)


def _keeping(patch: Patch, columns: tuple[str, ...]) -> Patch:
    return patch.keeping(*columns)


def _as_one_basin(patch: Patch) -> Patch:
    return patch.having(basins=patch["names"], heights=np.zeros(1), list_heights=np.zeros(1))


def _with_labels_of(patch: Patch, labelled: Patch) -> Patch:
    labels = np.empty(len(patch), np.int32)
    labels[patch.position] = labelled["labels"].take(labelled.position)
    return patch.having(labels=labels)


def _label_new(nearest: Lists, told: list[Array], metric: Metric) -> Array:
    radii, labels = told or (np.empty(0), np.empty(0, np.int32))
    return np.where(metric.distance(nearest.reduced[:, 0]) / REACH <= radii, labels, NOISE)

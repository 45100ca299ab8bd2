"""DBSCAN on Dask.

Each part gets the other parts' rows within `eps` of its region, its *ghosts*, and so decides exactly which of
its own rows are core. It links the core rows that it sees into sets. One task joins those that overlap.
"""

from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Index, Metric
from peakwise_kernels.rounding import reduced_limit

from ..dbscan.estimator import DBSCAN
from ..dbscan.knee import Curve, knee, sample_rows
from ..dbscan.stages import Cores, choose_route, classify, label_by_cores, rounded_eps
from ..distances.spaces import Space
from ..labelling import NOISE
from ..peaks.saddle.bridges import components
from . import FITTED
from .dealing import Layout, Rows, Way, deal, join_rows, lay_out
from .held import fetch, fetch_all, join_blocks, keep, keep_all, persisted, task, wait_for
from .inputs import dask_space, read
from .lists import Lists, look_up
from .machine import Machine, Resident
from .progress import reporting
from .regions import Regions
from .shard import Inquiry, Shard, Table, describe_indexes, excerpts, make_shards
from .spread import Spread, deliver, field


class _Patch(NamedTuple):
    """A part's rows and its ghosts together, in the input's order."""

    shard: Shard
    is_own: Array
    is_core: Array
    undecided: Array  # own rows that may be near a core row
    sets: Array = None  # the name of the first row of each core row's set; else -1
    labels: Array = None  # of the core rows; else -1


@dataclass(frozen=True)
class FittedCores:
    patches: Spread
    layout: Layout
    space: Space
    machine: Machine
    dtype: Any
    radius: float

    def predict(self, X: Any, model: DBSCAN | None) -> Any:
        source = read(X, None, self.space, self.machine, model, dtype=self.dtype)
        rows, way = deal(source, self.layout, self.machine)
        return way.back(self.patches.plan(_label_new, rows, radius=self.radius), np.int64)


def fit_dbscan(model: DBSCAN, X: Any, sample_weight: Any) -> None:
    space = dask_space(model.metric, model.metric_params, model.p)
    machine, metric = Machine(model.device, model.n_jobs), space.metric
    is_auto, min_samples = isinstance(model.eps, str), min(int(model.min_samples), 10**200)
    if is_auto and sample_weight is not None:
        raise ValueError("On Dask, eps='auto' does not take sample_weight. Give eps as a number.")
    with reporting(model.progress, "checking", "dealing", "density", "links", "borders") as begin_next:
        source = read(X, sample_weight, space, machine, model, signed=True)
        begin_next()
        layout, dtype = lay_out(source, metric, machine), source.dtype
        rows, way = deal(source, layout, machine, fold=layout.has_copies and not is_auto)
        rows = rows.kept()
        del source
        curve = (
            _k_distances(rows, layout, metric, machine, way.source.n_rows, min_samples) if is_auto else None
        )
        eps = float(model.eps) if curve is None else knee(curve)
        radius, numbers = rounded_eps(eps, dtype), [*range(len(rows))]
        begin_next()
        bound = reduced_limit(metric, radius, dtype, inclusive=True)
        ghosts = deliver(
            rows.map(_address, layout.regions, numbers, bound=bound).post(_compose, rows, numbers), len(rows)
        )
        options = {"n_parts": len(rows), "metric": metric, "machine": machine, "min_samples": min_samples}
        patches = rows.map(_find_cores, ghosts, numbers, radius=radius, **options)
        del rows, ghosts
        owners = Inquiry(patches.plan(_ghost_names))
        begin_next()
        patches = patches.map(_link, owners.ask(patches, _values_of, name="is_core"), radius=radius)
        links = patches.plan(_shared_sets, owners.ask(patches, _values_of, name="sets")).kept()
        numbering = keep(task(_number_sets, links.values))
        patches = patches.map(_label_cores, excerpts(numbering, links.map(field, name="names")))
        model.n_clusters_ = fetch(task(_count_clusters, numbering))
        begin_next()
        model.labels_ = persisted(way.back(patches.plan(_label_own, radius=radius), np.int64))
        wait_for(model.labels_)
    model.core_sample_indices_, model.components_ = _core_rows(patches, way, model.n_features_in_)
    model.eps_, model.k_distances_ = eps, None if curve is None else curve.distances
    model.device_, model.neighbors_ = describe_indexes(patches.plan(field, name="shard"))
    setattr(model, FITTED, FittedCores(patches, layout, space, machine, dtype, radius))


def _core_rows(patches: Spread, way: Way, n_columns: int) -> tuple[Any, Any]:
    """Their numbers and the rows themselves, as lazy arrays."""
    masks, rows = keep_all(way.to_blocks(patches.plan(_own_cores), bool)), way.source.rows
    counts = fetch_all([task(np.count_nonzero, mask) for mask in masks])
    numbers = [
        task(_numbers_where, mask, start) for mask, start in zip(masks, way.source.starts, strict=True)
    ]
    copies = [task(getitem, block, mask) for block, mask in zip(rows, masks, strict=True)]
    return join_blocks(numbers, counts, np.int64, ()), join_blocks(
        copies, counts, way.source.row_dtype, (n_columns,)
    )


def _numbers_where(mask: Array, start: int) -> Array:
    return start + np.flatnonzero(mask)


def _k_distances(
    rows: Spread, layout: Layout, metric: Metric, machine: Machine, n_rows: int, min_samples: int
) -> Curve:
    """Of the rows that one machine would sample."""
    k = min(max(min_samples, 2), n_rows)
    sampled = rows.plan(_sampled_points, n_rows=n_rows, k=k)
    lists = look_up(make_shards(rows, metric, machine), sampled, layout.regions, k)
    distances = np.sort(metric.distance(np.concatenate(lists.report(_last_distances))))
    return Curve(distances.astype(np.float64), np.ones(len(distances)))


def _sampled_points(rows: Rows, n_rows: int, k: int) -> Array:
    return rows.points[np.isin(rows.numbers, sample_rows(n_rows, k))]


def _last_distances(lists: Lists) -> Array:
    return lists.reduced[:, -1].copy()


def _address(rows: Rows, regions: Regions, number: int, bound: float) -> dict[int, Array]:
    return regions.near(rows.points, np.full(len(rows.points), bound), number)


def _compose(chosen: Array, rows: Rows, number: int) -> tuple[int, Rows]:
    return number, rows.take(chosen)


def _find_cores(
    rows: Rows,
    ghosts: list[tuple[int, Rows]],
    number: int,
    n_parts: int,
    metric: Metric,
    machine: Machine,
    radius: float,
    min_samples: int,
) -> _Patch:
    groups = [(number, rows), *ghosts]
    n_bytes = sum(len(each.points) * 64 + 3 * each.points.nbytes for _, each in groups)
    machine.host.require_memory(n_bytes, "Lower eps, so that fewer rows are near each part's region.")
    joined = join_rows([each._replace(numbers=each.numbers * n_parts + part) for part, each in groups])
    points, weights, names = joined.take(np.argsort(joined.numbers, kind="stable"))
    shard = Shard(
        number, n_parts, names, metric, Resident(machine, points, partial(_build, metric=metric), metric)
    )
    with shard.index.open() as (backend, index):
        weights = None if weights is None else backend.asarray(weights)
        is_core, undecided, _ = classify(backend, index, weights, radius, min_samples)
        is_core, undecided = _by_row(backend, index, is_core), backend.to_host(undecided)
    is_own = shard.owns(names)
    return _Patch(shard, is_own, is_core, undecided[is_own.take(undecided)])


def _build(backend: Backend, points: Array, metric: Metric) -> Index:
    return backend.build_index(points, choose_route(backend, points, metric), metric)


def _by_row(backend: Backend, index: Index, values: Array) -> Array:
    return backend.to_host(backend.gather(values, backend.positions(index.order, len(values))))


def _ghost_names(patch: _Patch) -> Array:
    return patch.shard.names[~patch.is_own]


def _values_of(patch: _Patch, names: Array, name: str) -> list[Array]:
    return [getattr(patch, name).take(patch.shard.rows_of(names))]


def _link(patch: _Patch, told: list[Array], radius: float) -> _Patch:
    is_core, sets = patch.is_core.copy(), np.full(len(patch.shard), -1)
    is_core[~patch.is_own] = told[0] if told else False
    if is_core.any():
        with patch.shard.index.open() as (backend, index):
            roots = backend.link_within(index, backend.asarray(is_core).take(index.order), radius)
            firsts = _by_row(backend, index, index.order.take(backend.xp.maximum(roots, 0)))
        sets = np.where(is_core, patch.shard.names.take(firsts), -1)
    return patch._replace(is_core=is_core, sets=sets)


class _Sets(NamedTuple):
    names: Array  # ascending
    pairs: Array  # of one of these and one of another part that share a row


def _shared_sets(patch: _Patch, told: list[Array]) -> _Sets:
    sets = patch.sets
    here = sets[~patch.is_own]
    pairs = np.column_stack([here, told[0] if told else here])[here >= 0]
    return _Sets(sets[sets == patch.shard.names], np.unique(pairs, axis=0))


def _number_sets(parts: list[_Sets]) -> Table:
    """Clusters are numbered in the order of their first core rows."""
    names, pairs = map(np.concatenate, zip(*parts, strict=True))
    names = np.unique(names)
    clusters = components(len(names), np.searchsorted(names, pairs))[1]
    numbers = np.unique(clusters, return_index=True)[1].argsort().argsort()
    return Table(names, numbers.take(clusters).astype(np.int32))


def _count_clusters(numbers: Table) -> int:
    return int(numbers.values.max(initial=-1)) + 1


def _label_cores(patch: _Patch, numbers: Table) -> _Patch:
    labels = np.full(len(patch.shard), NOISE, np.int32)
    labels[patch.is_core] = numbers.at(patch.sets[patch.is_core])
    return patch._replace(sets=None, labels=labels)


def _label_points(patch: _Patch, points: Array, radius: float) -> Array:
    if not len(points) or not patch.is_core.any():
        return np.full(len(points), NOISE, np.int64)
    with patch.shard.index.open() as (backend, index):
        is_core, labels = backend.asarray(patch.is_core).take(index.order), backend.asarray(patch.labels)
        cores = Cores(index, is_core, labels, radius)
        return backend.to_host(label_by_cores(backend, cores, backend.asarray(points)))


def _label_own(patch: _Patch, radius: float) -> Array:
    labels = np.array(patch.labels)
    labels[patch.undecided] = _label_points(patch, patch.shard.points.take(patch.undecided, axis=0), radius)
    return labels[patch.is_own]


def _label_new(patch: _Patch, rows: Rows, radius: float) -> Array:
    return _label_points(patch, rows.points, radius)


def _own_cores(patch: _Patch) -> Array:
    return patch.is_core[patch.is_own]

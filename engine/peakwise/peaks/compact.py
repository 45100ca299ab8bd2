"""A density model that keeps only representative rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self, cast

import numpy as np

from peakwise_kernels import Array, Backend, Index, Progress

from ..distances.spaces import Space, Sphere
from ..neighbors.routes import build_index
from ..saving.checks import FLOATS, State, checked_array, public_part, require
from ..saving.spaces import restore_space, space_state
from ..validation import check_points
from .predicting import Landmarks, NearestRowModel, place_new_rows
from .strength import SHARES, StrengthScale, make_scale, mean_heights

_SHARE_OF_INPUT, _FEWEST_ROWS = 0.045, 1000
_NEIGHBORS = 6
_ROUNDS, _MOST_TRIED, _MOST_JUDGED = 8, 50_000, 20_000
_GOOD_ENOUGH, _NO_NEED_TO_TRY_MORE = 0.002, 0.995
_INHERITED = ("n_features_in_", "feature_names_in_", "n_clusters_", "noise_share_", "device_", "_space")


class _Table(NamedTuple):
    """The full model's distinct rows, on the host."""

    points: Array
    labels: Array
    heights: Array
    weights: Array


class CompactPeaks(NearestRowModel):
    """What `DensityPeaks.compact` returns: it predicts and saves, and has no labels of the fitted rows.

    Attributes
    ----------
    n_clusters_, n_rows_
        The clusters, and the rows that were kept.
    agreement_
        The share of some fitted rows, held out from the choice, to which it gives the full model's label.
    """

    _index: Index | None = None
    _points: Array
    _labels: Array
    _radii: Array
    _heights: Array
    _dimension: float
    _scale: StrengthScale

    def __init__(
        self, *, device: str = "auto", n_jobs: int | None = None, progress: bool | Progress = False
    ) -> None:
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: None = None) -> None:
        raise TypeError("A compact model cannot be fitted. Fit DensityPeaks, and call its compact().")

    @classmethod
    def of(
        cls,
        full: Any,
        backend: Backend,
        dimension: float,
        limit: int,
        points: Array,
        labels: Array,
        heights: Array,
        weights: Array,
    ) -> Self:
        """Keep at most `limit` of a fitted model's distinct rows, which come on the host."""
        table, best = _Table(points, labels, heights, weights), None
        for kept, sample in _choices(backend, full._space, table, limit):
            model = cls(device=full.device, n_jobs=full.n_jobs, progress=full.progress)
            model.__dict__.update({name: vars(full)[name] for name in _INHERITED if name in vars(full)})
            model._keep(backend, table, kept, sample, dimension, full._strength_scale().means)
            best = model if best is None or model.agreement_ > best.agreement_ else best
            if best.agreement_ >= _NO_NEED_TO_TRY_MORE:
                break
        return cast(Self, best)

    def _keep(
        self, backend: Backend, table: _Table, kept: Array, sample: Array, dimension: float, means: Array
    ) -> None:
        points, labels, heights, weights = table
        self._points, self._labels, self._heights = points[kept], labels[kept], heights[kept]
        self._radii, self._dimension, self.n_rows_ = np.zeros(len(kept), np.float32), dimension, len(kept)
        if k := self._k():
            lists = backend.neighbors(self._built_index(backend), k, input_order=True)
            self._radii = backend.to_host(lists.distances[:, -1]).astype(points.dtype)
        # Among few rows heights come out differently, so strengths are scaled by what other rows get.
        found, placed = place_new_rows(backend, self._landmarks(backend), backend.asarray(points[sample]))
        self._scale = make_scale(means, placed, found, weights[sample])
        self.agreement_: float = float(np.average(found == labels[sample], weights=weights[sample]))

    def _k(self) -> int:
        return min(_NEIGHBORS, len(self._points) - 1)

    def _built_index(self, backend: Backend) -> Index:
        if self._index is None:
            self._index = build_index(backend, backend.asarray(self._points), self._space.metric)
        return self._index

    def _landmarks(self, backend: Backend) -> Landmarks:
        index = self._built_index(backend)
        per_row = (
            backend.asarray(each).take(index.order) for each in (self._labels, self._radii, self._heights)
        )
        labels, radii, heights = per_row
        return Landmarks(index, self._points.dtype, labels, radii, heights, self._k(), self._dimension)

    def _strength_scale(self) -> StrengthScale:
        return self._scale

    def _state(self) -> State:
        kept = {"points": self._points, "label": self._labels, "reach": self._radii, "height": self._heights}
        state = {"space": space_state(self._space), "kept": kept, "dimension": self._dimension}
        return public_part(super()._state()) | state | {"strength": self._scale._asdict()}

    def _restore(self, state: State) -> None:
        super()._restore(public_part(state))
        kept, n_columns, n_clusters = state["kept"], state["n_features_in_"], state["n_clusters_"]
        self._space = restore_space(state["space"], n_columns)
        require(type(self._space).searches is Space.searches, "its metric has no points")
        self._points = checked_array(
            kept, "points", FLOATS, (None, 3 if isinstance(self._space, Sphere) else n_columns)
        )
        require(
            check_points(self._points, reset=False).dtype == self._points.dtype, "its points are too large"
        )
        shape = (len(self._points),)
        self._labels = checked_array(kept, "label", np.int32, shape, within=(-1, n_clusters - 1))
        self._radii, self._heights = (
            checked_array(kept, name, FLOATS, shape) for name in ("reach", "height")
        )
        self._dimension = float(state["dimension"])
        self._scale = StrengthScale(
            checked_array(state["strength"], "means", np.float64, (n_clusters,)),
            checked_array(state["strength"], "standings", np.float64, SHARES.shape, within=(-np.inf, np.inf)),
        )


def usual_limit(n_rows: int, input_row_bytes: int, points: Array) -> int:
    """So many rows, each with its radius, label and height, take under 5% of the input's bytes."""
    row_bytes = points.itemsize * (points.shape[1] + 1) + 8
    return max(_FEWEST_ROWS, int(_SHARE_OF_INPUT * n_rows * input_row_bytes / row_bytes))


def _choices(backend: Backend, space: Space, table: _Table, limit: int) -> Iterator[tuple[Array, Array]]:
    """Sets of rows to keep, each with rows that had no say in the choice, and so fare as new rows will."""
    points, labels, heights, weights = table
    random = np.random.default_rng(0)
    if len(points) <= limit:
        yield np.arange(len(points)), random.permutation(len(points))[:_MOST_JUDGED]
        return
    tops = np.full(labels.max() + 2, -np.inf, heights.dtype)
    np.maximum.at(tops, labels, heights)
    highest = np.flatnonzero(heights == tops[labels])
    peaks = highest[np.unique(labels[highest], return_index=True)[1]]
    n_unseen = min(_MOST_JUDGED, len(points) - limit, -(-len(points) // 5))
    unseen, seen = np.split(random.permutation(np.delete(np.arange(len(points)), peaks)), [n_unseen])
    unseen = unseen if len(unseen) else peaks
    first = np.append(peaks, seen[: max(0, limit // 2 - len(peaks))])
    yield _with_mislabelled(backend, space, table, first, seen, limit, random), unseen
    # Where clusters overlap in many dimensions, a row near a border misleads more rows than it helps.
    n_more = max(0, limit - len(peaks))
    means = mean_heights(heights, labels + 1, weights, len(tops))
    strongest = seen[np.argsort(means[labels[seen] + 1] - heights[seen], kind="stable")]
    yield np.union1d(peaks, strongest[:n_more]), unseen
    is_strong = np.isin(seen, strongest[: len(seen) * 3 // 4])
    yield np.union1d(peaks, seen[is_strong][:n_more]), unseen


def _with_mislabelled(
    backend: Backend,
    space: Space,
    table: _Table,
    kept: Array,
    others: Array,
    limit: int,
    random: np.random.Generator,
) -> Array:
    """Add, in rounds, those of the others that the kept rows would mislabel."""
    points, labels, kept = table.points, table.labels, np.sort(kept)
    for rounds_left in range(_ROUNDS if len(others) else 0, 0, -1):
        tried = random.choice(others, min(len(others), 4 * limit, _MOST_TRIED), replace=False)
        index = build_index(backend, backend.asarray(points[kept]), space.metric)
        nearest = index.order.take(backend.query(index, backend.asarray(points[tried]), 1).indices[:, 0])
        wrong = tried[labels[kept[backend.to_host(nearest)]] != labels[tried]]
        kept = np.union1d(kept, wrong[: max(0, limit - len(kept)) // min(rounds_left, 3)])
        if len(wrong) <= _GOOD_ENOUGH * len(tried):
            break
    return kept

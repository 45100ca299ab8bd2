"""What a fitted `DensityPeaks` keeps, and all that it can do with that."""

import math
from numbers import Integral
from typing import Any, cast

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, gpu_of, move

from ..distances.foreign import Foreign
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..distributed import cut_on_dask, lives_on_dask
from ..labelling import NOISE
from ..neighbors.distinct import DistinctRows
from ..neighbors.routes import searching
from ..running import open_backend
from ..saving.indexes import index_state
from ..saving.ordering import in_input_order
from ..saving.peaks import peaks_state, restore_peaks
from ..validation import check_count, on_host
from . import centers as centering
from .centers import Clusters
from .checks import check_enough_rows
from .compact import CompactPeaks, usual_limit
from .cuts import significance, split_cluster, stable_counts
from .halo import find_halo
from .noise import Relief, sparsest_share, without_noise
from .parents import NO_PARENT, DecisionGraph
from .predicting import Landmarks, NearestRowModel
from .rule_names import CENTER_RULES
from .rules.centers import Plot, apply_center_rule
from .saddle.tree import PeakTree, cut_tree, join_basins
from .strength import StrengthScale, make_scale, mean_heights, strengths


class FittedPeaks(NearestRowModel):
    """Private arrays go by position, and public ones by input row."""

    labels_: Any
    suggested_cuts_: list[int] | None
    significance_: Array | None
    _rows: DistinctRows
    _decision: DecisionGraph
    _tree: PeakTree | None
    _relief: Relief
    _labels: Array
    _neighborhood: Array
    _row_bytes: int  # of the input
    _derived: dict[str, Any]  # what is worked out when first asked for

    def cut(
        self,
        n_clusters: int | None = None,
        *,
        min_cluster_size: int | None = None,
        within: int | None = None,
        centers: ArrayLike | None = None,
        min_density: float | None = None,
        min_delta: float | None = None,
    ) -> Array:
        """Return other labels for the fitted rows, and leave the model as it is.

        Give a number of clusters, a `min_cluster_size` or both; or the centres' rows; or thresholds on
        `density_` and `delta_` that centres must exceed. `within` splits that fitted cluster alone, in
        `n_clusters` or else two, and the other clusters keep their numbers.
        No distance is computed again, except for a halo, so `max_radius` does not bind a cut.
        """
        check_is_fitted(self)
        check_count("n_clusters", n_clusters)
        check_count("min_cluster_size", min_cluster_size)
        has_thresholds = min_density is not None or min_delta is not None
        by_tree = min_cluster_size is not None or within is not None
        if (n_clusters is not None or by_tree) + (centers is not None) + has_thresholds > 1:
            raise ValueError("Give cut only one of n_clusters, centers, or min_density and min_delta.")
        if by_tree and not self._merges_saddles():
            raise ValueError("min_cluster_size and within need a model fitted with centers='saddle'.")
        min_size = min_cluster_size or self.min_cluster_size
        if lives_on_dask(self):
            if within is not None:
                self._require_local("within")
            return cut_on_dask(self, n_clusters, min_size, centers, min_density, min_delta)
        check_enough_rows(n_clusters, len(self._rows), len(self.labels_))
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            backend = self._searches(backend)
            if within is not None:
                labels = self._split(backend, within, n_clusters or 2, min_size or 0)
            elif has_thresholds:
                limits = (-math.inf if limit is None else limit for limit in (min_density, min_delta))
                chosen = centering.above_thresholds(backend, self._decision, *limits)
                found = centering.follow_parents(backend, self._decision.parent, chosen)
                labels = self._thin(backend, found, may_drop=False)[0].labels
            else:
                given = None if centers is None else centering.check_center_rows(centers, len(self.labels_))
                found = self._choose_clusters(backend, n_clusters, min_size, given)
                labels = self._thin(backend, found, may_drop=n_clusters is None and given is None)[0].labels
            return move(self._rows.per_input_row(backend, labels), gpu_of(self.labels_))

    def compact(self, max_rows: int | None = None) -> CompactPeaks:
        """A model for `predict` and `save` that keeps representative rows only.

        By default it takes under 5% of the input's bytes, or 1,000 rows if that is more.
        """
        check_is_fitted(self)
        check_count("max_rows", max_rows)
        self._require_local("compact")
        require_points(self._space, "compact")
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            marks = self._landmarks(backend)
            points = index_state(backend, marks.index)["points"]
            per_row = (
                in_input_order(marks.index, each)
                for each in (marks.labels, marks.heights, self._rows.weights)
            )
            limit = max_rows or usual_limit(len(self.labels_), self._row_bytes, points)
            return CompactPeaks.of(self, backend, marks.dimension, limit, points, *per_row)

    @property
    def strength_(self) -> Array:
        check_is_fitted(self)
        self._require_local("strength_", AttributeError)
        if "strength" not in self._derived:
            heights, labels, position = map(
                on_host, (self._relief.heights, self._labels, self._rows.position)
            )
            found = strengths(self._strength_scale(), heights, labels).take(position)
            self._derived["strength"] = move(found, gpu_of(self.labels_))
        return self._derived["strength"]

    def _describe_tree(self, backend: Backend, clusters: Clusters, n_standing: int) -> None:
        self.suggested_cuts_ = self.significance_ = None
        if (tree := self._tree) is not None:
            self.suggested_cuts_ = stable_counts(tree)
            if len(clusters.centers) <= len(tree.tops):
                of_basins = backend.to_host(clusters.labels.take(backend.asarray(tree.tops)))
                self.significance_ = significance(tree, of_basins, len(clusters.centers))[:n_standing]

    def _publish(self, backend: Backend, clusters: Clusters, halo: Array | None, home: int | None) -> None:
        """Set the fitted attributes, which go by input row and live where the input did."""
        xp, rows, decision = backend.xp, self._rows, self._decision
        self._labels = clusters.labels
        self._derived = {}
        parent = backend.gather(rows.source, xp.maximum(decision.parent, 0))
        parent[decision.parent == NO_PARENT] = NO_PARENT
        parent, delta = rows.per_input_row(backend, parent), rows.per_input_row(backend, decision.delta)
        if len(rows) < len(parent):
            # A copy hangs on the first of its kind.
            first = rows.per_input_row(backend, rows.source)
            is_first = first == xp.arange(len(first), dtype=xp.int32)
            parent = xp.where(is_first, parent, first)
            delta = xp.where(is_first, delta, 0 if rows.offset is None else rows.offset)
        self.parent_, self.delta_ = move(parent, home), move(delta, home)
        self.density_ = move(rows.per_input_row(backend, decision.density), home)
        self.center_indices_ = move(rows.source[clusters.centers], home)
        self.n_clusters_ = len(clusters.centers)
        labels = rows.per_input_row(backend, self._labels)
        self.labels_ = move(labels, home)
        self.noise_share_ = float((labels == NOISE).mean())
        self.halo_ = None if halo is None else move(rows.per_input_row(backend, halo), home)

    def _state(self) -> dict[str, Any]:
        return peaks_state(super()._state())

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(restore_peaks(state))

    def _finds_noise(self) -> bool:
        return isinstance(self.noise, str) and self.noise == "auto"

    def _merges_saddles(self) -> bool:
        return isinstance(self.centers, str) and self.centers == "saddle"

    def _require_local(self, name: str, error: type[Exception] = ValueError) -> None:
        if lives_on_dask(self):
            raise error(f"{name} is not available after a fit on Dask.")

    def _searches(self, backend: Backend) -> Backend:
        return searching(self._space.searches(backend), self._rows.index)

    def _landmarks(self, backend: Backend) -> Landmarks:
        heights, _, dimension, k = self._relief
        return Landmarks(
            self._rows.index, self.delta_.dtype, self._labels, self._neighborhood, heights, k, dimension
        )

    def _strength_scale(self) -> StrengthScale:
        if "scale" not in self._derived:
            heights, labels, weights = map(on_host, (self._relief.heights, self._labels, self._rows.weights))
            means = mean_heights(heights, labels, weights, self.n_clusters_)
            self._derived["scale"] = make_scale(means, heights, labels, weights)
        return cast(StrengthScale, self._derived["scale"])

    def _choose_clusters(
        self, backend: Backend, n_clusters: int | None, min_size: int | None, given: Array | None
    ) -> Clusters:
        if given is not None:
            chosen = centering.at_rows(backend, self._rows, self._decision, given)
        elif self._tree is not None:
            return cut_tree(backend, self._tree, self._decision, n_clusters, min_size)
        elif n_clusters is not None:
            chosen = centering.highest_gamma(backend, self._decision, int(n_clusters))
        elif isinstance(self.centers, str) and self.centers in CENTER_RULES:
            plot = Plot(backend, self._decision, self._rows.weights)
            chosen = apply_center_rule(plot, self.centers, self.centers_params)
        else:
            raise ValueError(
                "Only a model fitted with centers='saddle', or another rule, can find the number of clusters."
            )
        return centering.follow_parents(backend, self._decision.parent, chosen)

    def _thin(self, backend: Backend, clusters: Clusters, *, may_drop: bool) -> tuple[Clusters, Array | None]:
        """The clusters without their noise and halo, and the halo's mask."""
        (labels, centers), rows, halo = clusters, self._rows, None
        if self._finds_noise() and self._tree is not None:
            labels, centers = without_noise(backend, self._relief, clusters, may_drop=may_drop)
        elif self.noise and not self._finds_noise():
            is_noise = sparsest_share(
                backend, self._relief.heights, rows.weights, rows.index.order, float(self.noise)
            )
            is_noise[clusters.centers] = False
            labels = backend.xp.where(is_noise, NOISE, labels)
        if self.halo:
            halo = backend.xp.zeros(len(rows), bool)
            if self.radius_:
                halo = find_halo(backend, rows.index, clusters, self._decision.density, self.radius_)
            labels = backend.xp.where(halo, NOISE, labels)
        return Clusters(labels, centers), halo

    def _split(self, backend: Backend, cluster: int, n_parts: int, min_size: int) -> Array:
        if (
            isinstance(cluster, bool)
            or not isinstance(cluster, Integral)
            or not 0 <= cluster < self.n_clusters_
        ):
            raise ValueError(
                f"within must be a cluster's number, from 0 to {self.n_clusters_ - 1}, not {cluster!r}."
            )
        fitted = self._tree and join_basins(self._tree, self.n_clusters, self.min_cluster_size)
        if self._tree is None or fitted is None or self.significance_ is None:
            raise ValueError(
                "These clusters are finer than the tree of peaks, so within has nothing to split by."
            )
        fitted = fitted._replace(centers=fitted.centers[: self.n_clusters_])
        labels = split_cluster(backend, self._tree, self._decision, fitted, int(cluster), n_parts, min_size)
        return backend.xp.where(self._labels == NOISE, NOISE, labels)


def space_has_points(space: Space) -> bool:
    return not isinstance(space, Foreign | Precomputed)


def require_points(space: Space, name: str) -> None:
    if not space_has_points(space):
        raise ValueError(
            f"{name} needs dense rows, and a metric of pairwise_distances other than 'precomputed'."
        )

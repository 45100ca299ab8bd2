"""The DBSCAN estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Progress, gpu_of, move

from ..base import Estimator
from ..blocks.rowwise import in_blocks
from ..distances.choice import MetricParams, choose_search_space, resolve_metric
from ..distances.foreign import AnyMetric
from ..distributed import fit_on_dask, forget_dask, is_dask
from ..labelling import NOISE
from ..neighbors.routes import check_search_memory, searching
from ..running import open_backend
from ..saving.dbscan import dbscan_state, restore_dbscan
from ..validation import check_choice, check_count, check_positive, check_weights
from .inputs import copy_rows, dense_rows, stays_sparse
from .knee import k_distance_curve, knee
from .stages import choose_route, cluster, label_by_cores, rounded_eps

_ROW_BYTES = 100  # beside the rows and their index


class DBSCAN(ClusterMixin, Estimator):  # type: ignore[misc]
    """Cluster connected regions of dense rows (Ester, Kriegel, Sander and Xu, 1996), in linear memory.

    Core rows, their labels and noise are scikit-learn's. A border row joins its nearest core row, and of
    equally near ones the earliest.

    Parameters
    ----------
    eps : float or "auto"
        Rows at most this far apart are neighbours. "auto" takes the knee of the k-distance curve.
    min_samples : int
        A row is core if its neighbours, itself included, are at least this many or weigh this much.
    metric, metric_params
        As for `knn_graph`. With "precomputed", X is a square matrix, a sparse one or neighbour lists.
    algorithm, leaf_size
        Accepted for scikit-learn's sake. The search is chosen from the data, and always exact.
    p : float, optional
        The power of "minkowski"; by default 2.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_
        Noise is -1. Clusters are numbered in the order of their first core rows.
    core_sample_indices_, components_
        The core rows' numbers, and a copy of those rows.
    eps_, neighbors_, device_
        What was used.
    k_distances_
        With "auto", the ascending curve: of every row or, if there are many, of a sample. Otherwise None.
    """

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: AnyMetric = "euclidean",
        metric_params: MetricParams = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        progress: bool | Progress = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A whole-number weight above 0 acts as so many copies of its row."""
        self._check_options()
        if is_dask(X):
            fit_on_dask(self, X, sample_weight)
            return self
        metric, params = resolve_metric(self.metric, self.metric_params, self.p)
        takes_sparse = stays_sparse(X, metric)
        rows = X if takes_sparse else dense_rows(X)
        self._check_memory(rows)
        space = choose_search_space(rows, metric, params, "auto")
        table = space.check(rows, self)
        weights, home = check_weights(sample_weight, table.shape[0], signed=True), gpu_of(table)
        min_samples = min(int(self.min_samples), 10**200)  # more than any total, yet a float
        with open_backend(
            self.device, self.n_jobs, self.progress, space.job(table), space.metric, parts=()
        ) as backend:
            weights = None if weights is None else backend.asarray(weights)
            points = space.fit(backend, table, None if weights is None else backend.xp.abs(weights))
            backend = space.searches(backend)
            given = None if isinstance(self.eps, str) else rounded_eps(float(self.eps), points.dtype)
            route = choose_route(backend, points, space.metric, given, min_samples)
            index = backend.build_index(points, route, space.metric)
            if isinstance(self.eps, str):
                longest = space.most_neighbors(backend, index) + 1
                curve = k_distance_curve(backend, points, index, weights, min_samples, longest)
                eps, k_distances = knee(curve), move(curve.distances, home)
            else:
                eps, k_distances = float(self.eps), None
            found = cluster(backend, points, index, weights, rounded_eps(eps, points.dtype), min_samples)
            self.labels_: Any = move(found.labels, home)
            self.core_sample_indices_ = move(found.core_rows, home)
            self.eps_, self.k_distances_, self.n_clusters_ = eps, k_distances, found.n_clusters
            self.neighbors_, self.device_ = index.route, backend.device
            self._space, self._cores, self._dtype = space, found.cores, points.dtype
            self._takes_sparse = takes_sparse or metric == "precomputed"
        forget_dask(self)
        self.components_ = copy_rows(X, table, self.core_sample_indices_)
        return self

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Give each new row the label of the nearest core row within `eps_`, or -1 if there is none."""
        check_is_fitted(self)
        table = self._space.check(X if self._takes_sparse else dense_rows(X), self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            queries = self._space.embed_new(backend, table, self._dtype)
            if self._cores is None:
                return move(backend.xp.full(len(queries), NOISE, np.int64), gpu_of(table))
            backend = searching(self._space.searches(backend), self._cores.index)
            return move(label_by_cores(backend, self._cores, queries), gpu_of(table))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def _state(self) -> dict[str, Any]:
        return dbscan_state(super()._state())

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(restore_dbscan(state))

    def _check_memory(self, X: Any) -> None:
        space = choose_search_space(X, *resolve_metric(self.metric, self.metric_params, self.p), "auto")
        check_search_memory(X, space, self.device, _ROW_BYTES)

    def _check_options(self) -> None:
        if isinstance(self.eps, str):
            check_choice("eps, unless a number,", self.eps, ["auto"])
        else:
            check_positive("eps", self.eps)
        check_count("min_samples", self.min_samples, optional=False)
        check_count("leaf_size", self.leaf_size, optional=False)
        check_choice("algorithm", self.algorithm, ["auto", "ball_tree", "kd_tree", "brute"])

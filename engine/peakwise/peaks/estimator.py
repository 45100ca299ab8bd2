"""The DensityPeaks estimator."""

import math
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from peakwise_kernels import Array, Backend, Graph, Progress, gpu_of

from ..distances.choice import MetricParams, choose_search_space, takes_sparse_rows
from ..distances.foreign import AnyMetric
from ..distances.spaces import Space
from ..distributed import fit_on_dask, forget_dask, is_dask
from ..neighbors.distinct import DistinctRows, fold_duplicates
from ..neighbors.routes import Search, check_search_memory, recall_of, require_graph_memory, searching
from ..neighbors.supplied import Supplied, adopt_graph, read_graph
from ..running import open_backend
from ..unchecked import point_type
from ..validation import check_weights
from . import centers as centering
from .centers import Clusters
from .checks import RuleParams, check_enough_rows
from .density import NEIGHBOR_DENSITIES, RADIUS_DENSITIES
from .extent import bound_extent, by_own_weight
from .fitted import FittedPeaks, require_points, space_has_points
from .landscape import map_landscape
from .options import check_options, radius_rule
from .rows import Folded
from .rules.radius import apply_radius_rule
from .saddle.sampling import MAX_NEIGHBORS, counted_weight, list_lengths
from .saddle.terrain import varying_columns
from .saddle.tree import SaddleRule

_ROW_BYTES = 150  # besides the lists, and the copies that a search makes
_SMALLEST_HOTSPOT = 5


class DensityPeaks(ClusterMixin, FittedPeaks):  # type: ignore[misc]
    """Cluster around peaks of density (after Rodriguez and Laio, 2014), in memory linear in the rows.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many clusters. By default, as many as there are significant peaks.
    density : {"knn", "kth", "cutoff", "gaussian"}
        One over the mean or the last distance to `n_neighbors` rows; or the count, or the Gaussian sum,
        of rows within `radius`. Of two equally dense rows the earlier counts as denser.
    n_neighbors : int, optional
        The length of neighbour lists. By default it follows the number of rows.
    radius : float, "fraction", "knn-spread", "entropy", "gini" or "search", optional
        For the last two densities and the halo: a distance, or the rule that chooses it. "fraction" is the 2%
        quantile of all pair distances, and the default with those densities. With the others the default is
        the median distance to the last neighbour.
    centers : "saddle", "gamma", "box", "slope", "weighted-slope", "gap", "gev", "chebyshev" or row numbers
        Merge peaks over the saddles between them; or take the `n_clusters` rows with the largest
        density * delta; or let a published rule read them off the decision graph; or take these rows, and the
        densest row if it is not among them.
    radius_params, centers_params : dict, optional
        The parameters of those rules.
    min_cluster_size : int, optional
        With "saddle", a peak with fewer rows (or less weight) is merged into a neighbour.
    noise : "auto", None or float
        Which rows are -1: with "saddle", those of a diffuse background and clear outliers; or none; or this
        share of the rows, the sparsest first.
    max_radius : float, optional
        No labelled row is farther than this from its cluster's centre. A wider cluster is divided among its
        peaks; rows that none reaches are noise, or with `noise=None` get centres of their own.
    halo : bool
        Label -1 the rows that are less dense than their cluster's densest border.
    metric, metric_params
        As for `pairwise_distances`; `radius` and `delta_` are in the metric's units. With "precomputed", X is
        a square matrix, a sparse one or neighbour lists. pynndescent's metrics and functions work too.
    neighbors : {"auto", "exact", "approximate", "nndescent"}
        "auto" approximates only where an exact search would take long. It takes "nndescent" for sparse rows
        and for the metrics that `pairwise_distances` lacks.
    min_recall : float
        The share of the true neighbours that an approximate search must find.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).
    random_state : int or RandomState, optional
        For an approximate search, and the rules for the radius. None is seed 0, so every fit repeats.

    Attributes
    ----------
    labels_, n_clusters_, center_indices_
        Row `center_indices_[i]` is the peak of cluster i.
    density_, delta_, parent_
        The decision graph: each row's density, and the distance to and number of its nearest denser row.
    strength_
        From 0 to 1: the share of the clustered rows that are no denser, each beside its own cluster.
    suggested_cuts_, significance_
        With "saddle": the most stable numbers of clusters, and the evidence for each cluster.
    noise_share_
        The share of the rows that are labelled -1.
    halo_
        The halo's mask, or None without `halo`.
    n_neighbors_, radius_, neighbors_, device_
        What was used. The first two are None where they were not needed.
    recall_
        The share of the true neighbours that were found, on a sample; 1 after an exact search.
    """

    _fit_only_params = ("radius_params",)

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        density: str = "knn",
        n_neighbors: int | None = None,
        radius: float | str | None = None,
        centers: str | ArrayLike = "saddle",
        radius_params: RuleParams = None,
        centers_params: RuleParams = None,
        min_cluster_size: int | None = None,
        noise: str | float | None = "auto",
        max_radius: float | None = None,
        halo: bool = False,
        metric: AnyMetric = "euclidean",
        metric_params: MetricParams = None,
        neighbors: str = "auto",
        min_recall: float = 0.95,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.density = density
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.centers = centers
        self.radius_params = radius_params
        self.centers_params = centers_params
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.max_radius = max_radius
        self.halo = halo
        self.metric = metric
        self.metric_params = metric_params
        self.neighbors = neighbors
        self.min_recall = min_recall
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None, *, graph: Any = None
    ) -> Self:
        """Cluster the rows of X. A whole-number weight acts as so many copies of its row.

        `graph` spares the search: the rows' neighbours, from `knn_graph`, faiss, pynndescent or Scanpy.
        """
        self._check_options()
        if is_dask(X):
            fit_on_dask(self, X, sample_weight, graph=graph)
            return self
        forget_dask(self)
        self._check_memory(X)
        space = choose_search_space(X, self.metric, self.metric_params, self.neighbors)
        if self.max_radius is not None:
            require_points(space, "max_radius")
        table = space.check(X, self)
        weights = check_weights(sample_weight, table.shape[0])
        if graph is not None and self.metric == "precomputed":
            raise ValueError("graph goes beside the rows. With metric='precomputed', pass it as X instead.")
        supplied = None if graph is None else read_graph(graph, table.shape[0])
        given = (
            None
            if isinstance(self.centers, str)
            else centering.check_center_rows(self.centers, table.shape[0])
        )
        job, parts = space.job(table), ["fields"] if self.radius in ("entropy", "gini") else []
        with open_backend(self.device, self.n_jobs, self.progress, job, space.metric, parts=parts) as backend:
            weights = None if weights is None else backend.asarray(weights)
            points, backend = space.fit(backend, table, weights), space.searches(backend)
            rows, distinct = fold_duplicates(backend, points, weights, space.metric, self._search())
            searches = searching(backend, rows.index)
            check_enough_rows(self.n_clusters, len(rows), len(rows.position))
            self._fit_peaks(searches, space, rows, distinct, supplied, given)
            found = self._choose_clusters(searches, self.n_clusters, self.min_cluster_size, given)
            clusters, halo = self._thin(searches, found, may_drop=self.n_clusters is None)
            self._describe_tree(backend, found, len(clusters.centers))
            if self.max_radius is not None:
                clusters = self._bound(backend, distinct.take(rows.index.order, axis=0), clusters)
            self._publish(backend, clusters, halo, gpu_of(table))
            self._row_bytes = table.dtype.itemsize * table.shape[1] if space_has_points(space) else 0
        return self

    def neighbors_wanted(self, n_rows: int) -> int:
        """How long the lists of a `graph` should be to spare so many rows their search; 0 for none."""
        if n_rows < 2 or not (self.density in NEIGHBOR_DENSITIES or self._merges_saddles()):
            return 0
        return list_lengths(n_rows, n_rows, n_rows, self.n_neighbors, math.inf, self._merges_saddles())[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = self.metric == "precomputed"
        inputs.sparse = takes_sparse_rows(self.metric, self.neighbors, self.device)
        return tags

    def _check_options(self) -> None:
        check_options(self)
        self._search().check()

    def _check_memory(self, X: Any) -> None:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2:
            row_bytes = _ROW_BYTES + self.neighbors_wanted(shape[0]) * (point_type(X).itemsize + 5)
            space = choose_search_space(X, self.metric, self.metric_params, self.neighbors)
            check_search_memory(X, space, self.device, row_bytes)

    def _search(self) -> Search:
        # Sums within a radius go through all tiles anyway, so approximate lists would gain little.
        kind = "exact" if self.neighbors == "auto" and self.density in RADIUS_DENSITIES else self.neighbors
        return Search(kind, int(self.n_neighbors or MAX_NEIGHBORS), self.min_recall, self.random_state)

    def _fit_peaks(
        self,
        backend: Backend,
        space: Space,
        rows: DistinctRows,
        points: Array,
        supplied: Supplied | None,
        given: Array | None,
    ) -> None:
        """All the distance work: what any cut and `predict` need."""
        k, graph, recall = self._list_neighbors(backend, space, rows, points, supplied)
        rule = None
        if self._merges_saddles():
            n_columns = self.n_features_in_
            if space_has_points(space):
                n_columns = min(n_columns, int(varying_columns(backend, points).sum()))
            rule = SaddleRule(n_columns, shorten=self.n_neighbors is None)

        def fit_at(radius: float | None) -> None:
            landscape = map_landscape(backend, rows, graph, self.density, k, radius, rule)
            self._decision, self._tree, self._relief, self._neighborhood = landscape
            self._rows, self.n_neighbors_, self.radius_ = rows, k, radius

        def labels_at(radius: float) -> Array:
            fit_at(radius)
            clusters = self._choose_clusters(backend, self.n_clusters, self.min_cluster_size, given)
            return self._thin(backend, clusters, may_drop=self.n_clusters is None)[0].labels

        radius = None
        if (wanted := radius_rule(self)) is not None:
            folded = Folded(backend, space, rows, points, self._search())
            radius = apply_radius_rule(folded, wanted, self.radius_params, labels_at)
        elif self.halo and graph is not None:
            radius = float(backend.xp.median(graph.distances[:, -1]))
        fit_at(radius)
        self._space, self.device_ = space, backend.device
        self.recall_ = recall_of(backend, rows.index, graph) if recall is None else recall
        self.neighbors_ = rows.index.route if recall is None else "supplied"

    def _list_neighbors(
        self, backend: Backend, space: Space, rows: DistinctRows, points: Array, supplied: Supplied | None
    ) -> tuple[int | None, Graph | None, float | None]:
        """The density's k, the lists, and the recall of supplied ones; None for what there is not."""
        if not self.neighbors_wanted(len(rows)):
            return None, None, None
        most = supplied.length if supplied else space.most_neighbors(backend, rows.index)
        weight = float(rows.weights.sum())
        n_counted = counted_weight(rows.weights) if rows.is_weighted else weight
        k, n_listed = list_lengths(
            len(rows), weight, n_counted, self.n_neighbors, most, self._merges_saddles()
        )
        require_graph_memory(backend, points, n_listed)
        if supplied:
            return k, *adopt_graph(backend, rows, points, supplied, n_listed, self._search())
        return k, backend.neighbors(rows.index, n_listed), None

    def _bound(self, backend: Backend, points: Array, clusters: Clusters) -> Clusters:
        radius = float(cast(float, self.max_radius))
        rows, decision, k = self._rows, self._decision, self.n_neighbors_
        # Weights that are shares would never come to the usual least size.
        smallest = _SMALLEST_HOTSPOT * min(1.0, float(rows.weights.mean()))
        min_size = (self.min_cluster_size or smallest) if self._finds_noise() else None
        if k and self.density in NEIGHBOR_DENSITIES and float(rows.weights.max()) > k:
            decision, clusters = by_own_weight(searching(backend, rows.index), rows, decision, clusters, k)
        bounded = bound_extent(backend, rows, points, decision, clusters, radius, min_size)
        if bounded is not clusters:
            self.significance_ = None
        return bounded

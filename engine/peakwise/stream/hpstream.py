"""The HPStream estimator."""

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend, Progress
from peakwise_kernels.memberships import Absorbing, MicroClusters, Walk

from ..labelling import NOISE
from ..saving.checks import State, checked_array, require
from ..validation import check_count, check_not_negative, check_positive
from .base import StreamEstimator
from .first_rows import extent
from .kmeans_start import kmeans_labels

_START_ROWS, _START_ROUNDS = 2000, 20
_FARTHEST = 1e150
_YOUNG = 10  # the weight below which a cluster's own radius says little


class HPStream(StreamEstimator):
    """HPStream (Aggarwal, Han, Wang and Yu): fading clusters that each have dimensions of their own.

    Parameters
    ----------
    n_clusters : int
        The most clusters at a time. A new one pushes out the one that has gone longest without a row.
    n_dimensions : float, optional
        How many dimensions a cluster has on average. By default each has all.
    decay : float
        Weights fade by 2^-decay in each unit of time.
    rows_per_unit : float
        How many rows arrive in a unit of time.
    spread : float
        A row founds a new cluster if it is more than this many radii from the nearest.
    chunk_size : int
        The rows that are taken at a time. Beyond the start, it changes no result.
    random_state : int or RandomState, optional
        For the k-means that starts the stream.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).
        Rows join clusters one by one, on one CPU thread.

    Attributes
    ----------
    labels_
        The clusters that the last call's rows joined; -1 until there have been `n_clusters` rows.
    cluster_numbers_
        The labels of the clusters that are alive. No number is given twice.
    cluster_centers_, cluster_radii_, cluster_weights_, dimensions_
        In that order: faded means, root mean squared distances to them, faded counts, and for each column
        whether the cluster is measured in it. They are NumPy arrays on every device.
    n_clusters_, n_rows_seen_, device_
    """

    cluster_weights_: Array

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_dimensions: float | None = None,
        decay: float = 0.5,
        rows_per_unit: float = 1000,
        spread: float = 2.0,
        chunk_size: int = _START_ROWS,
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_dimensions = n_dimensions
        self.decay = decay
        self.rows_per_unit = rows_per_unit
        self.spread = spread
        self.chunk_size = chunk_size
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def cluster_centers_(self) -> Array:
        return self._origin + self._means * self._units

    @property
    def cluster_radii_(self) -> Array:
        return np.sqrt(self._variances @ self._units**2)

    @property
    def dimensions_(self) -> Array:
        """Of all clusters' radii in all columns that have ever varied, the smallest."""
        variances = np.where(self._has_varied | ~self._has_varied.any(), self._variances, np.inf)
        finite = np.sort(variances[variances < np.inf])
        wanted = max(int(self._mean_dimensions * len(variances) + 0.5), 1)
        return variances <= finite[:wanted].max(initial=0)

    @property
    def _mean_dimensions(self) -> float:
        return float(min(self.n_dimensions or np.inf, len(self._units)))

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_clusters", self.n_clusters, optional=False)
        check_positive("rows_per_unit", self.rows_per_unit)
        check_positive("spread", self.spread)
        if self.n_dimensions is not None:
            check_positive("n_dimensions", self.n_dimensions)

    def _begin(self, n_columns: int) -> None:
        super()._begin(n_columns)
        self._early_rows = np.empty((0, n_columns))  # kept while the start may be made again
        # Rows are measured from this point, in these units.
        self._origin, self._units = np.zeros(n_columns), np.ones(n_columns)
        self._has_varied, self._n_numbers, self._usual_variance = np.zeros(n_columns, bool), 0, 0.0
        self._keep(_empty_clusters(0, n_columns), 0)

    def _restore(self, state: State) -> None:
        if "n_rows_seen_" in state:
            k, n_columns = state["n_clusters_"], state["n_features_in_"]
            n_early = len(checked_array(state, "_early_rows", np.float64, (None, n_columns)))
            require(k > 0 or n_early == state["n_rows_seen_"], "it has no clusters")
            checked_array(state, "_has_varied", np.bool_, (n_columns,))
            checked_array(state, "_origin", np.float64, (n_columns,))
            require((checked_array(state, "_units", np.float64, (n_columns,)) > 0).all(), "_units has a 0")
            for name, stop in (("cluster_numbers_", "_n_numbers"), ("_last_rows", "n_rows_seen_")):
                require(isinstance(state[stop], int), f"{stop} is no whole number")
                checked_array(state, name, np.int64, (k,), within=(0, state[stop] - 1))
            check_not_negative("_usual_variance", state["_usual_variance"])
            checked_array(state, "_means", np.float64, (k, n_columns), within=(-_FARTHEST, _FARTHEST))
            checked_array(state, "_variances", np.float64, (k, n_columns), within=(0, 1e305))
            checked_array(state, "cluster_weights_", np.float64, (k,), within=(0, 1e300))
        super()._restore(state)

    def _fading(self, n_rows: int, dt: float | None) -> float:
        """For each row, if there are any."""
        if not n_rows:
            return super()._fading(0, dt)
        return super()._fading(1, 1 / self.rows_per_unit if dt is None else dt / n_rows)

    def _fade(self, fading: float) -> None:
        self.cluster_weights_ = self.cluster_weights_ * fading

    def _learn(self, backend: Backend, rows: Array, fading: float) -> Array:
        n_early = len(self._early_rows)
        if n_early < self.n_rows_seen_:
            return self._absorb(backend, rows, fading, self.n_rows_seen_)
        # So few rows give no radii to go by, and the start is made again with each chunk.
        enough = _YOUNG * self.n_clusters
        n_more = min(max(_START_ROWS, enough) - n_early, len(rows))
        early = np.concatenate([self._early_rows, backend.to_host(rows[:n_more])])
        self._early_rows = early if len(early) < enough else early[:0].copy()
        if len(early) < self.n_clusters:
            return self._noise(backend, rows)
        labels = backend.asarray(self._start(backend, early)[n_early:])
        if n_more == len(rows):
            return labels
        return backend.xp.concatenate([labels, self._absorb(backend, rows[n_more:], fading, len(early))])

    def _start(self, backend: Backend, rows: Array) -> Array:
        """k-means, and then dimensions and nearest clusters in turn."""
        centers = self.cluster_centers_
        bulk = rows.clip(*extent(backend, backend.asarray(rows)))
        self._origin, self._has_varied = bulk[0].copy(), (rows != rows[0]).any(axis=0)
        bulk -= self._origin
        deviations = bulk.std(axis=0)
        self._units = np.where(deviations > 0, deviations, 1)
        rows = self._scaled(rows)
        points = backend.asarray(rows)
        labels = kmeans_labels(
            backend, points, self.n_clusters, self._scaled(centers), self.random_state, self.n_jobs
        )
        for _ in range(_START_ROUNDS):
            labels = self._summarize(rows, labels)
            nearest = backend.to_host(self._nearest(backend, points, np.inf))
            if np.array_equal(nearest, labels):
                return labels
            labels = nearest
        return self._summarize(rows, labels)

    def _summarize(self, rows: Array, labels: Array) -> Array:
        """Make these the clusters, and number them without gaps."""
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        order, ends = labels.argsort(kind="stable"), sizes.cumsum()
        members = sparse.csr_array((np.ones(len(rows)), order, np.append(0, ends)))
        firsts = rows[order[ends - sizes]]
        own = rows - firsts[labels]  # so that copies have a variance of exactly 0
        offsets = members @ own / sizes[:, None]
        own -= offsets[labels]
        means, variances = firsts + offsets, members @ np.square(own, out=own) / sizes[:, None]
        self._n_numbers = k = len(sizes)
        self._keep(MicroClusters(sizes.astype(float), means, variances, np.arange(k), order[ends - 1]), k)
        self._usual_variance = float(self._variances[self.dimensions_].mean())
        return labels.astype(np.int64)

    def _absorb(self, backend: Backend, rows: Array, fading: float, n_before: int) -> Array:
        count, has_varied = self.n_clusters_, self._has_varied.copy()
        clusters = _empty_clusters(max(self.n_clusters, count) + 1, rows.shape[1])
        kept = self.cluster_weights_, self._means, self._variances, self.cluster_numbers_, self._last_rows
        for places, values in zip(clusters, kept, strict=True):
            places[:count] = values
        walk = Walk(count, n_before, self._n_numbers, self._usual_variance)
        rule = Absorbing(self._mean_dimensions, self.spread, fading, _YOUNG)
        labels, walk = backend.memberships.absorb(
            self._scaled(rows, backend), clusters, has_varied, walk, rule
        )
        self._keep(clusters, walk.n_clusters)
        self._n_numbers, self._usual_variance, self._has_varied = walk.n_numbers, walk.variance, has_varied
        return labels

    def _keep(self, clusters: MicroClusters, count: int) -> None:
        kept = [values[:count] for values in clusters]
        self.cluster_weights_, self._means, self._variances, self.cluster_numbers_, self._last_rows = kept
        self.n_clusters_ = count

    def _scaled(self, rows: Array, backend: Backend | None = None) -> Array:
        origin, units = (backend.asarray(part) if backend else part for part in (self._origin, self._units))
        scaled = rows - origin
        scaled /= units
        # A column with a tiny deviation could carry later rows beyond what can be squared.
        return scaled.clip(-_FARTHEST, _FARTHEST)

    def _predict(self, backend: Backend, rows: Array) -> Array:
        nearest = self._nearest(backend, self._scaled(rows, backend), self.spread)
        return backend.asarray(np.append(self.cluster_numbers_, NOISE)).take(nearest % (self.n_clusters_ + 1))

    def _nearest(self, backend: Backend, points: Array, spread: float) -> Array:
        """The place of each point's nearest cluster, or -1 beyond its limit."""
        dimensions = self.dimensions_
        places = np.flatnonzero(dimensions.any(axis=1))
        shares = dimensions[places] / dimensions[places].sum(axis=1, keepdims=True)
        squares, weights = (self._variances[places] * shares).sum(axis=1), self.cluster_weights_[places]
        pooled = max(
            squares @ weights / (weights.sum() or 1), self._usual_variance * (weights.max() < _YOUNG)
        )
        radii = np.sqrt(np.where(weights < _YOUNG, np.maximum(squares, pooled), squares))
        limits = radii * spread if spread < np.inf else radii + np.inf
        nearest = backend.memberships.nearest_projected(points, self._means[places], shares, limits)
        return backend.asarray(np.append(places, -1)).take(nearest % (len(places) + 1))


def _empty_clusters(n_places: int, n_columns: int) -> MicroClusters:
    return MicroClusters(
        np.zeros(n_places), *np.zeros((2, n_places, n_columns)), *np.zeros((2, n_places), np.int64)
    )

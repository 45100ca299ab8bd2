"""The KMeans estimator."""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state

from peakwise_kernels import Array, Progress, gpu_of, move

from ..running import open_backend
from ..validation import check_choice, check_count, check_weights, on_host
from .elbow import elbow
from .inputs import check_centers, check_rows, unit_rows
from .lloyd import Problem, Solution, run_rounds
from .starts import RANDOM_STARTS

_USUAL_ROUNDS = 20
_SPARSE_DEVICES = ("auto", "cpu")


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means with scikit-learn's parameters and, from the same starting centres, its answers.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" fits every number up to `max_clusters` and keeps the one at the elbow of the inertia.
    init : {"k-means++", "random", "forgy", "random-partition", "density-peaks"}, centres, or a function
        "random" and "forgy" are the same. A function is called as `init(X, n_clusters, random_state)`.
    n_init : int or "auto"
        Runs, of which the best is kept. "auto" is 1 for k-means++, density peaks and given centres, else 10.
    max_iter, tol, verbose
        As in scikit-learn.
    random_state : int or RandomState, optional
        None starts differently each time, and leaves NumPy's global generator alone.
    copy_x, algorithm
        Accepted, and without effect: X is never changed, and bounds always skip what work they can.
    metric : {"euclidean", "cosine"}
        "cosine" is spherical k-means: centres have unit length, and the inertia sums cosine distances.
    max_clusters : int
        At least 3.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in scikit-learn. Arrays, here and from the methods, are CuPy's if X is on a GPU.
    n_clusters_, device_
        What was used.
    inertia_curve_
        With "auto", the inertia for 1, 2, ... clusters; else None.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        max_clusters: int = 10,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.max_clusters = max_clusters
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        with self._open(X, sample_weight, reset=True) as problem:
            self._fit(problem)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Move each centre to the mean of all rows it has been given. The first batch gets a whole fit.

        `labels_` and `inertia_` are those of this batch.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, y, sample_weight)
        with self._open(X, sample_weight, reset=False) as problem:
            partition, centers = problem.partition, self._centers
            tally = problem.tally(partition.sums(partition.assign(centers), len(centers))[0])
            # Centres that the caller assigned have been given no rows.
            if np.array_equal(centers, getattr(self, "_tallied_centers", ())):
                tally = self._tally.plus(tally)
            centers = problem.centers(tally, centers)
            labels, n_rounds = partition.assign(centers), getattr(self, "n_iter_", 0) + 1
            self._publish(
                problem, Solution(centers, labels, problem.inertia(centers, labels), n_rounds, tally)
            )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each row's nearest centre; of equally near ones, the first."""
        with self._open(X, None, reset=False) as problem:
            return move(problem.partition.assign(self._centers), problem.home)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        with self._open(X, sample_weight, reset=False) as problem:
            return -problem.inertia(self._centers, problem.partition.assign(self._centers))

    def transform(self, X: ArrayLike) -> Array:
        """Each row's distance to each centre."""
        with self._open(X, None, reset=False) as problem:
            distances = problem.partition.distances(self._centers)
            return move(distances * distances / 2 if problem.spherical else distances, problem.home)

    def fit_transform(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.device in _SPARSE_DEVICES
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _centers(self) -> Array:
        # Read each time: people do assign to `cluster_centers_`.
        return np.asarray(on_host(self.cluster_centers_))

    @contextlib.contextmanager
    def _open(self, X: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool) -> Iterator[Problem]:
        if reset:
            self._check_options()
        else:
            check_is_fitted(self, "cluster_centers_")
        rows = check_rows(X, self, reset=reset)
        if not reset:
            check_centers(self._centers, rows)
        weights, spherical = check_weights(sample_weight, rows.shape[0]), self.metric == "cosine"
        home, is_sparse = gpu_of(rows), sparse.issparse(rows)
        if is_sparse and self.device not in _SPARSE_DEVICES:
            raise ValueError(
                f"Sparse rows are clustered on the CPU, not on device={self.device!r}. Use 'auto'."
            )
        device = "cpu" if is_sparse else self.device
        n_centers = self._centers_in_all_rounds() if reset else len(self.cluster_centers_)
        with open_backend(device, self.n_jobs, self.progress, rows, n_centers=n_centers) as backend:
            rows = rows if is_sparse else backend.asarray(rows)
            if not reset:
                rows = rows.astype(np.result_type(rows.dtype, self._centers.dtype), copy=False)
            weights = None if weights is None else backend.asarray(weights)
            yield Problem(backend, unit_rows(backend, rows) if spherical else rows, weights, spherical, home)

    def _centers_in_all_rounds(self) -> int:
        k = math.comb(self.max_clusters + 1, 2) if isinstance(self.n_clusters, str) else self.n_clusters
        return int(k) * int(self._count_runs()) * min(int(self.max_iter), _USUAL_ROUNDS)

    def _check_options(self) -> None:
        for name in ("n_clusters", "n_init"):
            if not (isinstance(value := getattr(self, name), str) and value == "auto"):
                check_count(f"{name}, unless 'auto',", value, optional=False)
        check_count("max_iter", self.max_iter, optional=False)
        if not isinstance(self.max_clusters, Integral) or self.max_clusters < 3:
            raise ValueError(f"max_clusters must be a whole number of at least 3, not {self.max_clusters!r}.")
        if not isinstance(self.tol, Real) or not 0 <= self.tol < math.inf:
            raise ValueError(f"tol must be a finite number of at least 0, not {self.tol!r}.")
        check_choice("metric", self.metric, ["euclidean", "cosine"])
        check_choice("algorithm", self.algorithm, ["lloyd", "elkan"])
        if isinstance(self.init, str):
            check_choice("init, unless centres or a function,", self.init, [*RANDOM_STARTS, "density-peaks"])
        elif self.n_clusters == "auto" and not callable(self.init):
            raise ValueError("n_clusters='auto' tries several numbers, so init cannot be given centres.")

    def _fit(self, problem: Problem) -> None:
        n_rows, seed = problem.X.shape[0], self._draw_seed()
        tolerance = self.tol and self.tol * problem.mean_variance()
        self.inertia_curve_: Array | None = None
        if isinstance(self.n_clusters, str):
            counts = range(1, min(self.max_clusters, n_rows) + 1)
            # Keeping every solution's labels would cost more memory than solving once more costs time.
            inertias = [self._best_run(problem, k, seed, tolerance).inertia for k in counts]
            k, self.inertia_curve_ = elbow(inertias), np.array(inertias)
        elif self.n_clusters > n_rows:
            raise ValueError(f"n_samples={n_rows} should be >= n_clusters={self.n_clusters}.")
        else:
            k = int(self.n_clusters)
        best = self._best_run(problem, k, seed, tolerance)
        if (n_found := np.count_nonzero(best.tally.totals)) < k:
            message = f"Found only {n_found} distinct clusters of {k}; X may have no more distinct rows."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._publish(problem, best)

    def _draw_seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**32))
        if isinstance(self.random_state, int | np.integer) and self.random_state >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _best_run(self, problem: Problem, k: int, seed: int, tolerance: float) -> Solution:
        """Run r draws from a stream fixed by (seed, r). Ties go to the earliest run."""

        def report(n_rounds: int, n_changed: int) -> None:
            problem.backend.report("rounds", n_rounds, self.max_iter)
            if self.verbose:
                print(f"Round {n_rounds}: {n_changed} rows changed cluster.")

        starts = (
            self._start(problem, k, np.random.default_rng([seed, run])) for run in range(self._count_runs())
        )
        solutions = (run_rounds(problem, centers, self.max_iter, tolerance, report) for centers in starts)
        return min(solutions, key=lambda solution: solution.inertia)

    def _count_runs(self) -> int:
        name = self.init if isinstance(self.init, str) else None
        if name not in RANDOM_STARTS and not callable(self.init):
            return 1
        if isinstance(self.n_init, str):
            return 1 if name == "k-means++" else 10
        return self.n_init

    def _start(self, problem: Problem, k: int, random: np.random.Generator) -> Array:
        if isinstance(self.init, str):
            if self.init in RANDOM_STARTS:
                return RANDOM_STARTS[self.init](problem, k, random)
            return self._density_peaks(problem, k)
        given: Any = self.init
        if callable(given):
            rows = move(problem.X, problem.home)
            given = given(rows, k, random_state=np.random.RandomState(random.integers(2**32)))
        centers = check_array(on_host(given), dtype=np.float64, input_name="init")
        if centers.shape != (k, problem.X.shape[1]):
            raise ValueError(
                f"init has shape {centers.shape}, but {(k, problem.X.shape[1])} centres are needed."
            )
        if np.abs(centers).max() > math.sqrt(np.finfo(problem.X.dtype).max / centers.size) / 4:
            raise ValueError(f"init is too large to square in {problem.X.dtype}, which is X's precision.")
        if problem.spherical:
            centers = centers / np.maximum(
                np.linalg.norm(centers, axis=1, keepdims=True), np.finfo(centers.dtype).tiny
            )
        return centers.astype(problem.X.dtype)

    def _density_peaks(self, problem: Problem, k: int) -> Array:
        from ..peaks.estimator import DensityPeaks

        if sparse.issparse(problem.X):
            raise ValueError("init='density-peaks' needs dense rows.")
        backend, weights = problem.backend, problem.weights
        first = backend.first_occurrences(problem.X)
        n_distinct = len(backend.xp.unique(first if weights is None else first[weights > 0]))
        model = DensityPeaks(min(k, n_distinct), device=backend.device, n_jobs=self.n_jobs)
        peaks = model.fit(problem.X, sample_weight=weights).center_indices_
        return problem.partition.rows(np.resize(backend.to_host(peaks), k))

    def _publish(self, problem: Problem, solution: Solution) -> None:
        self.cluster_centers_ = move(solution.centers, problem.home)
        self.labels_ = move(solution.labels, problem.home)
        self.inertia_, self.n_iter_ = solution.inertia, solution.n_rounds
        self._tally, self._tallied_centers = solution.tally, solution.centers.copy()
        self.n_clusters_ = self._n_features_out = len(solution.centers)
        self.device_ = problem.backend.device

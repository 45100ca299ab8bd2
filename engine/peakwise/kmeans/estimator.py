"""The KMeans estimator."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, Progress, move

from ..blocks.rowwise import in_blocks
from ..validation import check_count
from .base import USUAL_ROUNDS, CenterEstimator
from .elbow import elbow
from .lloyd import Solution
from .parts import Parts


class KMeans(CenterEstimator):
    """k-means with scikit-learn's parameters and, from the same starting centres, its answers.

    X may be larger than memory: a memory map, or the path of a table or of a folder of Parquet files.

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

    _fits_any_size = True
    _backend_parts = ()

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

    def partial_fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Move each centre to the mean of all rows it has been given. The first batch gets a whole fit.

        `labels_` and `inertia_` are those of this batch.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, y, sample_weight)
        with self._open(X, sample_weight, reset=False, any_size=True) as problem:
            partition, centers = problem.partition, self._centers
            tally = problem.tally(partition.sums(partition.assign(centers), len(centers))[0])
            # Centres that the caller assigned have been given no rows.
            if np.array_equal(centers, getattr(self, "_tallied_centers", ())):
                tally = self._tally.plus(tally)
            centers = problem.means(tally.as_sums(), centers, np.zeros(problem.shape[1]))[0]
            labels, n_rounds = problem.labels(centers), getattr(self, "n_iter_", 0) + 1
            self._publish(
                problem, Solution(centers, labels, problem.inertia(centers, labels), n_rounds, tally)
            )
        return self

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Each row's nearest centre; of equally near ones, the first."""
        with self._open(X, None, reset=False) as problem:
            return move(problem.partition.assign(self._centers), problem.home)

    def _check_memory(self, X: object) -> None:
        """Rows that do not fit go in blocks."""

    def _centers_in_all_rounds(self) -> int:
        k = math.comb(self.max_clusters + 1, 2) if isinstance(self.n_clusters, str) else self.n_clusters
        return int(k) * int(self._count_runs()) * min(int(self.max_iter), USUAL_ROUNDS)

    def _check_options(self) -> None:
        super()._check_options()
        for name in ("n_clusters", "n_init"):
            if not (isinstance(value := getattr(self, name), str) and value == "auto"):
                check_count(f"{name}, unless 'auto',", value, optional=False)
        if not isinstance(self.max_clusters, Integral) or self.max_clusters < 3:
            raise ValueError(f"max_clusters must be a whole number of at least 3, not {self.max_clusters!r}.")
        if self.n_clusters == "auto" and not isinstance(self.init, str) and not callable(self.init):
            raise ValueError("n_clusters='auto' tries several numbers, so init cannot be given centres.")

    def _fit(self, problem: Parts) -> None:
        n_rows, seed = problem.shape[0], (self._draw_seed(),)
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
        self._warn_of_empty(int(np.count_nonzero(best.tally.totals)), k)
        self._publish(problem, best)

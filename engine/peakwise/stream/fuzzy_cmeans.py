"""The FuzzyCMeans estimator."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning

from peakwise_kernels import Array, Progress, move

from ..blocks.rowwise import in_blocks
from ..kmeans.base import CenterEstimator
from ..kmeans.problem import Problem
from ..validation import check_count
from .rounds import Settled, check_fuzzifier, open_blend, settle

_USUAL_ROUNDS = 50
_COLLAPSED = 0.02  # of the rows' distance to their nearest centre


class FuzzyCMeans(CenterEstimator):
    """Fuzzy c-means (Bezdek): each row belongs to every cluster, the more the nearer its centre is.

    Parameters
    ----------
    n_clusters : int
        How many clusters.
    m : float
        The fuzzifier, above 1. Near 1 the method is k-means; in many columns a large one merges the centres.
    init : {"k-means++", "random", "forgy", "random-partition", "density-peaks"}, centres, or a function
        The starting centres, as in `KMeans`.
    n_init : int or "auto"
        Runs, of which the best is kept. "auto" is 1 for k-means++, density peaks and given centres, else 10.
    max_iter : int
        The most rounds in a run.
    tol : float
        A run ends when no centre moves more than this share of the rows' standard deviation.
    random_state : int or RandomState, optional
        None starts differently each time, and leaves NumPy's global generator alone.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_clusters_, device_
        As in `KMeans`. A row's label is its nearest centre, of which it has the largest membership.
    cluster_weights_
        Each cluster's sum of memberships.
    objective_
        The sum of membership^m times squared distance, which the rounds lower.
    """

    metric, algorithm = "euclidean", "lloyd"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Each row's nearest centre; of equally near ones, the first."""
        with self._open(X, None, reset=False) as problem:
            return move(problem.partition.assign(self._centers), problem.home)

    @in_blocks
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each row's membership of each cluster. They sum to 1."""
        with self._open(X, None, reset=False) as problem:
            centers = np.array(self._centers, problem.X.dtype, order="C")
            return move(problem.backend.memberships.table(problem.X, centers, float(self.m)), problem.home)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _open(self, X: Any, sample_weight: ArrayLike | None, **options: bool) -> Any:
        if sparse.issparse(X):
            raise TypeError(
                "FuzzyCMeans takes dense rows. Convert sparse ones with toarray(), or use KMeans."
            )
        return super()._open(X, sample_weight, **options)

    def _centers_in_all_rounds(self) -> int:
        return int(self.n_clusters) * self._count_runs() * min(int(self.max_iter), _USUAL_ROUNDS)

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_clusters", self.n_clusters, optional=False)
        check_fuzzifier(self.m)
        if not (isinstance(self.n_init, str) and self.n_init == "auto"):
            check_count("n_init, unless 'auto',", self.n_init, optional=False)

    def _fit(self, problem: Problem) -> None:
        backend, k, seed = problem.backend, int(self.n_clusters), self._draw_seed()
        if k > len(problem.X):
            raise ValueError(f"n_samples={len(problem.X)} should be >= n_clusters={k}.")
        # The kernels multiply weights in the rows' precision.
        unit = 1.0 if problem.weights is None else float(problem.weights.max())
        weights = None if problem.weights is None else problem.weights / unit
        blend = open_blend(backend, problem.X, weights, self.m, self.tol)

        def run(number: int) -> tuple[Settled, Array]:
            start = self._start(problem, k, np.random.default_rng([seed, number]))
            settled = settle(
                blend,
                blend.step(np.ascontiguousarray(start)),
                self.max_iter,
                self.tol,
                report=lambda done: backend.report("rounds", done, self.max_iter),
            )
            return settled, blend.labels.copy()

        best, labels = min(map(run, range(self._count_runs())), key=lambda found: found[0].step.objective)
        self.cluster_centers_, self.labels_ = move(best.centers, problem.home), move(labels, problem.home)
        self.cluster_weights_ = move(best.step.weights * unit, problem.home)
        self.inertia_, self.objective_ = best.step.inertia * unit, best.step.objective * unit
        self.n_iter_, self.device_ = best.n_rounds, backend.device
        self.n_clusters_ = self._n_features_out = k
        self._warn_of_collapse(best)

    def _warn_of_collapse(self, found: Settled) -> None:
        centers, reach = found.centers, _COLLAPSED * np.sqrt(found.step.inertia / found.step.weights.sum())
        gaps = np.ravel(KDTree(centers).query(centers, [2])[0])
        if n_collapsed := int(np.count_nonzero(gaps <= reach)):
            warnings.warn(
                f"{n_collapsed} of the {len(centers)} centres have collapsed onto another. "
                f"Lower m={self.m:g} towards 1, or ask for fewer clusters.",
                ConvergenceWarning,
                stacklevel=4,
            )

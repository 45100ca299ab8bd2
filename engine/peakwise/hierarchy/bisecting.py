"""The BisectingKMeans estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Progress, borrowed, gpu_of, move

from ..blocks.rowwise import in_blocks
from ..kmeans.base import USUAL_ROUNDS, CenterEstimator
from ..kmeans.problem import Problem
from ..saving.checks import FLOATS, WHOLE, checked_array, require
from ..saving.trees import restore_tree, tree_state
from ..validation import check_choice, check_count
from .divisions import Split, can_descend, descend, divide


class BisectingKMeans(CenterEstimator):
    """Split one cluster at a time by k-means with two centres, with scikit-learn's parameters.

    Parameters
    ----------
    n_clusters : int
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}
        Which cluster is split next.
    init, n_init, max_iter, tol
        Of each split, as for `KMeans`. `init` is a name or a function.
    random_state, verbose, copy_x, algorithm, metric, device, n_jobs, progress
        As for `KMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_
        As in scikit-learn. Arrays, here and from the methods, are CuPy's if X is on a GPU.
    linkage_matrix_
        The tree as SciPy writes it. Its leaves are the clusters; a height is the inertia before that split.
    n_clusters_, n_iter_, device_
        What was used. `n_iter_` counts the rounds of all splits.
    """

    _backend_parts = ()

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., ArrayLike] = "random",
        n_init: int = 1,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Follow the splits down to a cluster, whose centre need not be the nearest."""
        with self._open(X, None, reset=False) as problem:
            return move(descend(problem, self._splits), problem.home)

    def cut(self, n_clusters: int) -> Array:
        """The labels that a fit with fewer clusters and the same seed would give, without that fit."""
        check_is_fitted(self)
        check_count("n_clusters", n_clusters, optional=False)
        if n_clusters > self.n_clusters_:
            raise ValueError(f"n_clusters is {n_clusters}, but only {self.n_clusters_} clusters were fitted.")
        with borrowed(self.labels_) as labels:
            return move(self._tree.cut(int(n_clusters)), gpu_of(labels)).take(labels)

    @property
    def linkage_matrix_(self) -> Array:
        check_is_fitted(self)
        return move(self._tree.linkage_matrix(), gpu_of(self.labels_))

    def _state(self) -> dict[str, Any]:
        width = self.n_features_in_
        splits = {
            "paths": [split.path.decode() for split in self._splits],
            "centers": np.array([split.centers for split in self._splits]).reshape(-1, 2, width),
        }
        return super()._state() | {"splits": splits, "merges": tree_state(self._tree)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._tree, paths = (
            restore_tree(state["merges"]),
            [path.encode() for path in state["splits"]["paths"]],
        )
        self.n_clusters_, shape = self._tree.n_leaves, (len(self._tree.pairs), 2, self.n_features_in_)
        checked_array(state, "labels_", WHOLE, (None,), within=(0, self.n_clusters_ - 1))
        centers = checked_array(state["splits"], "centers", FLOATS, shape)
        self._splits = [Split(*split) for split in zip(paths, centers, strict=True)]
        require(can_descend(self._splits), "its splits make no tree")

    def _centers_in_all_rounds(self) -> int:
        depth = int(self.n_clusters).bit_length()
        return 2 * depth * self._count_runs() * min(int(self.max_iter), USUAL_ROUNDS)

    def _check_options(self) -> None:
        super()._check_options()
        for name in ("n_clusters", "n_init"):
            check_count(name, getattr(self, name), optional=False)
        check_choice("bisecting_strategy", self.bisecting_strategy, ["biggest_inertia", "largest_cluster"])
        if not isinstance(self.init, str) and not callable(self.init):
            raise ValueError("Each split starts anew, so init must be a name or a function, and not centres.")

    def _fit(self, problem: Problem) -> None:
        k, seed = int(self.n_clusters), self._draw_seed()
        if k > problem.X.shape[0]:
            raise ValueError(f"n_samples={problem.X.shape[0]} should be >= n_clusters={k}.")
        self._splits, self._tree, solution = divide(
            problem,
            k,
            self.bisecting_strategy == "largest_cluster",
            lambda part, attempt, variance: self._best_run(part, 2, (seed, attempt), self.tol * variance),
        )
        self._warn_of_empty(int(np.count_nonzero(solution.tally.totals)), k)
        self._publish(problem, solution)

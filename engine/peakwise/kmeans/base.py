"""What KMeans and BisectingKMeans share."""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_random_state

from peakwise_kernels import Array, Backend, gpu_of, move, select_backend

from ..base import Estimator
from ..blocks.inputs import load_rows
from ..blocks.rowwise import in_blocks
from ..blocks.streaming import outgrows
from ..distributed import fit_on_dask, is_dask, score_on_dask
from ..memory import check_memory, table_bytes, within_memory
from ..running import open_backend
from ..saving.kmeans import centers_state, restore_centers
from ..unchecked import point_type, table_shape
from ..validation import check_choice, check_count, check_weights, convert, on_host
from .inputs import check_centers, check_rows, unit_rows
from .lloyd import Solution, run_rounds
from .parts import Parts
from .problem import Problem
from .starts import RANDOM_STARTS, count_judges, start_centers
from .streamed import StreamedProblem, device_row_bytes

USUAL_ROUNDS = 20
_SPARSE_DEVICES = ("auto", "cpu")
_FEWER_CENTERS = "That is for the centres, and for choosing them. Ask for fewer clusters, or another init."
_CENTER_COPIES = 8  # in float64: sums, means, moves, and the best run so far


class CenterEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):  # type: ignore[misc]
    """A model whose clusters have centres, which runs of Lloyd's rounds find."""

    _fits_any_size = False
    _backend_parts: tuple[str, ...] | None = None  # as for `open_backend`

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        if is_dask(X):
            fit_on_dask(self, X, sample_weight)
            return self
        with self._open(X, sample_weight, reset=True, any_size=self._fits_any_size) as problem:
            self._fit(problem)
        return self

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        if is_dask(X):
            return score_on_dask(self, X, sample_weight)
        with self._open(X, sample_weight, reset=False, any_size=True) as problem:
            return -problem.total_cost(self._centers)

    @in_blocks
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
    def _open(
        self, X: Any, sample_weight: ArrayLike | None, *, reset: bool, any_size: bool = False
    ) -> Iterator[Problem]:
        """With `any_size`, the work reads rows only through the Problem's passes, so they need not fit."""
        if reset:
            self._check_options()
        else:
            check_is_fitted(self, "cluster_centers_")
        X, names, held = load_rows(
            X, None if reset else getattr(self, "feature_names_in_", None), self.n_jobs
        )
        if reset:
            self._check_memory(X)
        n_bytes, fixed = self._estimate_memory(X, reset) if any_size else (0, 0)
        with within_memory(n_bytes, fixed + held, _FEWER_CENTERS):
            rows = check_rows(X, self, reset=reset, names=names)
            if not reset:
                check_centers(self._centers, rows)
            weights = check_weights(sample_weight, rows.shape[0])
            if sparse.issparse(rows) and self.device not in _SPARSE_DEVICES:
                raise ValueError(
                    f"Sparse rows are clustered on the CPU, not on device={self.device!r}. Use 'auto'."
                )
            device = "cpu" if sparse.issparse(rows) else self.device
            n_centers = self._centers_in_all_rounds() if reset else len(self.cluster_centers_)
            with open_backend(
                device, self.n_jobs, self.progress, rows, n_centers=n_centers, parts=self._backend_parts
            ) as backend:
                dtype = rows.dtype if reset else np.result_type(rows.dtype, self._centers.dtype)
                yield self._pose(backend, rows, weights, dtype, any_size)

    def _pose(
        self, backend: Backend, rows: Array, weights: Array | None, dtype: Any, any_size: bool
    ) -> Problem:
        spherical, home = self.metric == "cosine", gpu_of(rows)
        make: Callable[..., Problem] = Problem
        if any_size and outgrows(backend, rows, device_row_bytes(rows)):
            make = partial(StreamedProblem, helper=backend)
            backend = select_backend("cpu", self.n_jobs, backend.report)
        rows = convert(rows if sparse.issparse(rows) else backend.asarray(rows), dtype)
        weights = None if weights is None else backend.asarray(weights)
        return make(backend, unit_rows(backend, rows) if spherical else rows, weights, spherical, home)

    def _check_memory(self, X: Any) -> None:
        """Refuse a fit that needs all rows in memory, and cannot have that."""
        check_memory(X, 2.75 + (self.metric == "cosine"), 72, device=self.device)

    def _estimate_memory(self, X: Any, is_fit: bool) -> tuple[float, float]:
        """Of Lloyd's rounds: what they take for the rows when all fits, and what in any case."""
        if (shape := table_shape(X)) is None:
            return 0, 0
        k = self.n_clusters if is_fit else len(self.cluster_centers_)
        k = min(self.max_clusters if isinstance(k, str) else int(k), shape[0])
        copies, fixed = 1.5 + (self.metric == "cosine"), 8 * _CENTER_COPIES * k * (shape[1] + 2)
        if sparse.issparse(X):
            return 0, fixed + table_bytes(X, 3 + copies, 200)
        if is_fit and isinstance(self.init, str) and self.init == "k-means++":
            fixed += count_judges(shape[0], k) * (1.5 * shape[1] * point_type(X).itemsize + 128)
        widens = not is_fit and self._centers.itemsize > point_type(X).itemsize
        n_groups = min(k // 16 + 1, max(8, shape[1] // 2))
        return table_bytes(X, 2 * copies + 2 if widens else copies, 56 + 4 * n_groups), fixed

    def _fit(self, problem: Any) -> None:
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        return centers_state(super()._state())

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(restore_centers(state))

    def _centers_in_all_rounds(self) -> int:
        """About how many a fit measures each row against."""
        raise NotImplementedError

    def _check_options(self) -> None:
        check_count("max_iter", self.max_iter, optional=False)
        if not isinstance(self.tol, Real) or not 0 <= float(self.tol) < math.inf:
            raise ValueError(f"tol must be a finite number of at least 0, not {self.tol!r}.")
        check_choice("metric", self.metric, ["euclidean", "cosine"])
        check_choice("algorithm", self.algorithm, ["lloyd", "elkan"])
        if isinstance(self.init, str):
            check_choice("init, unless centres or a function,", self.init, [*RANDOM_STARTS, "density-peaks"])

    def _draw_seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**32))
        if isinstance(self.random_state, int | np.integer) and self.random_state >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _best_run(self, problem: Parts, k: int, seed: tuple[int, ...], tolerance: float) -> Solution:
        """Run r draws from a stream fixed by (*seed, r). Ties go to the earliest run."""

        def report(n_rounds: int, n_changed: int) -> None:
            problem.backend.report("rounds", n_rounds, self.max_iter)
            if self.verbose:
                print(f"Round {n_rounds}: {n_changed} rows changed cluster.")

        starts = (
            self._start(problem, k, np.random.default_rng([*seed, run])) for run in range(self._count_runs())
        )
        solutions = (run_rounds(problem, centers, self.max_iter, tolerance, report) for centers in starts)
        return min(solutions, key=lambda solution: solution.inertia)

    def _count_runs(self) -> int:
        name = self.init if isinstance(self.init, str) else None
        if name not in RANDOM_STARTS and not callable(self.init):
            return 1
        if isinstance(self.n_init, str):
            return 1 if name == "k-means++" else 10
        return int(self.n_init)

    def _start(self, problem: Parts, k: int, random: np.random.Generator) -> Array:
        return start_centers(problem, k, self.init, random, self.n_jobs)

    def _warn_of_empty(self, n_found: int, k: int) -> None:
        if n_found < k:
            message = f"Found only {n_found} distinct clusters of {k}; X may have no more distinct rows."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _publish(self, problem: Parts, solution: Solution) -> None:
        self.cluster_centers_ = move(solution.centers, problem.home)
        self.labels_ = move(solution.labels, problem.home)
        self.inertia_, self.n_iter_ = solution.inertia, solution.n_rounds
        self._tally, self._tallied_centers = solution.tally, solution.centers.copy()
        self.n_clusters_ = self._n_features_out = len(solution.centers)
        self.device_ = problem.device
